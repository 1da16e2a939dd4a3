"""Carries gaze through a blink, from what the eye did just before it."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

BRIDGED = {"bridged": True}
"""What a track's record of its calibration also holds, if a `BlinkBridge` filled its gaps."""
LONGEST_US = 500_000
"""An eye that is hidden for longer has no gaze."""
_LID_MS = 20
"""In the last moments before the pupil is hidden, the lid already drags the eye and its outline."""
_SPELLS, _SPELL_MS = 4, 40
"""The time before that is averaged in spells, whose steps tell a pursuit from anything else."""
_UNEVENNESS = 0.7
"""In a pursuit, every step differs from their mean by less than this share of it."""
_SACCADE = math.radians(5)
"""No lid drags the gaze this far."""
_SLOTS = 256


class BlinkBridge:
    """Remembers recent gaze, so that `Calibration.apply` can fill short gaps in the pupil.

    Through a gap a fixation stays where it was, and a pursuit glides on. Only earlier rows are
    used, so live and whole tracks get the same gaze. Give each recording a bridge of its own.
    """

    def __init__(self) -> None:
        # Time, x and y: a slot for each recent millisecond, and then the latest row once more.
        self._memory = np.full((_SLOTS + 1, 3), np.nan)


@numba.njit(cache=True, error_model="numpy")
def carry(memory: NDArray, t_us: int, x: float, y: float) -> tuple[float, float]:
    """Remember a gaze, given as the tangents of its angles; or, if it is NaN, guess it."""
    if not math.isnan(x):
        for slot in (t_us // 1000 % _SLOTS, _SLOTS):
            memory[slot, 0], memory[slot, 1], memory[slot, 2] = t_us, x, y
        return x, y
    seen_us, seen = memory[_SLOTS, 0], complex(memory[_SLOTS, 1], memory[_SLOTS, 2])
    if not 0 <= t_us - seen_us <= LONGEST_US:
        return x, y
    times_us, places = _spells(memory, seen_us - 1000 * _LID_MS)
    velocities = np.diff(places) / np.diff(times_us)
    velocity = velocities.mean()
    if not np.abs(velocities - velocity).max() < _UNEVENNESS * abs(velocity):
        velocity = 0j
    # After a large saccade, or with too few rows to go by, only the latest gaze holds.
    steady = abs(places[-1] + velocity * (seen_us - times_us[-1]) - seen) < _SACCADE
    guess = places[-1] + velocity * (t_us - times_us[-1]) if steady else seen
    return guess.real, guess.imag


@numba.njit(cache=True, error_model="numpy")
def _spells(memory: NDArray, end_us: float) -> tuple[NDArray, NDArray]:
    """The mean time and gaze (x + iy) of each spell up to `end_us`; NaN for one without rows."""
    sums, counts = np.zeros((3, _SPELLS)), np.zeros(_SPELLS)
    for slot in range(_SLOTS):
        age = (end_us - memory[slot, 0]) / (1000 * _SPELL_MS)
        if 0 <= age < _SPELLS:
            spell = _SPELLS - 1 - int(age)
            counts[spell] += 1
            sums[0, spell] += memory[slot, 0] - end_us
            sums[1, spell] += memory[slot, 1]
            sums[2, spell] += memory[slot, 2]
    means = sums / counts
    return end_us + means[0], means[1] + 1j * means[2]
