"""Calibrating a track of one eye or two on the targets that were shown."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.clocks import check_unique, likely_offsets
from evpupil.gaze.calibration.eye import CAMERA_DISTANCE_MM, EyeModel
from evpupil.gaze.calibration.eye_fit import BEYOND_CHANCE, Demands, fit_eye
from evpupil.gaze.calibration.fixations import Pupils, settled
from evpupil.gaze.calibration.model import Calibration
from evpupil.gaze.calibration.slips import SlipError, check_ending
from evpupil.gaze.screen import Screen
from evpupil.gaze.targets import POSITION, check_layout, check_spread, schedule
from evpupil.io.tracks.eyes import each_eye

MAX_ERROR_DEG = 3.0
"""The default limit. A left-out corner is extrapolated, so errors in use are smaller."""
INTEROCULAR_MM = 63.0
"""An adult's usual distance between the eyes."""


def calibrate(
    track: pd.DataFrame,
    targets: pd.DataFrame,
    screen: Screen,
    offset_us: int | None = None,
    max_error_deg: float = MAX_ERROR_DEG,
    *,
    interocular_mm: float = INTEROCULAR_MM,
    camera_distance_mm: float = CAMERA_DISTANCE_MM,
) -> Calibration:
    """Fit gaze to the pupil's median position at each target, for each eye of the track.

    Args:
        track: From `evpupil.track` or `read_track`.
        targets: `t_us`, `x_px` and `y_px`: when each target appeared, and where on the screen.
            Without `t_us`, each appeared at one of the track's rising triggers.
        offset_us: The track's clock minus the targets'. None estimates it from the eye's jumps.
        max_error_deg: The largest mean error on left-out targets that is trusted. Infinity
            accepts whatever can be fitted, slips too, as an evaluation must.
        interocular_mm: Between two eyes, for their vergence.
        camera_distance_mm: From the lens to the eyeball's centre, for the pupil's diameter.

    Raises:
        InputError: The result could not be trusted. The message says why.
    """
    if not 20 <= interocular_mm <= 100:
        raise InputError(f"eyes are 20 to 100 mm apart, not {interocular_mm:g}")
    shown, offset_us = schedule(targets, track, screen, offset_us)
    check_spread(shown[POSITION].to_numpy(), screen, "stand still long enough")
    if math.isfinite(max_error_deg):
        check_layout(shown[POSITION].to_numpy(), screen)
    tracks = list(each_eye(track).values())
    asides_mm = [-interocular_mm / 2, interocular_mm / 2] if len(tracks) == 2 else [0.0]
    eyes = dict(zip(asides_mm, map(Pupils, tracks), strict=True))

    fit = partial(_at_offset, eyes, shown, screen, Demands(max_error_deg, offset_us is None))
    if offset_us is not None:
        fitted = fit(offset_us)
    else:
        fitted = _best(fit, likely_offsets(eyes.values(), shown), shown)
    models = (
        replace(
            model,
            camera_distance_mm=camera_distance_mm,
            sensor=(int(record["width"]), int(record["height"])) if "width" in record else None,
            camera=record.get("camera"),
            eye=record.get("eye"),
        )
        for model, record in zip(fitted.eyes, (each.attrs for each in tracks), strict=True)
    )
    return replace(fitted, eyes=tuple(models))


def fit_calibration(
    pupils: NDArray, targets_px: NDArray, screen: Screen, max_error_deg: float = MAX_ERROR_DEG
) -> Calibration:
    """The same for one eye, from pupil centres (n, 2) and what was looked at, in order of time."""
    return Calibration((fit_eye(pupils, targets_px, screen, Demands(max_error_deg)),), screen)


def _best(fit: partial[Calibration], offsets_us: list[int], shown: pd.DataFrame) -> Calibration:
    trusted, refusals = [], {}
    for offset_us in offsets_us:
        try:
            trusted.append(fit(offset_us))
        except InputError as refusal:
            refusals[offset_us] = refusal
    slips = {
        offset_us: refusal
        for offset_us, refusal in refusals.items()
        if isinstance(refusal, SlipError) and refusal.targets >= BEYOND_CHANCE
    }
    if not trusted:
        raise next(iter((slips or refusals).values()))
    best = max(trusted, key=lambda calibration: calibration.targets_used)
    ties = {other.offset_us: other.targets_used == best.targets_used for other in trusted}
    check_unique(best.offset_us, dict.fromkeys(slips, False) | ties, shown)
    return best


def _at_offset(
    eyes: dict[float, Pupils], shown: pd.DataFrame, screen: Screen, demands: Demands, offset_us: int
) -> Calibration:
    """`eyes` are keyed by how far to the right they sit."""
    spans_us, targets_px = settled(shown) + offset_us, shown[POSITION].to_numpy()
    models: list[EyeModel] = []
    for aside_mm, pupils in eyes.items():
        try:
            if not len(pupils.t_us):
                raise InputError("the track holds no pupil position: every row is a blink or lost")
            fixations = pupils.fixations(spans_us)
            models.append(fit_eye(fixations, targets_px, screen, demands, aside_mm))
            if math.isfinite(demands.max_error_deg):
                before, last = np.flatnonzero(np.isfinite(fixations[:, 0]))[-2:]
                at_px = models[-1].pupils_at(screen, targets_px[last])
                check_ending(
                    models[-1], pupils.ending(spans_us[last]), at_px, fixations[before, :2]
                )
        except InputError as refusal:
            if aside_mm:
                eye, other = ("left", "right") if aside_mm < 0 else ("right", "left")
                refusal.args = (f"{eye} eye: {refusal} (--eye {other} tries that one alone)",)
            raise
    return Calibration(tuple(models), screen, int(offset_us))
