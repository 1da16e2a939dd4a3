"""Pursuit: slow movement that keeps going, also across catch-up saccades, as drift does not."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter

from evpupil.gaze.movements.runs import spans
from evpupil.gaze.movements.saccades import Saccade

_STEP_MS, _SMOOTHING_MS = 10, 100
_SETTLING_MS = 50  # After a saccade the eye drifts on, whatever it looks at.
_CATCH_UP_DEG = 3.0
_JUMP_DEG = 0.5  # A step this much longer than its neighbours is the tracker's, not the eye's.
_LEAST_DEG_S, _LEAST_DEG, _LEAST_NOISES = 1.0, 1.1, 10


def pursuing(path: NDArray, saccades: Sequence[Saccade]) -> NDArray[np.bool_]:
    """For each millisecond of a path (axes, n) in degrees, whether it is part of a pursuit."""
    steps_deg = np.diff(path[:, ::_STEP_MS])
    sizes_deg, cuts = np.linalg.norm(steps_deg, axis=0), []
    slow = sizes_deg < median_filter(sizes_deg, 5, mode="nearest") + _JUMP_DEG
    for start, stop, _ in saccades:
        slow[start // _STEP_MS : (stop + _SETTLING_MS) // _STEP_MS + 1] = False
        if np.linalg.norm(path[:, stop] - path[:, start]) > _CATCH_UP_DEG:
            cuts.append(start // _STEP_MS)
    weighted, flags = np.vstack([steps_deg * slow, slow]), np.zeros(len(slow), bool)
    for first, stop in pairwise([0, *cuts, len(slow)]):
        sums = gaussian_filter1d(weighted[:, first:stop], _SMOOTHING_MS / _STEP_MS, mode="constant")
        smooth_deg = sums[:-1] / np.maximum(sums[-1], 1e-9)
        places = np.cumsum(smooth_deg * slow[first:stop], axis=1)
        for a, b in spans(np.linalg.norm(smooth_deg, axis=0) > _LEAST_DEG_S * _STEP_MS / 1000):
            extent_deg = np.linalg.norm(np.ptp(places[:, a:b], axis=1))
            run = slice(first + a, first + b)
            jitter_deg = np.linalg.norm((steps_deg[:, run] - smooth_deg[:, a:b]) * slow[run])
            flags[run] = extent_deg > max(_LEAST_DEG, _LEAST_NOISES * jitter_deg / (b - a) ** 0.5)
    return np.pad(flags.repeat(_STEP_MS), (0, path.shape[1] - _STEP_MS * len(flags)), "edge")
