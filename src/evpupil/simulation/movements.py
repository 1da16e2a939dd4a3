"""How the eye, its pupil, its lids and the headset move, every millisecond."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from evpupil.errors import InputError
from evpupil.simulation.targets import Targets, Trace, pursuit_targets, saccade_targets
from evpupil.simulation.traits import Habits

__all__ = ["Motion", "Reflex", "Slip", "Targets", "move", "pursuit_targets", "saccade_targets"]

_SLIP_MS = 60


class Reflex(NamedTuple):
    """The pupil starts to narrow at `onset_s`, is smallest `peak_s` later, having lost `amplitude`
    of its diameter, and widens again about three times as slowly. A negative amplitude dilates."""

    onset_s: float
    amplitude: float = 0.3
    peak_s: float = 0.7


class Slip(NamedTuple):
    """The picture shifts for good, within 60 ms, by millimetres along the sensor's x and y."""

    onset_s: float
    x_mm: float
    y_mm: float


class Motion(NamedTuple):
    """One row a millisecond. `closure` runs from 0 (open) to 1 (shut)."""

    gaze_deg: NDArray[np.float64]
    saccade: NDArray[np.bool_]
    closure: NDArray[np.float64]
    lid_tremor_mm: NDArray[np.float64]
    pupil_scale: NDArray[np.float64]
    slip_mm: NDArray[np.float64]


def move(
    habits: Habits,
    targets: Targets | Trace,
    steps: int,
    rng: np.random.Generator,
    reflexes: Sequence[Reflex] = (),
    slips: Sequence[Slip] = (),
) -> Motion:
    """Follow the targets, or repeat the trace, for `steps` milliseconds."""
    if isinstance(targets, Trace):
        if len(targets.saccade) < steps:
            raise InputError(f"the trace has {len(targets.saccade)} ms, but {steps} are needed")
        gaze, saccade, drift_deg = (
            targets.gaze_deg[:steps].astype(float),
            targets.saccade[:steps],
            0.0,
        )
    else:
        gaze, saccade, drift_deg = *_follow(habits, targets, steps, rng), habits.drift_deg
    closure = _blinks(habits.blinks_per_s, steps, rng)
    gaze += drift_deg * _wander(rng, (steps, 2), 300, 8)
    # The lid drags the eye down and sideways, and the eye is back a little after the lid.
    drag = habits.blink_shift_deg * np.array([rng.uniform(-0.7, 0.7), 1])
    gaze += _low_pass(closure**2, 25)[:, None] * drag
    lid_tremor_mm = habits.lid_tremor_mm * _wander(rng, (steps,), 150, 8)
    pupil_scale = np.exp(habits.pupil_unrest * _wander(rng, (steps,), 1200, 150))
    slip_mm = habits.slip_mm * _wander(rng, (steps, 2), 300, 15)

    t_s = np.arange(steps) / 1000
    for reflex in (*reflexes, *_chance_reflexes(habits.reflexes_per_s, t_s[-1], rng)):
        pupil_scale *= 1 - reflex.amplitude * _response((t_s - reflex.onset_s) / reflex.peak_s)
    for slip in slips:
        done = np.interp(1000 * (t_s - slip.onset_s), np.arange(_SLIP_MS + 1), _ease(_SLIP_MS + 1))
        slip_mm += np.outer(done, [slip.x_mm, slip.y_mm])
    return Motion(gaze, saccade, closure, lid_tremor_mm, pupil_scale, slip_mm)


def _chance_reflexes(per_s: float, duration_s: float, rng: np.random.Generator) -> list[Reflex]:
    """Constrictions, and fewer dilations; one may be under way at 0."""
    low, high = (-1, -0.2, 0.4), (duration_s, 0.45, 1)
    return [Reflex(*rng.uniform(low, high)) for _ in range(rng.poisson(per_s * (duration_s + 1)))]


def _response(phase: NDArray[np.float64]) -> NDArray[np.float64]:
    """A smooth rise from 0 at phase 0 to 1 at phase 1, and a slow return."""
    rise, fall = phase.clip(0, 1), (phase - 1).clip(0)
    return rise**2 * np.exp(2 * (1 - rise)) * (1 + fall) * np.exp(-fall)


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
    for start in rng.uniform(0, steps, rng.poisson(habits.microsaccades_per_s * steps / 1000)):
        latest = np.searchsorted(t_ms, start, side="right") - 1
        if not (np.abs(start - t_ms[jumps + 1] - 250) < 400).any():
            plans.append((start, goals[max(latest, 0)]))

    velocity, saccade = np.zeros((steps, 2)), np.zeros(steps, bool)
    place, free = goals[0], 0
    for start, goal in sorted(plans, key=lambda plan: plan[0]):
        shift = goal + rng.normal(0, habits.aim_deg, 2) - place
        # The main sequence: 21 ms, and 2.2 ms more for each degree.
        duration = round(habits.saccade_slowness * (21 + 2.2 * np.hypot(*shift)))
        first = max(int(start), free)
        span = slice(first, first + duration)
        velocity[span] += np.outer(np.diff(_ease(duration + 1)), shift)[: len(velocity[span])]
        saccade[span] = True
        place, free = place + shift, first + duration + 60
    return goals[0] + np.cumsum(velocity, axis=0) + pursuit[0] + _low_pass(
        pursuit - pursuit[0], 40
    ), saccade


def _blinks(per_s: float, steps: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Quick closings and slower openings, a fifth of them incomplete; one may be under way at 0."""
    if not per_s:
        return np.zeros(steps)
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
