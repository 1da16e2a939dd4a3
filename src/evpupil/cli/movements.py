"""evpupil movements: fixations, saccades and blinks from a track."""

from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared
from evpupil.errors import InputError


def movements(
    track: shared.TrackFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A csv file.", show_default="standard output"),
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(help="Gives degrees for a track without gaze columns.")
    ] = None,
    min_velocity_deg_s: Annotated[
        float, typer.Option(help="The least peak velocity of a saccade.")
    ] = 40.0,
    min_amplitude_deg: Annotated[float, typer.Option(help="The smallest saccade listed.")] = 1.0,
) -> None:
    """List a track's fixations, saccades, pursuits and blinks."""
    from evpupil.files import atomic_path
    from evpupil.gaze.movements import find_movements
    from evpupil.io.tracks.files import side_file
    from evpupil.io.tracks.reading import read_track

    if output:
        shared.protect_inputs(output, track, side_file(track), calibration)
        if output.suffix.lower() != ".csv":
            raise InputError(
                f"{output}: the list of movements is csv, so its name must end in .csv"
            )
        shared.protect_others(output, "a list of movements", b"kind,start_us")
    rows = read_track(track)
    if calibration:
        from evpupil.gaze.calibration import Calibration

        rows = Calibration.load(calibration).apply(rows)
    table = find_movements(rows, min_velocity_deg_s, min_amplitude_deg)
    text = table.to_csv(index=False, float_format="%.3f", lineterminator="\n")
    if output:
        with atomic_path(output) as partial:
            partial.write_text(text)
    else:
        print(text, end="")
    counts = table["kind"].value_counts()
    kinds = ("fixation", "saccade", "pursuit", "blink")
    shared.say(", ".join(f"{kind}s: {counts.get(kind, 0)}" for kind in kinds))
    if "gaze_x_deg" not in rows:
        shared.say(
            "the track has no gaze columns, so sizes are in pixels; --calibration adds degrees"
        )
