"""Telling whether the camera moved on the head while the targets were shown.

A fit hides a slip well: it bends to it, or leaves out the last targets as missed, and its error on
the rest is small. The gaze is then wrong for all that follows.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.eye import EyeModel
from evpupil.gaze.calibration.eyeball import FREE_UNKNOWNS, Fits
from evpupil.gaze.screen import angle_between

_HARMLESS_DEG = 2.0
# Costs are chi-squared. On a sound run the best slip seldom gains this much, by count of targets.
_SIGNIFICANT = (5, 9), (10.0, 14.0)
_COST_OF_A_MISS = 12.0
_PRIOR_FREEDOM = 8  # How many residuals the usual noise of a fixation is worth.
_NOISIEST = 6.0  # In variances of the usual noise. A slip that leaves more explains nothing.
_MOST_ONSETS = 24
_TURNED = 2.5  # In units of the shapes' scatter.


class SlipError(InputError):
    """The camera seems to have moved while the eye followed so many `targets`."""

    def __init__(self, what: str, targets: int) -> None:
        advice = "settle the headset and record it again"
        super().__init__(f"the calibration cannot be trusted: {what}; {advice}")
        self.targets = targets


def check_steady(fits: Fits, used: NDArray[np.bool_], numbers: NDArray) -> None:
    """Refuse fixations that a slip explains much better than a steady camera does.

    Args:
        used: Those that were not missed, if the camera was steady.
        numbers: Each one's place among the targets shown, from 1.
    """
    count, steady = len(used), fits.cost(used)
    onsets = np.unique(np.linspace(1, count - 1, _MOST_ONSETS).round().astype(int))
    courses = {f"at about target {numbers[k]}": 1.0 * (np.arange(count) >= k) for k in onsets}
    courses["little by little"] = (numbers - numbers[0]) / np.ptp(numbers)
    slips = []
    for kept, (when, shares) in product(np.unique([used, used | True], axis=0), courses.items()):
        if np.ptp(shares[kept]) == 0:
            continue
        shift_px, cost = fits.slip(kept, shares)
        size_px, noise = math.hypot(*shift_px), _noise(cost, 2 * kept.sum() - 2)
        if noise < _NOISIEST and math.degrees(size_px / fits.radius_px) > _HARMLESS_DEG:
            gain = (steady - cost) / min(noise, _noise(steady, 2 * int(used.sum())))
            gain += _COST_OF_A_MISS * (kept.sum() - used.sum())
            slips.append((gain, f"by {size_px:.0f} px, {when}", int(kept.sum())))
    if slips and max(slips)[0] > np.interp(count, *_SIGNIFICANT):
        _, how, targets = max(slips)
        raise SlipError(f"the camera seems to have slipped {how}", targets)


def _noise(cost: float, coordinates: int) -> float:
    """The variance of a fixation, over the usual one."""
    return (_PRIOR_FREEDOM + cost) / (_PRIOR_FREEDOM + max(coordinates - FREE_UNKNOWNS, 0))


def check_ending(model: EyeModel, ending: NDArray, at_px: NDArray, before_px: NDArray) -> None:
    """Refuse a pupil that ends away from the last target, unless the eye is seen to have turned.

    No later target could show that the camera is still in place.

    Args:
        ending: The pupil at the end of the last target, as `Pupils.ending` gives it.
        at_px: Where a look at that target puts the pupil.
        before_px: Where it was at the target before. An eye that stays there has only missed one.
    """
    gazes = model.eyeball.look(np.array([ending[:2], at_px, before_px]))
    off_deg, moved_deg = angle_between(gazes[0], gazes[1:])
    if min(off_deg, moved_deg) <= _HARMLESS_DEG + 0.5:
        return
    if model.shapes:
        here, there = model.shapes.misfits(np.array([ending[:2], at_px]), ending[3:] @ (1, 1j))
        if there - here > _TURNED:
            return
    raise SlipError(
        f"the pupil ends {off_deg:.0f} degrees from the last target, so the camera slipped or the "
        "eye left too soon",
        sum(check.outcome == "used" for check in model.checks),
    )
