"""Carries gaze through a blink, from what the eye did just before it.

Gaze is x + iy here, with x and y the tangents of its angles.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled

LONGEST_US = 500_000
"""An eye that is hidden for longer has no gaze."""
HANDOVER_US = 80_000
"""After a gap the guess gives way gradually, as the pupil is half covered and the tracker lags."""
_LID_US = 20_000
"""In the last moments before the pupil is hidden, the lid already drags the eye and its outline."""
_SPELLS, _SPELL_US = 4, 40_000
"""The time before that is averaged in spells, whose steps tell a pursuit from anything else."""
_UNEVENNESS = 0.7
"""In a pursuit, every step differs from their mean by less than this share of it."""
_SACCADE = math.radians(5)
"""No lid drags the gaze this far."""

# Each row of the memory is a time and a gaze. There is one for each recent millisecond; then the
# latest row with a pupil, a point on the guessed course, and its velocity as of the latest guess.
_SLOTS = 256
_SEEN, _COURSE, _VELOCITY = range(_SLOTS, _SLOTS + 3)


class BlinkBridge:
    """Remembers recent gaze, so that `Calibration.apply` can fill short gaps in the pupil.

    Through a gap a fixation stays where it was, and a pursuit glides on. Only earlier rows are
    used, so live and whole tracks get the same gaze. Give each recording a bridge of its own.
    """

    def __init__(self) -> None:
        self._memory = np.full((_VELOCITY + 1, 3), np.nan)


@compiled(error_model="numpy")
def carry(memory: NDArray, t_us: int, gaze: complex) -> complex:
    """The gaze to give at `t_us`, for a measured one that is NaN without a pupil."""
    seen_us, guessed_us = memory[_SEEN, 0], memory[_VELOCITY, 0]
    if not math.isnan(gaze.real):
        if 0 < t_us - guessed_us < HANDOVER_US and abs(gaze - _guess(memory, t_us)) < _SACCADE:
            gaze += (_guess(memory, t_us) - gaze) * (1 - (t_us - guessed_us) / HANDOVER_US)
        else:
            memory[_VELOCITY, 0] = np.nan
        _put(memory, _SEEN, t_us, gaze)
    elif 0 <= t_us - seen_us <= LONGEST_US:
        if not guessed_us >= seen_us:
            _set_course(memory)
        memory[_VELOCITY, 0], gaze = t_us, _guess(memory, t_us)
    else:
        memory[_VELOCITY, 0] = np.nan
        return gaze
    _put(memory, t_us // 1000 % _SLOTS, t_us, gaze)
    return gaze


@compiled(error_model="numpy")
def _set_course(memory: NDArray) -> None:
    seen_us, seen = memory[_SEEN, 0], _gaze(memory, _SEEN)
    times_us, places = _spells(memory, seen_us - _LID_US)
    velocities = np.diff(places) / np.diff(times_us)
    velocity = complex(velocities.mean())
    if not np.abs(velocities - velocity).max() < _UNEVENNESS * abs(velocity):
        velocity = 0j
    place = complex(places[-1] + velocity * (seen_us - times_us[-1]))
    if not abs(place - seen) < _SACCADE:  # After a large saccade, or with too few rows to go by.
        place, velocity = seen, 0j
    _put(memory, _COURSE, seen_us, place)
    _put(memory, _VELOCITY, seen_us, velocity)


@compiled(error_model="numpy")
def _spells(memory: NDArray, end_us: float) -> tuple[NDArray, NDArray]:
    """The mean time and gaze of each spell up to `end_us`; NaN for one without rows."""
    counts, ages_us, places = np.zeros(_SPELLS), np.zeros(_SPELLS), np.zeros(_SPELLS, np.complex128)
    for slot in range(_SLOTS):
        age_us = end_us - memory[slot, 0]
        if 0 <= age_us < _SPELLS * _SPELL_US:
            spell = _SPELLS - 1 - int(age_us / _SPELL_US)
            counts[spell] += 1
            ages_us[spell] += age_us
            places[spell] += _gaze(memory, slot)
    return end_us - ages_us / counts, places * (1 / counts)


@compiled()
def _guess(memory: NDArray, t_us: int) -> complex:
    return _gaze(memory, _COURSE) + _gaze(memory, _VELOCITY) * (t_us - memory[_COURSE, 0])


@compiled()
def _gaze(memory: NDArray, row: int) -> complex:
    return complex(memory[row, 1], memory[row, 2])


@compiled()
def _put(memory: NDArray, row: int, t_us: float, gaze: complex) -> None:
    memory[row, 0], memory[row, 1], memory[row, 2] = t_us, gaze.real, gaze.imag
