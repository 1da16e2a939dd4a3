"""Fitting one eye to its fixations, and deciding whether to trust the result."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.eye import EyeModel, TargetCheck
from evpupil.gaze.calibration.eyeball import Fits
from evpupil.gaze.calibration.shapes import Shapes
from evpupil.gaze.calibration.slips import check_steady
from evpupil.gaze.screen import Screen, angle_between
from evpupil.gaze.targets import FEWEST_TARGETS, check_spread

BEYOND_CHANCE = 9
"""So many targets never fit at a wrong clock offset by luck."""

_FEWEST_AFTER_MISSES = 6
_LUCKY_COST = 25  # Luck fits a few targets only with an odd rig, whose chi-squared is over this.
_UNCERTAINTY_COST = 20  # The tracker's against an eye's own scatter; the value matters little.
_SMALLEST_MISS_DEG = 4.0


class Demands(NamedTuple):
    """What a fit must meet. With an infinite `max_error_deg`, as in an evaluation, it is nothing.

    Attributes:
        searched: Whether the clock offset is one of several guesses, so that luck can make a fit.
    """

    max_error_deg: float
    searched: bool = False


def fit_eye(
    pupils: NDArray, targets_px: NDArray, screen: Screen, demands: Demands, aside_mm: float = 0
) -> EyeModel:
    """From pairs of a pupil and what was looked at, in order of time.

    Args:
        pupils: Centres (n, 2), NaN where unseen; or all the values of `Pupils.fixations`.
    """
    if not demands.max_error_deg > 0:
        raise InputError(f"the largest error to trust must be above 0, not {demands.max_error_deg}")
    seen = np.isfinite(pupils[:, :2]).all(axis=1)
    pupils, pupils_px, positions_px = pupils[seen], pupils[seen, :2], targets_px[seen]
    check_spread(positions_px, screen, "were shown while the track held a pupil")
    if np.ptp(pupils_px, axis=0).max() < 1:
        raise InputError("the pupil moves by under 1 px from target to target; is it tracked?")

    gazes = screen.directions(positions_px, aside_mm)
    fits = Fits(pupils_px, gazes, _weights(pupils))
    used = _not_missed(fits, len(gazes))
    if strict := math.isfinite(demands.max_error_deg):
        check_steady(fits, used, np.flatnonzero(seen) + 1)
    check_spread(positions_px[used], screen, "were looked at")
    errors_deg = _left_out_errors(fits, pupils_px, gazes, used)
    if strict:
        _check_error(errors_deg[used].mean(), gazes, demands.max_error_deg)
    if strict and demands.searched and used.sum() < BEYOND_CHANCE:
        _check_luck(fits, used, len(seen))

    results = zip(np.where(used, "used", "missed").tolist(), errors_deg.tolist(), strict=True)
    checks = tuple(
        TargetCheck(x, y, *next(results)) if was_seen else TargetCheck(x, y, "unseen", None)
        for (x, y), was_seen in zip(targets_px.tolist(), seen, strict=True)
    )
    shapes = None
    if pupils.shape[1] > 3:
        shapes = Shapes.fit(pupils_px[used], pupils[used, 3:] @ (1, 1j), fits.radius_px)
    return EyeModel(fits.fit(used), checks, shapes, aside_mm, lenient=not strict)


def _check_error(error_deg: float, gazes: NDArray, max_error_deg: float) -> None:
    # Where targets are close together, even a fit to noise would stay under a fixed limit.
    limit_deg = min(max_error_deg, np.degrees(np.sqrt(gazes.var(axis=0).sum())) / 3)
    if not error_deg <= limit_deg:
        raise InputError(
            f"the calibration cannot be trusted: its mean error on left-out targets is "
            f"{error_deg:.1f} degrees, over the limit of {limit_deg:.1f}. Check the screen's size "
            "and distance, the clock offset, and that the camera did not move; or record it again"
            + " with nine targets"
            * (len(gazes) == FEWEST_TARGETS)
        )


def _check_luck(fits: Fits, used: NDArray, shown: int) -> None:
    if used.sum() < 0.75 * shown or (
        used.sum() < BEYOND_CHANCE - 1 and fits.cost(used) > _LUCKY_COST
    ):
        raise InputError(
            f"the calibration cannot be trusted: a fit to only {used.sum()} of the {shown} targets "
            "can be chance; check that the track and the targets belong together, or give the "
            "clock offset"
        )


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
    guide = used if len(set(positions[used])) == FEWEST_TARGETS else None
    for position in range(positions.max() + 1):
        here = positions == position
        eyeball = fits.fit(used & ~here, guide)
        errors_deg[here] = angle_between(eyeball.look(pupils_px[here]), gazes[here])
    return errors_deg
