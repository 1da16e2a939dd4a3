"""An unbroken piece of a track, cut into movements and measured."""

from collections.abc import Iterator
from itertools import pairwise
from math import nan

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d
from scipy.signal import savgol_coeffs

from evpupil.gaze.movements.pursuit import pursuing
from evpupil.gaze.movements.runs import spans
from evpupil.gaze.movements.saccades import MICROSACCADE_DEG, find_saccades
from evpupil.gaze.screen import angle_between, directions

SHORTEST_FIXATION_MS = 50

_SHORTEST_CHANGE_MS = 200  # From fixation to pursuit or back, between two saccades.
_VELOCITY_KERNEL = savgol_coeffs(17, 3, deriv=1, delta=1e-3)  # Keeps a peak's height.


class Trace:
    """The pupil's and the gaze's x and y, resampled to every millisecond.

    Args:
        degrees_per_px: Stands in for the gaze, if there is none.
    """

    def __init__(self, t_us: NDArray, places: list[NDArray], degrees_per_px: float | None) -> None:
        self._start_us, self._calibrated = int(t_us[0]), degrees_per_px is None
        t_ms = (t_us - t_us[0]) / 1000
        self._step_ms, ticks = t_ms[-1] / (len(t_ms) - 1), np.arange(t_ms[-1] // 1 + 1)
        self._places = np.empty((len(places), len(ticks)), np.float32)
        for resampled, values in zip(self._places, places, strict=True):
            resampled[:] = np.interp(ticks, t_ms, values)
        if degrees_per_px is None:  # Scaled so that a short chord is an angle in degrees.
            self._path = np.degrees(directions(self._places[2:].T).T, order="C")
        else:
            self._path = self._places[:2] * np.float32(degrees_per_px)

    def movements(
        self, min_velocity_deg_s: float, min_amplitude_deg: float | None, margins_ms: NDArray
    ) -> Iterator[tuple]:
        """Rows of the table. No saccade is listed within the margins of the start and the end."""
        end, rest_from = self._path.shape[1] - 1, 0
        saccades = find_saccades(self._path, min_velocity_deg_s, self._step_ms)
        gliding = pursuing(self._path, saccades)
        cut: list[tuple[str, int, int]] = []
        for start, stop, settled in saccades:
            large = self._degrees(start, stop) >= (
                MICROSACCADE_DEG if min_amplitude_deg is None else min_amplitude_deg
            )
            if not large and min_amplitude_deg is not None:
                continue
            cut += _rests(gliding, rest_from, start)
            if margins_ms[0] <= start and stop <= end - margins_ms[1]:
                cut.append(("saccade" if large else "microsaccade", start, stop))
                cut += [("pso", stop, settled)] * (settled > stop)
            rest_from = settled
        speeds = _speed(self._places[:2]), _speed(self._path)
        return (self._row(*part, *speeds) for part in cut + _rests(gliding, rest_from, end))

    def _row(self, kind: str, first: int, last: int, px_s: NDArray, deg_s: NDArray) -> tuple:
        if kind in ("fixation", "pursuit"):
            place = np.sort(self._places[:, first:last])[:, (last - first) // 2]
        else:
            place = self._places[:, last]
        size_px = size_deg = peak_px_s = peak_deg_s = nan
        if kind != "fixation":
            size_px = np.hypot(*(self._places[:2, last] - self._places[:2, first]))
            peak_px_s = px_s[first:last].max()
            if self._calibrated:
                size_deg, peak_deg_s = self._degrees(first, last), deg_s[first:last].max()
        times = self._start_us + 1000 * first, self._start_us + 1000 * last, last - first
        return kind, *times, *place.tolist(), size_px, size_deg, peak_px_s, peak_deg_s

    def _degrees(self, first: int, last: int) -> float:
        ends = self._path[:, first], self._path[:, last]
        if self._calibrated:
            return float(angle_between(*np.radians(ends)))
        return float(np.linalg.norm(ends[1] - ends[0]))


def _rests(gliding: NDArray[np.bool_], first: int, last: int) -> list[tuple[str, int, int]]:
    """The fixations and pursuits between two saccades. A brief spell joins the commoner kind."""
    if last - first < SHORTEST_FIXATION_MS:
        return []
    mostly = bool(2 * np.count_nonzero(gliding[first:last]) > last - first)
    cuts = [first, last]
    if (other := gliding[first:last] != mostly).any():
        runs = first + spans(other)
        cuts[1:1] = runs[runs[:, 1] - runs[:, 0] >= _SHORTEST_CHANGE_MS].ravel().tolist()
    kinds = ("pursuit", "fixation") if mostly else ("fixation", "pursuit")
    parts = [(kinds[i % 2], *part) for i, part in enumerate(pairwise(cuts))]
    return [part for part in parts if part[2] - part[1] >= SHORTEST_FIXATION_MS]


def _speed(path: NDArray) -> NDArray:
    return np.sqrt(sum(convolve1d(axis, _VELOCITY_KERNEL, mode="nearest") ** 2 for axis in path))
