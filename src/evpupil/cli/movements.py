"""evpupil movements: fixations, saccades and blinks from tracks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.cli import shared
from evpupil.cli.outputs import names_in_folder, protect
from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io.tracks.files import side_file

if TYPE_CHECKING:
    import pandas as pd


def movements(
    tracks: shared.TrackFiles,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A csv file; or a folder, for a NAME_movements.csv of each track.",
            show_default="standard output",
        ),
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(help="Gives degrees for a track without gaze columns.")
    ] = None,
    eye: shared.Eye = None,
    min_velocity_deg_s: Annotated[
        float, typer.Option(help="The least peak velocity of a saccade.")
    ] = 15.0,
    min_amplitude_deg: Annotated[
        float | None,
        typer.Option(
            help="The smallest saccade listed; leaves out microsaccades.",
            show_default="microsaccades under 1",
        ),
    ] = None,
    jobs: shared.Jobs = None,
) -> None:
    """List fixations, saccades, microsaccades, post-saccadic oscillations, pursuits and blinks."""
    tracks = list(dict.fromkeys(tracks))
    outputs: list[Path | None] = [output]
    if output and (output.is_dir() or not output.suffix):
        outputs = [output / f"{name}_movements.csv" for name in names_in_folder(tracks)]
    elif len(tracks) > 1:
        raise InputError("each track gets a list of its own; give a folder with -o")
    elif output and output.suffix.lower() != ".csv":
        raise InputError(f"{output}: the list of movements is csv, so its name must end in .csv")
    work = partial(_list, calibration, eye, (min_velocity_deg_s, min_amplitude_deg))
    for summary in shared.for_each_file(work, list(zip(tracks, outputs, strict=True)), jobs):
        shared.say(summary)


def _list(
    calibration: Path | None,
    eye: str | None,
    limits: tuple[float, float | None],
    path: Path,
    output: Path | None,
) -> str:
    from evpupil.gaze.movements import KINDS, find_movements
    from evpupil.io.tracks.reading import joined

    if output:
        protect(
            output, "a list of movements", rb"\Akind,start_us", path, side_file(path), calibration
        )
    track = joined(_batches(path, calibration, eye))
    table = find_movements(track, *limits)
    text = table.to_csv(index=False, float_format="%.3f", lineterminator="\n")
    if output:
        with atomic_path(output) as partial_path:
            partial_path.write_text(text)
    else:
        print(text, end="")
    counts = table["kind"].value_counts()
    summary = f"{output or path}: " + ", ".join(f"{kind}s: {counts.get(kind, 0)}" for kind in KINDS)
    if "gaze_x_deg" not in track:
        summary += "; without gaze columns, sizes are in pixels; --calibration adds degrees"
    return summary


def _batches(path: Path, calibration: Path | None, eye: str | None) -> Iterator[pd.DataFrame]:
    """Only the columns that are needed, so that hours fit in memory."""
    from evpupil.gaze.movements import GAZE, PUPIL
    from evpupil.io.tracks.eyes import STATE_COLUMNS, is_binocular, one_eye
    from evpupil.io.tracks.reading import track_batches

    columns = [*PUPIL, *GAZE, "major_px"]
    stream = None
    for batch in track_batches(path, None if calibration else columns):
        rows = one_eye(batch, eye) if eye else batch
        if calibration:
            from evpupil.gaze.calibration import Calibration

            stream = stream or Calibration.load(calibration).for_track(rows).stream()
            rows = stream.table(rows)
        if not is_binocular(rows):
            rows = rows.filter(["t_us", "state", *columns])
        elif GAZE[0] in rows:
            rows = rows.filter(["t_us", *STATE_COLUMNS, *GAZE])
        yield rows
