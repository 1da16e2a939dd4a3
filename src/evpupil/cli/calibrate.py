"""evpupil calibrate: from a track and the targets that were shown, to gaze."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.cli import shared
from evpupil.cli import targets as shown
from evpupil.errors import InputError

if TYPE_CHECKING:
    from evpupil.gaze.calibration import Calibration


def calibrate(
    track: shared.TrackFile,
    targets: shown.TargetsFile,
    screen_px: Annotated[str, typer.Option(metavar="WxH", help="The screen's resolution.")],
    screen_mm: Annotated[str, typer.Option(metavar="WxH", help="The size of its picture.")],
    distance_mm: Annotated[float, typer.Option(help="From the eye to the screen's centre.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", show_default="calibration.json")
    ] = None,
    eye: shared.Eye = None,
    offset_s: shown.Offset = None,
    max_error_deg: Annotated[
        float, typer.Option(help="Refuse a larger mean error on left-out targets.")
    ] = 3.0,
    interocular_mm: Annotated[float, typer.Option(help="Between two eyes, for vergence.")] = 63.0,
    camera_distance_mm: Annotated[
        float, typer.Option(help="From the lens to the eyeball's centre, for pupil size.")
    ] = 55.0,
    time_unit: shared.TimeUnit = None,
    trigger_channel: shown.TriggerChannel = None,
    first_trigger: shown.FirstTrigger = None,
) -> None:
    """Fit gaze to a track of one eye or two, and the targets that were looked at."""
    from evpupil.cli.outputs import protect, source_digest
    from evpupil.gaze.calibration import FORMAT, fitting
    from evpupil.gaze.screen import Screen
    from evpupil.io.tracks.files import side_file

    width_px, height_px = _pair("--screen-px", screen_px)
    screen = Screen(
        round(width_px), round(height_px), *_pair("--screen-mm", screen_mm), distance_mm
    )
    rows, source = shown.read_pupils(track, eye), source_digest(track, eye)
    path, inputs = output or Path("calibration.json"), (track, side_file(track), targets)
    protect(path, "a calibration", FORMAT.encode(), *inputs, source=None if output else source)
    table, offset_us = shown.read_targets(
        targets, rows, offset_s, time_unit, trigger_channel, first_trigger
    )
    rig = {"interocular_mm": interocular_mm, "camera_distance_mm": camera_distance_mm}
    calibration = fitting.calibrate(rows, table, screen, offset_us, max_error_deg, **rig)
    replace(calibration, source=source).save(path)
    for model in calibration.eyes:
        _describe(replace(calibration, eyes=(model,)))
    estimated = " (estimated)" * (offset_us is None)
    print(f"clock offset: {calibration.offset_us / 1e6:.3f} s{estimated}")
    shared.say(f"wrote {path}")


def _pair(option: str, text: str) -> tuple[float, float]:
    match = re.fullmatch(r"\s*(\d{1,6}(?:\.\d*)?)\s*[xX\u00d7]\s*(\d{1,6}(?:\.\d*)?)\s*", text)
    if match is None:
        raise InputError(f"{option} takes a width and a height, as WxH, not {text!r}")
    return float(match[1]), float(match[2])


def _describe(calibration: Calibration) -> None:
    if eye := calibration.eyes[0].eye:
        print(f"{eye} eye")
    print(f"{'x_px':>8}{'y_px':>8}{'error_deg':>11}  outcome")
    for check in calibration.checks:
        error = "" if check.error_deg is None else f"{check.error_deg:.2f}"
        print(f"{check.x_px:>8.0f}{check.y_px:>8.0f}{error:>11}  {check.outcome}")
    print(
        f"error on left-out targets: mean {calibration.error_deg:.2f} degrees, "
        f"largest {calibration.max_error_deg:.2f}, "
        f"over {calibration.targets_used} of {len(calibration.checks)} targets"
    )
