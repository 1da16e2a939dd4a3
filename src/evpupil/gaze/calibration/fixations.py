"""The pupil while each target was looked at."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.shapes import SHAPE_COLUMNS, squashes
from evpupil.gaze.targets import POSITION

_SETTLE_US = 600_000  # Reaction, the saccade and its correction.
_LINGER_US = 100_000  # The eye takes longer than this to leave a target that has gone.
_SHORTEST_FIXATION_US = 100_000
_ENDING_US = 150_000
_LID_US = (60_000, 150_000)  # Before and after the pupil is hidden, the lid drags the eye.


def settled(shown: pd.DataFrame) -> NDArray[np.int64]:
    """From when until when (n, 2) the eye should rest on each of the `showings`."""
    start_us, stop_us = shown["start_us"].to_numpy(), shown["stop_us"].to_numpy()
    settled_us = start_us + np.minimum(_SETTLE_US, (stop_us - start_us) * 3 // 5)
    return np.column_stack([settled_us, stop_us + _LINGER_US])


class Pupils:
    """One eye's track, which needs only `t_us`, `x_px` and `y_px`.

    A pupil's values are x, y, the confidence, and the two parts of its squash, which may be NaN.

    Attributes:
        found: The numbers of the rows that have a pupil, in order of time.
        t_us: Their times.
    """

    def __init__(self, track: pd.DataFrame) -> None:
        if missing := [name for name in ("t_us", *POSITION) if name not in track]:
            raise InputError(f"the track lacks the columns {', '.join(missing)}")
        if not track["t_us"].is_monotonic_increasing:
            track = track.sort_values("t_us", kind="stable")
        absent = np.broadcast_to(np.nan, len(track))
        names = *POSITION, "confidence", *SHAPE_COLUMNS
        self._columns = [np.asarray(track.get(name, absent), float) for name in names]
        t_us, found = track["t_us"].to_numpy(np.int64), np.isfinite(sum(self._columns[:2]))
        self.found, self.t_us, self._hidden_us = np.flatnonzero(found), t_us[found], t_us[~found]

    def values(self, which: NDArray | slice) -> NDArray[np.float64]:
        """(n, 5), of some of the rows that have a pupil."""
        x, y, confidence, *shape = (column[self.found[which]] for column in self._columns)
        squashed = squashes(*shape)
        return np.column_stack(
            [x, y, np.nan_to_num(confidence, nan=1), squashed.real, squashed.imag]
        )

    def fixations(self, spans_us: NDArray) -> NDArray[np.float64]:
        """The median values in each span (n, 2); NaN where the pupil was hardly seen."""
        medians = np.full((len(spans_us), 5), np.nan)
        for i, (first, stop) in enumerate(np.searchsorted(self.t_us, spans_us)):
            if stop > first and self.t_us[stop - 1] - self.t_us[first] >= _SHORTEST_FIXATION_US:
                medians[i] = np.median(self.values(slice(first, stop)), axis=0)
        return medians

    def ending(self, span_us: NDArray) -> NDArray[np.float64]:
        """The median values at the end of a span with a pupil, away from blinks if possible."""
        rows = np.arange(*np.searchsorted(self.t_us, span_us))
        t_us = self.t_us[rows]
        before, after = np.searchsorted(self._hidden_us, [t_us - _LID_US[1], t_us + _LID_US[0]])
        if (clear := before == after).any():
            rows = rows[clear & (t_us > t_us[clear][-1] - _ENDING_US)]
        return np.median(self.values(rows), axis=0)
