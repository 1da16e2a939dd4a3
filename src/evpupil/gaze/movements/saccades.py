"""Saccades and their post-saccadic oscillations, in a path with a point every millisecond.

Velocity is taken relative to its running median, so that a catch-up saccade stands out from the
pursuit that carries it. The noise is the running median of the speed that is left.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks

MICROSACCADE_DEG = 1.0
"""A smaller saccade is a microsaccade."""

_SMOOTHING_MS, _MEDIAN_MS = 2.5, 600
_PEAK_NOISES, _OSCILLATION_NOISES, _EDGE_NOISES = 4.5, 3, 2
_EDGE_SHARE, _TROUGH_SHARE = 0.03, 0.15  # Of the peak velocity.
_OSCILLATION_DEG_S, _OSCILLATION_MS = 10, 35
_OSCILLATION_STEP_MS = 5  # Rows further apart cannot show one.
_REFRACTORY_MS = 70
_SMALLEST_DEG, _SHORTEST_MS = 0.17, 8
# Over twice the main sequence's duration. Anything slower is a pursuit with jitter on it.
_LONGEST_MS, _LONGEST_MS_PER_DEG = 50, 6
_LARGEST_STEP_SHARE = 0.6  # No eye goes this much of the way in a millisecond, but a tracker can.
_LEVEL_MS = 12  # Places are averaged for this long, so that a spike of noise has no size.
_REACH_MS = 200


class Saccade(NamedTuple):
    """Milliseconds into the path. An oscillation lasts from `stop` until `settled`."""

    start: int
    stop: int
    settled: int


def find_saccades(path: NDArray, min_velocity_deg_s: float, step_ms: float) -> list[Saccade]:
    """In order of time, along a path (axes, n) in degrees, measured every `step_ms`."""
    found: list[Saccade] = []
    last_deg = 0.0
    for burst in sorted(_bursts(path, min_velocity_deg_s)):
        if not (size_deg := _size_deg(path, burst, step_ms)):
            continue
        if burst.settled - burst.stop < _SHORTEST_MS or step_ms > _OSCILLATION_STEP_MS:
            burst = burst._replace(settled=burst.stop)
        if found and (pause_ms := burst.start - found[-1].stop) < _REFRACTORY_MS:
            swinging, larger = pause_ms < _OSCILLATION_MS, size_deg > 2 * last_deg
            if not larger and (swinging or size_deg < MICROSACCADE_DEG):
                continue  # The last saccade's oscillation.
            last = found.pop()
            if not swinging or last_deg >= MICROSACCADE_DEG:  # Otherwise it was only a prelude.
                found.append(last._replace(settled=min(last.settled, burst.start)))
        found.append(burst)
        last_deg = size_deg
    return found


def _bursts(path: NDArray, min_velocity_deg_s: float) -> Iterator[Saccade]:
    """Each quick movement in one direction, fastest first. No two overlap."""
    velocity = 1000 * gaussian_filter1d(path, _SMOOTHING_MS, order=1, mode="nearest")
    for axis in velocity:
        axis -= _running_median(axis)
    speed = np.linalg.norm(velocity, axis=0)
    noise = _running_median(speed)
    peaks, _ = find_peaks(speed, np.maximum(min_velocity_deg_s, _PEAK_NOISES * noise))
    taken = np.zeros(len(speed), bool)
    for peak in peaks[np.argsort(-speed[peaks])].tolist():
        if taken[peak]:
            continue
        first, end = max(peak - _REACH_MS, 0), min(peak + _REACH_MS, len(speed) - 1)
        onward = velocity[:, peak] @ velocity[:, first:end] / speed[peak]
        slow = onward < max(_EDGE_NOISES * noise[peak], _EDGE_SHARE * speed[peak])
        after = speed[peak:end]
        trough = (after < speed[peak + 1 : end + 1]) & (after < _TROUGH_SHARE * speed[peak])
        start = peak + 1 - _first(slow[peak - first :: -1])
        stop = peak + _first(slow[peak - first :] | trough)
        if not taken[start:stop].any():
            least = max(_OSCILLATION_NOISES * noise[peak], _OSCILLATION_DEG_S)
            swinging = speed[stop : min(stop + _OSCILLATION_MS, len(speed) - 1)] > least
            yield Saccade(start, stop, stop + len(swinging) - _first(swinging[::-1]))
        taken[start:stop] = True


def _size_deg(path: NDArray, burst: Saccade, step_ms: float) -> float:
    """The amplitude, or 0 if no saccade looks like this."""
    start, stop, _ = burst
    if stop - start < _SHORTEST_MS:
        return 0
    before = path[:, max(start - _LEVEL_MS, 0) : start + 1].mean(axis=1)
    shift = np.linalg.norm(path[:, stop : stop + _LEVEL_MS].mean(axis=1) - before)
    longest_ms = _LONGEST_MS + _LONGEST_MS_PER_DEG * shift + 2 * step_ms
    if shift < _SMALLEST_DEG or stop - start > longest_ms:
        return 0
    size = float(np.linalg.norm(path[:, stop] - path[:, start]))
    step = np.linalg.norm(np.diff(path[:, start : stop + 1]), axis=0).max()
    return size if step <= _LARGEST_STEP_SHARE * size else 0


def _first(flags: NDArray[np.bool_]) -> int:
    """Where the first set flag is, or else the end."""
    return int(flags.argmax()) if flags.any() else len(flags)


def _running_median(values: NDArray) -> NDArray:
    coarse = values[::4]  # The values are smooth, so little is lost.
    size = min(_MEDIAN_MS // 4, len(coarse) - 1) | 1
    return median_filter(coarse, size, mode="reflect").repeat(4)[: len(values)]
