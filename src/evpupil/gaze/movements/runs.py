"""Where a track is unbroken, and where its blinks are."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Where events pace the rows, a still eye has few of them and a moving one has many.
_LONGEST_STILL_STEP_US, _LONGEST_MOVING_STEP_US, _STILL_PUPILS = 250_000, 50_000, 0.08
_SAME_BLINK_US = 60_000
_BLINK_MARGINS_US = (40_000, 80_000)  # Before and after, the lid drags the eye and hides its edge.


def spans(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """(n, 2): where each run of set flags starts, and the place just after its end."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def in_order(track: pd.DataFrame) -> pd.DataFrame:
    """The track with rising times; of rows that share one, the last."""
    if (np.diff(track["t_us"].to_numpy(np.int64)) > 0).all():
        return track
    return track.sort_values("t_us", kind="stable").drop_duplicates("t_us", keep="last")


def links(track: pd.DataFrame) -> NDArray[np.bool_]:
    """For each row but the last, whether the next follows it with no rows absent between."""
    steps_us = np.diff(track["t_us"].to_numpy(np.int64))
    if not len(steps_us):
        return np.zeros(0, bool)
    low_us, usual_us, high_us = np.quantile(steps_us, [0.25, 0.5, 0.75])
    if high_us - low_us <= usual_us / 10:  # A clock paces the rows.
        return steps_us <= min(1.5 * usual_us, _LONGEST_STILL_STEP_US)
    x_px, y_px, major_px = track.reindex(columns=["x_px", "y_px", "major_px"]).to_numpy(float).T
    moved = np.hypot(np.diff(x_px), np.diff(y_px)) > _STILL_PUPILS * major_px[1:]
    return steps_us <= np.where(moved, _LONGEST_MOVING_STEP_US, _LONGEST_STILL_STEP_US)


def find_blinks(track: pd.DataFrame, linked: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Start and stop times (n, 2). A blink lasts until the next row, unless a gap comes first."""
    shut, lost = ((track["state"] == state).to_numpy()[:-1] for state in ("blink", "lost"))
    runs = spans(shut & linked)
    starts_us, stops_us = track["t_us"].to_numpy(np.int64)[runs].T
    # A moment's opening is part of the blink, but a gap or a lost pupil is not.
    breaks = np.searchsorted(np.flatnonzero(~linked | lost), runs[:, 0])
    apart = (starts_us[1:] - stops_us[:-1] >= _SAME_BLINK_US) | (np.diff(breaks) > 0)
    return np.c_[
        np.r_[starts_us[:1], starts_us[1:][apart]], np.r_[stops_us[:-1][apart], stops_us[-1:]]
    ]


def clear_rows(track: pd.DataFrame, blinks_us: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The rows that have a pupil, and that no blink's lid comes near."""
    clear = ~track["state"].isin(["blink", "lost"]).to_numpy()
    covered_us = blinks_us + np.multiply(_BLINK_MARGINS_US, (-1, 1))
    for first, stop in np.searchsorted(track["t_us"].to_numpy(np.int64), covered_us):
        clear[first:stop] = False
    return clear
