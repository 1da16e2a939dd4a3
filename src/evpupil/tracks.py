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


def rows_at(track: pd.DataFrame, t_us: ArrayLike) -> pd.DataFrame:
    """The last row at or before each time: what a live user knew then. NaN before the first."""
    positions = np.searchsorted(track["t_us"].to_numpy(), np.asarray(t_us), side="right") - 1
    return track.reset_index(drop=True).reindex(positions).reset_index(drop=True)
