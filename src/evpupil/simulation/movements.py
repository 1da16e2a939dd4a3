"""What the eye is shown, and how it, its lids and the headset then move, every millisecond."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from evpupil.simulation.subject import Habits

FIELD_DEG = (32.0, 18.0)
"""How far the built-in targets go from straight ahead, in yaw and pitch."""


class Targets(NamedTuple):
    """Where the dot is from each time on; where `smooth` is set, it glides to the next place.

    Yaw is positive to the right and pitch downwards: the dot lies along (tan yaw, tan pitch, 1).
    """

    t_us: NDArray[np.int64]
    yaw_deg: NDArray[np.float64]
    pitch_deg: NDArray[np.float64]
    smooth: NDArray[np.bool_]


class Motion(NamedTuple):
    """One row a millisecond. `closure` runs from 0 (open) to 1 (shut)."""

    gaze_deg: NDArray[np.float64]
    saccade: NDArray[np.bool_]
    closure: NDArray[np.float64]
    lid_tremor_mm: NDArray[np.float64]
    pupil_scale: NDArray[np.float64]
    slip_mm: NDArray[np.float64]


def saccade_targets(rng: np.random.Generator, duration_s: float, dwell_s: float = 1.0) -> Targets:
    """A dot that jumps about every `dwell_s`, by steps both small and large."""
    return _wandering_dot(rng, duration_s, dwell_s, smooth=False)


def pursuit_targets(rng: np.random.Generator, duration_s: float, dwell_s: float = 1.5) -> Targets:
    """A dot that glides, and turns about every `dwell_s`."""
    return _wandering_dot(rng, duration_s, dwell_s, smooth=True)


def _wandering_dot(
    rng: np.random.Generator, duration_s: float, dwell_s: float, smooth: bool
) -> Targets:
    count = int(2 * duration_s / dwell_s) + 2
    t_s = np.r_[0, np.cumsum(rng.uniform(0.5, 1.5, count - 1) * dwell_s)]
    places = rng.uniform(-1, 1, (count, 2)) * FIELD_DEG
    for i in range(1, count):
        places[i] += (places[i - 1] - places[i]) * rng.uniform(0, 0.6 if smooth else 0.9)
    return Targets((t_s * 1e6).astype(np.int64), places[:, 0], places[:, 1], np.full(count, smooth))


def move(habits: Habits, targets: Targets, steps: int, rng: np.random.Generator) -> Motion:
    """Follow the targets for `steps` milliseconds."""
    gaze, saccade = _follow(habits, targets, steps, rng)
    closure = _blinks(habits.blinks_per_s, steps, rng)
    gaze += 0.15 * _wander(rng, (steps, 2), 300, 8)
    # The lid drags the eye down and sideways, and the eye is back a little after the lid.
    drag = habits.blink_shift_deg * np.array([rng.uniform(-0.7, 0.7), 1])
    gaze += _low_pass(closure**2, 25)[:, None] * drag
    return Motion(
        gaze_deg=gaze,
        saccade=saccade,
        closure=closure,
        lid_tremor_mm=habits.lid_tremor_mm * _wander(rng, (steps,), 150, 8),
        pupil_scale=np.exp(habits.pupil_unrest * _wander(rng, (steps,), 1200, 150)),
        slip_mm=habits.slip_mm * _wander(rng, (steps, 2), 300, 15),
    )


def _follow(
    habits: Habits, targets: Targets, steps: int, rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The gaze, pursuing glides and jumping after jumps, and when a saccade is under way."""
    places = np.column_stack([targets.yaw_deg, targets.pitch_deg])
    t_ms, shifts = targets.t_us / 1000, np.diff(places, axis=0)
    glides = np.vstack([[0, 0], np.cumsum(shifts * targets.smooth[:-1, None], axis=0)])
    pursuit = np.column_stack([np.interp(np.arange(steps), t_ms, axis) for axis in glides.T])

    # Each plan is a start time and the place to be, less the pursuit.
    goals = places - glides
    plans = []
    jumps = np.flatnonzero(~targets.smooth[:-1] & shifts.any(axis=1))
    for i in jumps:
        start = t_ms[i + 1] + habits.reaction_ms * rng.lognormal(0, 0.12)
        if np.hypot(*shifts[i]) > 8:  # Long saccades fall short, and a second one corrects them.
            plans.append((start, goals[i + 1] - shifts[i] * rng.uniform(0, 0.08)))
            start += rng.uniform(220, 300)
        plans.append((start, goals[i + 1]))
    for start in rng.uniform(0, steps, rng.poisson(1.5 * steps / 1000)):  # Microsaccades.
        latest = np.searchsorted(t_ms, start, side="right") - 1
        if not (np.abs(start - t_ms[jumps + 1] - 250) < 400).any():
            plans.append((start, goals[max(latest, 0)]))

    velocity, saccade = np.zeros((steps, 2)), np.zeros(steps, bool)
    place, free = goals[0], 0
    for start, goal in sorted(plans, key=lambda plan: plan[0]):
        shift = goal + rng.normal(0, 0.15, 2) - place
        # The main sequence: 21 ms, and 2.2 ms more for each degree.
        duration = round(habits.saccade_slowness * (21 + 2.2 * np.hypot(*shift)))
        first = max(int(start), free)
        span = slice(first, first + duration)
        velocity[span] += np.outer(np.diff(_ease(duration + 1)), shift)[: len(velocity[span])]
        saccade[span] = True
        place, free = place + shift, first + duration + 60
    return goals[0] + np.cumsum(velocity, axis=0) + _low_pass(pursuit, 40), saccade


def _blinks(per_s: float, steps: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Quick closings and slower openings, a fifth of them incomplete; one may be under way at 0."""
    lead = 1000
    closure = np.zeros(lead + steps)
    start = int(rng.exponential(1000 / per_s))
    while start < len(closure):
        opening = np.linspace(0, 7, int(rng.uniform(250, 480)))
        blink = np.r_[
            _ease(int(rng.uniform(70, 130))),
            np.ones(int(rng.exponential(35))),
            (1 + opening) * np.exp(-opening) * (1 - _ease(len(opening)) ** 4),
        ] * (1 if rng.random() < 0.8 else rng.uniform(0.2, 0.9))
        closure[start : start + len(blink)] = blink[: len(closure) - start]
        start += len(blink) + int(rng.exponential(1000 / per_s))
    return closure[lead:]


def _ease(count: int) -> NDArray[np.float64]:
    """From 0 to 1 with minimum jerk."""
    t = np.linspace(0, 1, count)
    return t**3 * (10 - 15 * t + 6 * t**2)


def _low_pass(values: NDArray[np.float64], tau_ms: float) -> NDArray[np.float64]:
    keep = np.exp(-1 / tau_ms)
    return lfilter([1 - keep], [1, -keep], values, axis=0)


def _wander(
    rng: np.random.Generator, shape: tuple[int, ...], tau_ms: float, smooth_ms: float
) -> NDArray[np.float64]:
    """Smooth noise of unit variance that forgets its past in about `tau_ms`."""
    lead = int(4 * tau_ms)
    noise = rng.normal(0, np.sqrt(2 * (tau_ms + smooth_ms)), (lead + shape[0], *shape[1:]))
    return _low_pass(_low_pass(noise, tau_ms), smooth_ms)[lead:]
