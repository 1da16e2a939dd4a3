"""evpupil video: a track drawn over its events."""

import math
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared
from evpupil.cli.outputs import protect, source_digest
from evpupil.errors import InputError
from evpupil.plots import MARK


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
    eye: shared.Eye = None,
    size: shared.Size = None,
    camera: shared.Camera = None,
    columns: shared.Columns = None,
    time_unit: shared.TimeUnit = None,
) -> None:
    """Draw a track over its events, as a WebM video."""
    from itertools import chain

    from evpupil.io.events.stream import stream_events
    from evpupil.io.tracks.eyes import is_binocular, one_eye
    from evpupil.io.tracks.reading import read_track
    from evpupil.plots.video import COLUMNS, write_video

    path = output or Path(f"{recording.stem}{f'_{eye}' if eye else ''}.webm")
    if path.suffix.lower() != ".webm":
        raise InputError(f"{path}: a video's name must end in .webm")
    rows = None
    if track:
        eyes = read_track(track, COLUMNS)
        rows = one_eye(eyes, eye)
        camera = camera or (rows.attrs.get("camera") if is_binocular(eyes) else None)
    reading = shared.reading(size, camera, columns, time_unit)
    stream = stream_events(recording, **reading)
    source = source_digest(recording, stream.camera)
    protect(path, "a video", MARK.encode(), recording, track, source=None if output else source)
    if rows is None:
        from evpupil.tracking.streams import track_recording

        rows = track_recording(recording, **reading)
    packets = shared.with_progress(stream)
    first = next(packets)
    if rows.attrs.get("first_t_us", first.t_us[0]) != first.t_us[0]:
        raise InputError(f"{track} is of another recording: it starts at another time")
    shown = chain([first], packets)
    frames = write_video(path, shown, rows, start, duration or math.inf, speed, source)
    for fault in stream.faults.describe() if track else ():  # Tracking has warned of them.
        shared.say(f"warning: {recording}: {fault}")
    print(f"{path}: {frames:,} frames")
