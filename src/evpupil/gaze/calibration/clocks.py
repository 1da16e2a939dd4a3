"""Finding the offset between the targets' clock and the camera's from the eye's jumps."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import find_peaks, oaconvolve

from evpupil.errors import InputError
from evpupil.gaze.calibration.fixations import Pupils
from evpupil.gaze.targets import POSITION, SHORTEST_SHOWING_US

REACTION_US = 250_000
"""From a target's jump to the middle of the eye's. No recording can tell this from the offset."""

_STEP_US = 10_000
_LONGEST_HOURS = 6
_LEAST_EXPLAINED = 0.25
_CANDIDATES = 8


def likely_offsets(eyes: Iterable[Pupils], shown: pd.DataFrame) -> list[int]:
    """The track's clock minus the targets', best guess first, from the eye that is seen most.

    At every shift, in steps of 10 ms, the target's position is regressed on the pupil's, and shifts
    are ranked by how much they explain. That lines up the jumps by direction and size as well as
    by time, which matters because evenly paced targets match in time at every beat, and it needs
    no knowledge of how the camera is turned. One missed target can cost the true shift its first
    place, so there are several.
    """
    pupils = max(eyes, key=lambda eye: len(eye.t_us))
    if not len(t_us := pupils.t_us):
        raise InputError("the track holds no pupil position: every row is a blink or lost")
    first_us, last_us = int(shown["start_us"].iloc[0]), int(shown["stop_us"].iloc[-1])
    if max(last_us - first_us, t_us[-1] - t_us[0]) > _LONGEST_HOURS * 3600e6:
        raise InputError(
            f"the track or the targets span over {_LONGEST_HOURS} hours, too long to search for "
            "the clock offset; check the unit of the targets' times, or give the offset"
        )
    ticks_us = np.arange(first_us, last_us, _STEP_US)
    spell = np.searchsorted(shown["start_us"], ticks_us, side="right") - 1
    on = ticks_us < shown["stop_us"].to_numpy()[spell]
    target = _centred(shown[POSITION].to_numpy()[spell], on)

    ticks_us = np.arange(t_us[0], t_us[-1] + 1, _STEP_US)
    row = np.searchsorted(t_us, ticks_us, side="right") - 1
    seen = ticks_us - t_us[row] < 10 * _STEP_US
    pupil = _centred(pupils.values(row)[:, :2], seen)

    explained = _explained(pupil, seen, target, on) / np.square(target).sum()
    peaks = find_peaks(explained, _LEAST_EXPLAINED, distance=SHORTEST_SHOWING_US // _STEP_US)[0]
    if not len(peaks):
        raise InputError(
            "the eye's jumps do not follow the targets' at any clock offset; check that the track "
            "and the targets belong together, and the unit of the targets' times"
        )
    best = peaks[np.argsort(-explained[peaks])[:_CANDIDATES]]
    return (int(t_us[0]) + (best - len(on) + 1) * _STEP_US - first_us - REACTION_US).tolist()


def check_unique(best_us: int, rivals: Mapping[int, bool], shown: pd.DataFrame) -> None:
    """Refuse an offset that has a rival.

    Args:
        rivals: Other offsets that fit, and whether each does so as well as the best. One that lies
            a whole run of targets away counts even if it does not, as it may be the one meant.
    """
    run_us = 0.75 * (shown["stop_us"].iloc[-1] - shown["start_us"].iloc[0])
    showing_us = (shown["stop_us"] - shown["start_us"]).median()
    others = [
        us for us, tie in rivals.items() if abs(us - best_us) > (showing_us if tie else run_us)
    ]
    if others:
        listed = " and ".join(f"{us / 1e6:.2f} s" for us in sorted([best_us, *others]))
        raise InputError(
            f"{'two' if len(others) == 1 else 'several'} clock offsets fit, {listed}, as when the "
            "targets were shown more than once; give the right one with --offset-s"
        )


def _centred(positions: NDArray, known: NDArray) -> NDArray:
    """(2, n), around their mean, and 0 where not known."""
    return (positions - positions[known].mean(axis=0)).T * known


def _explained(pupil: NDArray, seen: NDArray, target: NDArray, on: NDArray) -> NDArray:
    """The regression's sum of squares at each shift, over the ticks at which both are known."""

    def total(of_eye: NDArray, of_target: NDArray) -> NDArray:
        return oaconvolve(of_eye.astype(float), of_target[::-1].astype(float))

    count = np.maximum(total(seen, on), 1)
    x, y = pupil
    sum_x, sum_y = total(x, on), total(y, on)
    # The floor of (0.1 px)^2 a tick keeps a still eye from explaining anything by rounding.
    xx = total(x * x, on) - sum_x * sum_x / count + 0.01 * count
    yy = total(y * y, on) - sum_y * sum_y / count + 0.01 * count
    xy = total(x * y, on) - sum_x * sum_y / count
    explained = np.zeros_like(count)
    for axis in target:
        mean = total(seen, axis) / count
        with_x, with_y = total(x, axis) - sum_x * mean, total(y, axis) - sum_y * mean
        explained += yy * with_x**2 - 2 * xy * with_x * with_y + xx * with_y**2
    return explained / (xx * yy - xy**2)
