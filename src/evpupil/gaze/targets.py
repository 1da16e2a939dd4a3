"""From a log of where a target was to the spells in which it stood still."""

import numpy as np
import pandas as pd

from evpupil.errors import InputError
from evpupil.gaze.screen import Screen

SHORTEST_SHOWING_US = 500_000
"""An eye needs about half of this to arrive. Briefer positions belong to a moving target."""

POSITION = ["x_px", "y_px"]


def showings(targets: pd.DataFrame, screen: Screen) -> pd.DataFrame:
    """The spells of a still target, as `start_us`, `stop_us`, `x_px` and `y_px`.

    Args:
        targets: `t_us`, `x_px` and `y_px`. A row holds until the next, so one row per target and
            one per screen refresh mean the same. An empty position means no target. The last
            target, and one that precedes a long break, last as long as is usual for the others.
    """
    if missing := [name for name in ("t_us", *POSITION) if name not in targets]:
        raise InputError(f"the targets lack the columns {', '.join(missing)}")
    if (half := targets[POSITION].isna().sum(axis=1) == 1).any():
        raise InputError(
            f"row {half.argmax() + 1} of the targets has only one of x and y; "
            "give both, or neither where no target is shown"
        )
    log = targets.sort_values("t_us", kind="stable")
    _check_on_screen(log[POSITION].dropna(), screen)
    log = log[log[POSITION].diff().ne(0).any(axis=1)]

    start_us = log["t_us"].to_numpy(np.int64)
    length_us = np.diff(start_us, append=np.inf)
    still = log[POSITION].notna().all(axis=1).to_numpy() & (length_us >= SHORTEST_SHOWING_US)
    start_us, length_us = start_us[still], length_us[still]
    known_us = length_us[np.isfinite(length_us)]
    if len(known_us) == 0:
        raise InputError(
            f"no target is shown for {SHORTEST_SHOWING_US / 1e6} s or more and then replaced; "
            "check the unit of the targets' times"
        )
    usual_us = np.median(known_us)
    length_us = np.where(length_us > 2 * usual_us, usual_us, length_us).astype(np.int64)
    spells = log.loc[still, POSITION].astype(float).reset_index(drop=True)
    return spells.assign(start_us=start_us, stop_us=start_us + length_us)


def _check_on_screen(positions: pd.DataFrame, screen: Screen) -> None:
    expected = "give them in pixels from the top left of the screen"
    outside = positions[((positions < 0) | (positions > screen.size_px)).any(axis=1)]
    if len(outside):
        x, y = outside.iloc[0]
        size = f"{screen.width_px}x{screen.height_px}"
        raise InputError(f"a target at ({x:g}, {y:g}) lies off the {size} screen; {expected}")
    if len(positions) and positions.to_numpy().max() <= 1:
        raise InputError(f"the targets' positions look like fractions; {expected}")
