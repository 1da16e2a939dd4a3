"""What the eye is asked to look at, and recorded eye movements for it to repeat."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, gaussian_filter1d

from evpupil.errors import InputError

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


class Trace(NamedTuple):
    """Gaze to repeat as it is, a row a millisecond: yaw and pitch, and whether in a saccade."""

    gaze_deg: NDArray[np.float64]
    saccade: NDArray[np.bool_]


def fixation_target(yaw_deg: float = 0, pitch_deg: float = 0) -> Targets:
    """A dot that stays where it is."""
    return _targets(np.zeros(1), np.array([[yaw_deg, pitch_deg]], float), smooth=False)


def saccade_targets(rng: np.random.Generator, duration_s: float, dwell_s: float = 1.0) -> Targets:
    """A dot that jumps about every `dwell_s`, by steps both small and large."""
    return _wandering_dot(rng, duration_s, dwell_s, smooth=False)


def pursuit_targets(rng: np.random.Generator, duration_s: float, dwell_s: float = 1.5) -> Targets:
    """A dot that glides, and turns about every `dwell_s`."""
    return _wandering_dot(rng, duration_s, dwell_s, smooth=True)


def step_targets(
    rng: np.random.Generator,
    duration_s: float,
    dwell_s: float = 0.7,
    step_deg: tuple[float, float] = (0.3, 1.0),
    smooth: bool = False,
) -> Targets:
    """A dot that starts straight ahead and jumps, or glides, by amplitudes within `step_deg`."""
    t_s = _times_s(rng, duration_s, dwell_s)
    places = np.zeros((len(t_s), 2))
    for i in range(1, len(t_s)):
        turn = rng.uniform(0, 2 * np.pi)
        step = rng.uniform(*step_deg) * np.array([np.cos(turn), np.sin(turn)])
        places[i] = places[i - 1] + np.where(abs(places[i - 1] + step) > FIELD_DEG, -step, step)
    return _targets(t_s, places, smooth)


def mixed_targets(
    rng: np.random.Generator, duration_s: float, traces: Sequence[Trace] = ()
) -> Targets | Trace:
    """One task of many, for training: a stretch of a trace (three times in ten, given any), large
    or small saccades, pursuit from 1 to over 50 degrees a second, or a fixation."""
    if traces and rng.random() < 0.3:
        return _excerpt(rng, duration_s, traces[int(rng.integers(len(traces)))])
    kind, dwell_s = rng.random(), rng.uniform(0.3, 1.2)
    if kind < 0.65:
        targets = _wandering_dot(rng, duration_s, dwell_s, smooth=kind < 0.17)
        gain, offset = rng.uniform(0.6, 1.3), np.zeros(2)
    else:
        most_deg = np.exp(rng.uniform(0.5, 2.5)) * (kind < 0.96)
        targets = step_targets(rng, duration_s, dwell_s, (most_deg / 5, most_deg), kind < 0.83)
        gain, offset = 1, rng.uniform(-1, 1, 2) * FIELD_DEG
    places = gain * np.column_stack([targets.yaw_deg, targets.pitch_deg]) + offset
    # Starting in mid-task spares each short clip a still first reaction time.
    return Targets(targets.t_us - 300_000, places[:, 0], places[:, 1], targets.smooth)


def read_traces(folder: str | os.PathLike[str]) -> list[Trace]:
    """The 1 kHz EyeLink traces that Zemblys, Niehorster, Komogortsev and Holmqvist (2018) labelled
    and published under the MIT licence, at github.com/r-zemblys/irf.

    The gaze glides across blinks and gaps, and is smoothed against the EyeLink's own noise.

    Raises:
        InputError: The folder holds no `.npy` file, or one of another kind.
    """
    if not (files := sorted(Path(folder).glob("*.npy"))):
        raise InputError(f"{folder} holds no gaze traces (*.npy)")
    return [_read_trace(file) for file in files]


def _read_trace(file: Path) -> Trace:
    try:
        rows = np.load(file)
        sound = rows["status"] & np.isin(rows["evt"], (1, 2, 3))  # Fixation, saccade, oscillation.
        kept = np.flatnonzero(~binary_dilation(~sound, iterations=20))
        axes = [np.interp(np.arange(len(rows)), kept, rows[axis][kept]) for axis in "xy"]
    except (ValueError, IndexError, EOFError) as error:
        raise InputError(f"{file} is not a gaze trace with x, y, status and evt: {error}") from None
    return Trace(gaussian_filter1d(np.column_stack(axes), 1.5, axis=0), rows["evt"] == 2)


def _excerpt(rng: np.random.Generator, duration_s: float, trace: Trace) -> Trace:
    """A random stretch, mirrored, scaled and moved at random."""
    steps = round(1000 * duration_s) + 1
    start = rng.integers(max(len(trace.saccade) - steps, 0) + 1)
    gain = rng.choice([-1, 1], 2) * rng.uniform(0.8, 1.3)
    gaze = gain * trace.gaze_deg[start : start + steps] + rng.uniform(-0.3, 0.3, 2) * FIELD_DEG
    return Trace(gaze, trace.saccade[start : start + steps])


def _wandering_dot(
    rng: np.random.Generator, duration_s: float, dwell_s: float, smooth: bool
) -> Targets:
    t_s = _times_s(rng, duration_s, dwell_s)
    places = rng.uniform(-1, 1, (len(t_s), 2)) * FIELD_DEG
    for i in range(1, len(t_s)):
        places[i] += (places[i - 1] - places[i]) * rng.uniform(0, 0.6 if smooth else 0.9)
    return _targets(t_s, places, smooth)


def _times_s(rng: np.random.Generator, duration_s: float, dwell_s: float) -> NDArray[np.float64]:
    return np.r_[0, np.cumsum(rng.uniform(0.5, 1.5, int(2 * duration_s / dwell_s) + 1) * dwell_s)]


def _targets(t_s: NDArray[np.float64], places: NDArray[np.float64], smooth: bool) -> Targets:
    t_us = (t_s * 1e6).astype(np.int64)
    return Targets(t_us, places[:, 0], places[:, 1], np.full(len(t_s), smooth))
