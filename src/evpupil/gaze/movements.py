"""Fixations, saccades, pursuits and blinks in a track, by a velocity threshold.

The threshold rises with the noise of the track, and a saccade lasts while the speed is over half
of it.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import savgol_filter

from evpupil.errors import InputError
from evpupil.gaze.screen import angle_between, directions

COLUMNS = {
    "kind": "str",
    "start_us": "int64",
    "stop_us": "int64",
    "duration_ms": "float64",
    **dict.fromkeys(("x_px", "y_px", "gaze_x_deg", "gaze_y_deg"), "float64"),
    **dict.fromkeys(("amplitude_px", "amplitude_deg"), "float64"),
    **dict.fromkeys(("peak_velocity_px_s", "peak_velocity_deg_s"), "float64"),
}
_PLACE = ["x_px", "y_px", "gaze_x_deg", "gaze_y_deg"]

_SMOOTHING_MS = 17
# Where events pace the rows, a still eye has few of them and a moving one has many.
_LONGEST_STILL_STEP_US, _LONGEST_MOVING_STEP_US, _STILL_PUPILS = 250_000, 50_000, 0.08
_SAME_SACCADE_MS = 10  # A wobble this soon belongs to the saccade. Any longer, and jitter joins up.
_SHORTEST_SACCADE_MS = 10
# Over twice the main sequence's duration. Anything slower is a pursuit with jitter on it.
_LONGEST_SACCADE_MS, _LONGEST_SACCADE_MS_PER_DEG = 50, 6
_SHORTEST_FIXATION_MS = 50
_SAME_BLINK_US = 60_000
_BLINK_MARGINS_US = (40_000, 80_000)  # Before and after, the lid drags the eye and hides its edge.
_PURSUIT_DEG = 3.0
_DEGREES_PER_PUPIL = 25.0  # A 4.5 mm pupil, 10.3 mm from the eye's centre of rotation.


def find_movements(
    track: pd.DataFrame, min_velocity_deg_s: float = 40.0, min_amplitude_deg: float = 1.0
) -> pd.DataFrame:
    """One row per movement, in order of time, with the `COLUMNS`.

    The place is where a saccade lands, and otherwise the median. Amplitudes are from start to end.
    Degrees need the gaze columns that a calibration adds. Without them those columns are NaN, and
    the thresholds are converted to pixels by assuming a pupil of average size.

    Args:
        min_velocity_deg_s: The least peak velocity of a saccade. A noisy track raises it.
        min_amplitude_deg: Smaller saccades count as part of the fixation around them.
    """
    if not (min_velocity_deg_s > 0 and min_amplitude_deg >= 0):
        raise InputError("the least velocity must be above 0, and the least amplitude 0 or more")
    track = track.sort_values("t_us", kind="stable").drop_duplicates("t_us", keep="last")
    t_us = track["t_us"].to_numpy(np.int64)
    linked = _linked(track)
    blinks = _blinks(t_us, track["state"].to_numpy(), linked)
    rows = [{"kind": "blink", "start_us": start, "stop_us": stop} for start, stop in blinks]

    calibrated = "gaze_x_deg" in track
    places = track.reindex(columns=_PLACE).to_numpy(float)
    usable = np.isfinite(places[:, : 4 if calibrated else 2]).all(axis=1)
    usable &= (track["state"] != "lost").to_numpy()
    for first, stop in np.searchsorted(t_us, blinks + np.multiply(_BLINK_MARGINS_US, (-1, 1))):
        usable[first:stop] = False
    degrees_per_px = None if calibrated else _DEGREES_PER_PUPIL / track["major_px"].median()
    detected = (track["state"] == "detected").to_numpy()
    for first, last in spans(linked & usable[1:] & usable[:-1]):
        run = slice(first, last + 1)
        if t_us[run][-1] - t_us[run][0] >= 1000 * _SHORTEST_FIXATION_MS:
            trace = _Trace(t_us[run], places[run], detected[run], degrees_per_px)
            rows += trace.movements(min_velocity_deg_s, min_amplitude_deg)

    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    table["duration_ms"] = (table["stop_us"] - table["start_us"]) / 1000
    return table.sort_values("start_us", ignore_index=True)


def spans(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """(n, 2): where each run of set flags starts, and the place just after its end."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _joined(runs: NDArray, gap: int) -> NDArray:
    """Runs (n, 2), with those less than `gap` apart made one."""
    apart = runs[1:, 0] - runs[:-1, 1] >= gap
    return np.c_[np.r_[runs[:1, 0], runs[1:, 0][apart]], np.r_[runs[:-1, 1][apart], runs[-1:, 1]]]


def _linked(track: pd.DataFrame) -> NDArray[np.bool_]:
    """For each row but the last, whether the next follows it with no rows absent between."""
    steps_us = np.diff(track["t_us"].to_numpy(np.int64))
    if not len(steps_us):
        return np.zeros(0, bool)
    low_us, usual_us, high_us = np.quantile(steps_us, [0.25, 0.5, 0.75])
    if high_us - low_us <= usual_us / 10:  # A clock paces the rows.
        return steps_us <= min(1.5 * usual_us, _LONGEST_STILL_STEP_US)
    moves_px = np.hypot(*np.diff(track[["x_px", "y_px"]].to_numpy(float), axis=0).T)
    moved = moves_px > _STILL_PUPILS * track["major_px"].to_numpy(float)[1:]
    return steps_us <= np.where(moved, _LONGEST_MOVING_STEP_US, _LONGEST_STILL_STEP_US)


def _blinks(t_us: NDArray, states: NDArray, linked: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Start and stop times (n, 2). A blink lasts until the next row, unless a gap comes first."""
    shut = states == "blink"
    runs = spans(shut[:-1] & linked)
    # A moment's opening is part of the blink, but a gap or a lost pupil is not.
    breaks = np.r_[0, np.cumsum(~linked | (states[:-1] == "lost"))]
    pieces = np.split(t_us[runs], np.flatnonzero(np.diff(breaks[runs[:, 0]])) + 1)
    return np.concatenate([_joined(piece, _SAME_BLINK_US) for piece in pieces])


class _Trace:
    """An unbroken piece of a track, resampled to every millisecond."""

    def __init__(
        self, t_us: NDArray, places: NDArray, detected: NDArray, degrees_per_px: float | None
    ) -> None:
        self._start_us, self._degrees_per_px = int(t_us[0]), degrees_per_px
        self._t_ms = (t_us - t_us[0]) / 1000
        self._places = self._resampled(places)
        corrections = np.flatnonzero(detected[1:] & ~detected[:-1] & (np.diff(self._t_ms) <= 2))
        self._speed_px_s = self._speed(places[:, :2], corrections)
        if degrees_per_px is None:
            self._speed_deg_s = np.degrees(self._speed(directions(places[:, 2:]), corrections))
        else:
            self._speed_deg_s = degrees_per_px * self._speed_px_s

    def movements(self, min_velocity_deg_s: float, min_amplitude_deg: float) -> list[dict]:
        speed = self._speed_deg_s
        # The lower quartile is noise even in a short piece that a saccade half fills.
        threshold = max(min_velocity_deg_s, 6 * float(np.quantile(speed, 0.25)))
        fast = [run for run in spans(speed > threshold / 2) if speed[slice(*run)].max() > threshold]
        rows, rest_from = [], 0
        for first, stop in _joined(np.array(fast, int).reshape(-1, 2), _SAME_SACCADE_MS):
            last = min(stop, len(speed) - 1)
            degrees = self._degrees(first, last)
            longest_ms = _LONGEST_SACCADE_MS + _LONGEST_SACCADE_MS_PER_DEG * degrees
            if (
                degrees < min_amplitude_deg
                or not _SHORTEST_SACCADE_MS <= stop - first <= longest_ms
            ):
                continue
            rows += self._rest(rest_from, first)
            if first > 0 and stop < len(speed):  # Otherwise a blink or a gap hides part of it.
                rows.append(self._row("saccade", first, last, self._places[last]))
            rest_from = last
        return rows + self._rest(rest_from, len(speed) - 1)

    def _rest(self, first: int, last: int) -> list[dict]:
        if last - first < _SHORTEST_FIXATION_MS:
            return []
        # Halfway counts too, for a pursuit that comes back to where it began.
        travel_deg = max(self._degrees(first, (first + last) // 2), self._degrees(first, last))
        kind = "pursuit" if travel_deg > _PURSUIT_DEG else "fixation"
        return [self._row(kind, first, last, np.median(self._places[first:last], axis=0))]

    def _row(self, kind: str, first: int, last: int, place: NDArray) -> dict:
        start_us, stop_us = self._start_us + 1000 * first, self._start_us + 1000 * last
        row = {"kind": kind, "start_us": start_us, "stop_us": stop_us}
        row |= dict(zip(_PLACE, place, strict=True))
        if kind != "fixation":
            row["amplitude_px"] = self._pixels(first, last)
            row["peak_velocity_px_s"] = self._speed_px_s[first:last].max()
            if self._degrees_per_px is None:
                row["amplitude_deg"] = self._degrees(first, last)
                row["peak_velocity_deg_s"] = self._speed_deg_s[first:last].max()
        return row

    def _pixels(self, first: int, last: int) -> float:
        return float(np.hypot(*(self._places[last, :2] - self._places[first, :2])))

    def _degrees(self, first: int, last: int) -> float:
        if self._degrees_per_px is None:
            return float(angle_between(*directions(self._places[[first, last], 2:])))
        return self._degrees_per_px * self._pixels(first, last)

    def _speed(self, points: NDArray, corrections: NDArray) -> NDArray[np.float64]:
        """Per second. A detection's step is spread over the time since the one before."""
        steps = np.diff(points, axis=0, prepend=points[:1])
        missed = np.zeros_like(steps)
        missed[corrections + 1] = steps[corrections + 1] - steps[corrections]
        missed, knots = np.cumsum(missed, axis=0), np.r_[0, corrections + 1]
        path = self._resampled(points - missed) + self._resampled(missed[knots], knots)
        velocity = savgol_filter(
            path, _SMOOTHING_MS, 3, deriv=1, delta=1e-3, axis=0, mode="nearest"
        )
        return np.linalg.norm(velocity, axis=1)

    def _resampled(self, values: NDArray, rows: NDArray | slice = slice(None)) -> NDArray:
        """The values of these rows, at every millisecond."""
        ticks = np.arange(int(self._t_ms[-1]) + 1)
        return np.column_stack([np.interp(ticks, self._t_ms[rows], axis) for axis in values.T])
