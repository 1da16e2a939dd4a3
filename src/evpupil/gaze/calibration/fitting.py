"""Fitting a calibration to a track and the targets shown, and deciding whether to trust it."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.clocks import likely_offsets
from evpupil.gaze.calibration.eyeball import Fits
from evpupil.gaze.calibration.fixations import Pupils, settled
from evpupil.gaze.calibration.model import Calibration, TargetCheck
from evpupil.gaze.calibration.shapes import Shapes
from evpupil.gaze.calibration.slips import SlipError, check_steady, final_slip_deg
from evpupil.gaze.screen import Screen, angle_between
from evpupil.gaze.targets import POSITION, check_layout, check_spread, showings

MAX_ERROR_DEG = 3.0
"""The default limit. A left-out corner is extrapolated, so errors in use are smaller."""

_FEWEST_AFTER_MISSES = 6
_BEYOND_CHANCE = 9  # So many targets never fit at a wrong offset by luck.
_UNCERTAINTY_COST = 20  # The tracker's against an eye's own scatter; the value matters little.
_SMALLEST_MISS_DEG = 4.0


def calibrate(
    track: pd.DataFrame,
    targets: pd.DataFrame,
    screen: Screen,
    offset_us: int | None = None,
    max_error_deg: float = MAX_ERROR_DEG,
) -> Calibration:
    """Fit gaze to the pupil's median position at each target.

    Args:
        track: From `evpupil.track` or `read_track`.
        targets: `t_us`, `x_px` and `y_px`: when each target appeared, and where on the screen.
        offset_us: The track's clock minus the targets'. None estimates it from the eye's jumps.
        max_error_deg: The largest mean error on left-out targets that is trusted. Infinity
            accepts whatever can be fitted, slips too, as an evaluation must.

    Raises:
        InputError: The result could not be trusted. The message says why.
    """
    shown = showings(targets, screen)
    check_spread(shown[POSITION].to_numpy(), screen, "stand still long enough")
    if math.isfinite(max_error_deg):
        check_layout(shown[POSITION].to_numpy(), screen)
    pupils, record = Pupils.of(track), track.attrs
    if offset_us is None:
        fitted = _at_best_offset(pupils, shown, screen, max_error_deg)
    else:
        fitted = _at_offset(pupils, shown, screen, max_error_deg, offset_us)
    sensor = (int(record["width"]), int(record["height"])) if "width" in record else None
    return replace(fitted, sensor=sensor, camera=record.get("camera"), eye=record.get("eye"))


def _at_best_offset(
    pupils: Pupils, shown: pd.DataFrame, screen: Screen, max_error_deg: float
) -> Calibration:
    needed = min(math.ceil(0.75 * len(shown)), _BEYOND_CHANCE)
    trusted, refusals = [], {}
    for offset_us in likely_offsets(pupils.t_us, pupils.values[:, :2], shown):
        try:
            trusted.append(_at_offset(pupils, shown, screen, max_error_deg, offset_us, needed))
        except InputError as refusal:
            refusals[offset_us] = refusal
    slips = {
        at_us: error
        for at_us, error in refusals.items()
        if isinstance(error, SlipError) and error.targets >= _BEYOND_CHANCE
    }
    if not trusted:
        raise next(iter((slips or refusals).values()))
    best = max(trusted, key=lambda calibration: calibration.targets_used)

    # Another run through the targets is a rival even if it went worse, as it may be the one meant.
    run_us = 0.75 * (shown["stop_us"].iloc[-1] - shown["start_us"].iloc[0])
    showing_us = (shown["stop_us"] - shown["start_us"]).median()
    apart_us = dict.fromkeys(slips, run_us) | {
        other.offset_us: showing_us if other.targets_used == best.targets_used else run_us
        for other in trusted
    }
    if rivals := [at_us for at_us, us in apart_us.items() if abs(at_us - best.offset_us) > us]:
        listed = " and ".join(f"{at_us / 1e6:.2f} s" for at_us in sorted([best.offset_us, *rivals]))
        raise InputError(
            f"{'two' if len(rivals) == 1 else 'several'} clock offsets fit, {listed}, as when the "
            "targets were shown more than once; give the right one with --offset-s"
        )
    return best


def _at_offset(
    pupils: Pupils,
    shown: pd.DataFrame,
    screen: Screen,
    max_error_deg: float,
    offset_us: int,
    needed: int = 0,
) -> Calibration:
    spans_us, targets_px = settled(shown) + offset_us, shown[POSITION].to_numpy()
    fixations = pupils.fixations(spans_us)
    seen = np.flatnonzero(np.isfinite(fixations[:, 0]))
    _check_enough(len(seen), needed, len(shown))
    fitted = fit_calibration(fixations, targets_px, screen, max_error_deg, offset_us)
    _check_enough(fitted.targets_used, needed, len(shown))
    if math.isfinite(max_error_deg):
        before, last = seen[-2:]
        ending = pupils.ending(*spans_us[last])
        at_px = fitted.eyeball.pupils(screen.directions(targets_px[last]))
        ending = fixations[last] if ending is None else ending
        before_px = fixations[before, :2]
        if off_deg := final_slip_deg(fitted.eyeball, fitted.shapes, ending, at_px, before_px):
            raise SlipError(
                f"the pupil ends {off_deg:.0f} degrees from the last target, so the camera slipped "
                "or the eye left too soon",
                fitted.targets_used,
            )
    return fitted


def _check_enough(count: int, needed: int, shown: int) -> None:
    if count < needed:
        raise InputError(
            f"the calibration cannot be trusted: the eye follows only {count} of the {shown} "
            "targets, which can be chance; check that the track and the targets belong together, "
            "or give the clock offset"
        )


def fit_calibration(
    pupils: NDArray,
    targets_px: NDArray,
    screen: Screen,
    max_error_deg: float = MAX_ERROR_DEG,
    offset_us: int = 0,
) -> Calibration:
    """The same from pairs of a pupil and what was looked at.

    Args:
        pupils: Centres (n, 2) in order of time, NaN where unseen; or all of `Pupils.values`.
    """
    if not max_error_deg > 0:
        raise InputError(f"the largest error to trust must be above 0, not {max_error_deg}")
    seen = np.isfinite(pupils[:, :2]).all(axis=1)
    pupils_px, positions_px = pupils[seen, :2], targets_px[seen]
    check_spread(positions_px, screen, "were shown while the track held a pupil")
    if np.ptp(pupils_px, axis=0).max() < 1:
        raise InputError("the pupil moves by under 1 px from target to target; is it tracked?")

    gazes = screen.directions(positions_px)
    fits = Fits(pupils_px, gazes, _weights(pupils[seen]))
    used = _not_missed(fits, len(gazes))
    if math.isfinite(max_error_deg):
        check_steady(fits, used, np.flatnonzero(seen) + 1)
    check_spread(positions_px[used], screen, "were looked at")
    errors_deg = _left_out_errors(fits, pupils_px, gazes, used)

    # Where targets are close together, even a fit to noise would stay under a fixed limit.
    limit_deg = min(max_error_deg, np.degrees(np.sqrt(gazes.var(axis=0).sum())) / 3)
    error_deg = errors_deg[used].mean()
    if np.isfinite(max_error_deg) and not error_deg <= limit_deg:
        raise InputError(
            f"the calibration cannot be trusted: its mean error on left-out targets is "
            f"{error_deg:.1f} degrees, over the limit of {limit_deg:.1f}. Check the screen's size "
            "and distance, the clock offset, and that the camera did not move; or record it again"
        )
    results = zip(np.where(used, "used", "missed").tolist(), errors_deg.tolist(), strict=True)
    checks = tuple(
        TargetCheck(x, y, *next(results)) if was_seen else TargetCheck(x, y, "unseen", None)
        for (x, y), was_seen in zip(targets_px.tolist(), seen, strict=True)
    )
    shapes = None
    if pupils.shape[1] > 3:
        shapes = Shapes.fit(pupils_px[used], pupils[seen][used, 3:] @ (1, 1j), fits.radius_px)
    return Calibration(fits.fit(used), screen, int(offset_us), checks, shapes=shapes)


def _weights(pupils: NDArray) -> NDArray[np.float64]:
    """A fixation counts for less at a low confidence, as in a corner that a lid covers."""
    confidence = pupils[:, 2].clip(0.2, 1) if pupils.shape[1] > 2 else np.ones(len(pupils))
    variances = 1 + _UNCERTAINTY_COST * (1 / confidence - 1)
    return np.median(variances) / variances


def _not_missed(fits: Fits, count: int) -> NDArray[np.bool_]:
    """All fixations but those, at most a quarter, that lie far from what the rest agree on."""
    core = np.ones(count, bool)
    for _ in range(min(count // 4, count - _FEWEST_AFTER_MISSES)):
        core[fits.most_disruptive(core)] = False
    misfits_deg = fits.misfits_deg(core)
    return core | (misfits_deg <= max(_SMALLEST_MISS_DEG, 5 * np.median(misfits_deg[core])))


def _left_out_errors(fits: Fits, pupils_px: NDArray, gazes: NDArray, used: NDArray) -> NDArray:
    """Each fixation's error in degrees, under a fit to the used ones at other positions."""
    positions = np.unique(gazes, axis=0, return_inverse=True)[1]
    errors_deg = np.empty(len(used))
    for position in range(positions.max() + 1):
        here = positions == position
        errors_deg[here] = angle_between(fits.fit(used & ~here).look(pupils_px[here]), gazes[here])
    return errors_deg
