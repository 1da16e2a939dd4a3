"""The rows that trackers give: their columns, their states and the look-up by time."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evpupil.ellipse import Ellipse

if TYPE_CHECKING:
    import pandas as pd

STATES = ("detected", "tracked", "blink", "lost")
DETECTED, TRACKED, BLINK, LOST = range(len(STATES))

ROW = np.dtype(
    [
        ("t_us", np.int64),
        *((name, np.float64) for name in Ellipse._fields),
        ("confidence", np.float64),
        ("state", "U8"),
    ]
)
"""One row of a track. The ellipse is NaN in the states `blink` and `lost`."""


def make_rows(t_us: NDArray, values: NDArray, states: NDArray) -> NDArray[np.void]:
    """Rows from times (n,), ellipses with confidence (n, 6) and indices into `STATES` (n,)."""
    rows = np.empty(len(t_us), ROW)
    rows["t_us"] = t_us
    for name, column in zip((*Ellipse._fields, "confidence"), values.T, strict=True):
        rows[name] = column
    rows["state"] = np.take(STATES, states)
    return rows


def lost_rows(t_us: ArrayLike) -> NDArray[np.void]:
    """Rows without a pupil."""
    t_us = np.asarray(t_us)
    return make_rows(t_us, np.array([[*[np.nan] * 5, 0]]), np.array([LOST]))


def rows_at(track: pd.DataFrame, t_us: ArrayLike, hold_us: float = np.inf) -> pd.DataFrame:
    """The last row at or before each time: what a live user knew then.

    It is NaN before the first row, and where the last is older than `hold_us`.
    """
    times, t_us = track["t_us"].to_numpy(), np.asarray(t_us)
    positions = np.searchsorted(times, t_us, side="right") - 1
    if len(times):
        positions[t_us - times[positions] > hold_us] = -1
    return track.reset_index(drop=True).reindex(positions).reset_index(drop=True)
