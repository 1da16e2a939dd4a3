"""The pupil while each target was looked at."""

from typing import NamedTuple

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


class Pupils(NamedTuple):
    """The rows of one eye's track that have a pupil.

    Attributes:
        values: (n, 5) of x, y, confidence and the two parts of the squash, which may be NaN.
        clear: Whether a row is away from blinks and losses.
    """

    t_us: NDArray[np.int64]
    values: NDArray[np.float64]
    clear: NDArray[np.bool_]

    @classmethod
    def of(cls, track: pd.DataFrame) -> Pupils:
        """From a track, which needs only `t_us`, `x_px` and `y_px`."""
        if missing := [name for name in ("t_us", *POSITION) if name not in track]:
            raise InputError(f"the track lacks the columns {', '.join(missing)}")
        rows = track.reindex(columns=["t_us", *POSITION, "confidence", *SHAPE_COLUMNS])
        rows = rows.sort_values("t_us", kind="stable")
        found = rows[POSITION].notna().all(axis=1)
        if not found.any():
            raise InputError("the track holds no pupil position: every row is a blink or lost")
        hidden_us, rows = rows.loc[~found, "t_us"].to_numpy(), rows[found]
        t_us, squashed = rows["t_us"].to_numpy(np.int64), squashes(rows)
        values = rows[POSITION], rows["confidence"].fillna(1), squashed.real, squashed.imag
        before, after = np.searchsorted(hidden_us, [t_us - _LID_US[1], t_us + _LID_US[0]])
        return cls(t_us, np.column_stack(values), before == after)

    def fixations(self, spans_us: NDArray) -> NDArray[np.float64]:
        """The median `values` in each span (n, 2); NaN where the pupil was hardly seen."""
        medians = np.full((len(spans_us), self.values.shape[1]), np.nan)
        for i, (first, stop) in enumerate(np.searchsorted(self.t_us, spans_us)):
            if stop > first and self.t_us[stop - 1] - self.t_us[first] >= _SHORTEST_FIXATION_US:
                medians[i] = np.median(self.values[first:stop], axis=0)
        return medians

    def ending(self, start_us: int, stop_us: int) -> NDArray[np.float64] | None:
        """The median `values` of the last clear moments in a span, if it has any."""
        span = slice(*np.searchsorted(self.t_us, [start_us, stop_us]))
        t_us, values = self.t_us[span][self.clear[span]], self.values[span][self.clear[span]]
        return np.median(values[t_us > t_us[-1] - _ENDING_US], axis=0) if len(t_us) else None
