"""evpupil calibrate: from a track and the targets that were shown, to gaze."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.cli import shared
from evpupil.errors import InputError

if TYPE_CHECKING:
    from evpupil.gaze.calibration import Calibration

_POSITION = {
    f"{axis}_px": (f"target_{axis}_px", f"target_{axis}", f"{axis}_px", f"screen_{axis}", axis)
    for axis in "xy"
}


def calibrate(
    track: shared.TrackFile,
    targets: Annotated[
        Path, typer.Argument(help="A table of time, x and y: when each target appeared, and where.")
    ],
    screen_px: Annotated[str, typer.Option(metavar="WxH", help="The screen's resolution.")],
    screen_mm: Annotated[str, typer.Option(metavar="WxH", help="The size of its picture.")],
    distance_mm: Annotated[float, typer.Option(help="From the eye to the screen's centre.")],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("calibration.json"),
    offset_s: Annotated[
        float | None,
        typer.Option(
            help="The track's clock minus the targets'.", show_default="from the eye's jumps"
        ),
    ] = None,
    max_error_deg: Annotated[
        float, typer.Option(help="Refuse a larger mean error on left-out targets.")
    ] = 3.0,
    time_unit: shared.TimeUnit = None,
) -> None:
    """Fit gaze to a track and the targets that were looked at."""
    from evpupil.gaze.calibration import FORMAT, fitting
    from evpupil.gaze.screen import Screen
    from evpupil.io.tables import read_timed_table
    from evpupil.io.tracks.files import side_file
    from evpupil.io.tracks.reading import read_track

    shared.protect_inputs(output, track, side_file(track), targets)
    shared.protect_others(output, "a calibration", FORMAT.encode())
    width_px, height_px = _pair("--screen-px", screen_px)
    screen = Screen(
        round(width_px), round(height_px), *_pair("--screen-mm", screen_mm), distance_mm
    )
    if offset_s is not None and not abs(offset_s) < 1e11:
        raise InputError(f"--offset-s must be a number of seconds, not {offset_s}")
    rows = read_track(track)
    if rows.empty:
        raise InputError(f"{track} has no rows")
    span_us = rows["t_us"].iloc[-1] - rows["t_us"].iloc[0]
    table = read_timed_table(targets, _POSITION, None, time_unit, span_us)
    offset_us = None if offset_s is None else round(offset_s * 1e6)
    calibration = fitting.calibrate(rows, table, screen, offset_us, max_error_deg)
    calibration.save(output)
    _describe(calibration, estimated=offset_s is None)
    shared.say(f"wrote {output}")


def _pair(option: str, text: str) -> tuple[float, float]:
    match = re.fullmatch(r"\s*(\d{1,6}(?:\.\d*)?)\s*[xX\u00d7]\s*(\d{1,6}(?:\.\d*)?)\s*", text)
    if match is None:
        raise InputError(f"{option} takes a width and a height, as WxH, not {text!r}")
    return float(match[1]), float(match[2])


def _describe(calibration: Calibration, estimated: bool) -> None:
    print(f"{'x_px':>8}{'y_px':>8}{'error_deg':>11}  outcome")
    for check in calibration.checks:
        error = "" if check.error_deg is None else f"{check.error_deg:.2f}"
        print(f"{check.x_px:>8.0f}{check.y_px:>8.0f}{error:>11}  {check.outcome}")
    print(f"clock offset: {calibration.offset_us / 1e6:.3f} s{' (estimated)' * estimated}")
    print(
        f"error on left-out targets: mean {calibration.error_deg:.2f} degrees, "
        f"largest {calibration.max_error_deg:.2f}, "
        f"over {calibration.targets_used} of {len(calibration.checks)} targets"
    )
