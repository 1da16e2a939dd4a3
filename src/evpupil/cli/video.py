"""evpupil video: a track drawn over its events."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evpupil.cli import shared
from evpupil.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def video(
    recording: Annotated[Path, typer.Argument(help="An event file.")],
    track: Annotated[
        Path | None, typer.Argument(help="Its track. Without one, the default tracker runs.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .webm file.", show_default="RECORDING.webm, here"),
    ] = None,
    start: shared.Start = 0,
    duration: shared.Duration = None,
    speed: Annotated[float, typer.Option(min=0.001, max=30, help="Below 1 for slow motion.")] = 1.0,
    size: shared.Size = None,
    camera: shared.Camera = None,
    columns: shared.Columns = None,
    time_unit: shared.TimeUnit = None,
) -> None:
    """Draw a track over its events, as a WebM video."""
    from itertools import chain

    from evpupil.io.events.stream import stream_events
    from evpupil.io.tracks.reading import read_track
    from evpupil.plots.video import write_video

    output = output or Path(f"{recording.stem}.webm")
    shared.protect_inputs(output, recording, track)
    if output.suffix.lower() != ".webm":
        raise InputError(f"{output}: a video's name must end in .webm")
    reading = shared.reading(size, camera, columns, time_unit)
    rows = read_track(track) if track else _track(recording, reading)
    stream = stream_events(recording, **reading)
    packets = shared.with_progress(stream)
    first = next(packets)
    if rows.attrs.get("first_t_us", first.t_us[0]) != first.t_us[0]:
        raise InputError(f"{track} is of another recording: it starts at another time")
    frames = write_video(output, chain([first], packets), rows, start, duration or math.inf, speed)
    for fault in stream.faults.describe():
        shared.say(f"warning: {recording}: {fault}")
    print(f"{output}: {frames:,} frames")


def _track(recording: Path, reading: dict[str, Any]) -> pd.DataFrame:
    from evpupil.cli.tracking_job import TrackingJob
    from evpupil.io.tracks.reading import read_track

    with TemporaryDirectory() as folder:
        path = Path(folder, "track.parquet")
        TrackingJob(reading).run((str(recording), path))
        return read_track(path)
