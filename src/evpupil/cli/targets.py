"""What `calibrate` and `validate` share: a track, and the targets that were shown during it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

TargetsFile = Annotated[
    Path,
    typer.Argument(
        help="A table of time, x and y: when each target appeared, and where. "
        "Without times, each row appeared at one of the track's rising triggers."
    ),
]
Offset = Annotated[
    float | None,
    typer.Option(help="The track's clock minus the targets'.", show_default="from the eye's jumps"),
]
TriggerChannel = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="The channel that times the targets.")
]
FirstTrigger = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Which rising trigger is the first target's, from 1."),
]

_POSITION = {
    f"{axis}_px": (f"target_{axis}_px", f"target_{axis}", f"{axis}_px", f"screen_{axis}", axis)
    for axis in "xy"
}


def read_pupils(path: Path, eye: str | None) -> pd.DataFrame:
    """A track without any gaze that it has, and with only one eye if that is asked for."""
    from evpupil.io.tracks.eyes import one_eye
    from evpupil.io.tracks.reading import read_track
    from evpupil.tracks import ROW

    if (track := read_track(path, ROW.names)).empty:
        raise InputError(f"{path} has no rows")
    return one_eye(track, eye) if eye else track


def read_targets(
    path: Path,
    track: pd.DataFrame,
    offset_s: float | None,
    time_unit: str | None,
    trigger_channel: int | None,
    first_trigger: int | None,
) -> tuple[pd.DataFrame, int | None]:
    """The targets with their `t_us`, and the clock offset unless it is to be estimated."""
    from evpupil.gaze.targets import timed_by_triggers
    from evpupil.io.columns import TIME_NAMES
    from evpupil.io.tables import read_table, read_timed_table

    if offset_s is not None and not abs(offset_s) < 1e11:
        raise InputError(f"--offset-s must be a number of seconds, not {offset_s}")
    offset_us = None if offset_s is None else round(offset_s * 1e6)
    table = read_table(path, _POSITION, {"t_us": tuple(TIME_NAMES)})
    if "t_us" in table and trigger_channel is None and first_trigger is None:
        span_us = track["t_us"].iloc[-1] - track["t_us"].iloc[0]
        return read_timed_table(path, _POSITION, None, time_unit, span_us), offset_us
    return timed_by_triggers(table, track, trigger_channel, first_trigger), offset_us or 0
