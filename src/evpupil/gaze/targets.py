"""From a log of where a target was to the spells in which it stood still."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.screen import Screen
from evpupil.io.tracks.triggers import triggers_of

SHORTEST_SHOWING_US = 500_000
"""An eye needs about half of this to arrive. Briefer positions belong to a moving target."""

POSITION = ["x_px", "y_px"]
FEWEST_TARGETS = 5
MOST_TARGETS = 2000

_LONE_SHOWING_US = 1_000_000
_NARROWEST_SPREAD_DEG = 1.0
_MOST_STRETCH = 1.5  # A 5:4 picture that fills a 16:9 panel is stretched by 1.42.
_OFF_CENTRE = 0.08  # Of the screen. A desktop scaled to 125% moves a centred grid by 0.1.


def timed_by_triggers(
    targets: pd.DataFrame, track: pd.DataFrame, channel: int | None = None, first: int | None = None
) -> pd.DataFrame:
    """The targets, with the `t_us` of one of the track's rising edges for each row in turn.

    Args:
        channel: Needed if edges rise on more than one.
        first: The first target's edge, counted from 1. Needed if there are more edges than rows.
    """
    edges = triggers_of(track).query("value == 1")
    if channel is not None:
        edges = edges[edges["channel"] == channel]
    if edges.empty:
        where = "" if channel is None else f" on channel {channel}"
        raise InputError(
            f"the targets need a column of times, as the track has no rising trigger{where}"
        )
    if len(channels := sorted(set(edges["channel"]))) > 1:
        raise InputError(f"triggers rise on the channels {channels}; give --trigger-channel")
    t_us = edges["t_us"].to_numpy()
    if first is not None:
        t_us = t_us[first - 1 :][: len(targets) * (first > 0)]
    if len(t_us) != len(targets):
        raise InputError(
            f"there are {len(targets)} targets, but {len(t_us)} rising triggers"
            + ("" if first is None else f" from number {first} on")
            + "; say which is the first target's with --first-trigger" * (len(t_us) > len(targets))
        )
    return targets.assign(t_us=t_us)


def schedule(
    targets: pd.DataFrame, track: pd.DataFrame, screen: Screen, offset_us: int | None
) -> tuple[pd.DataFrame, int | None]:
    """The `showings`, and the clock offset if it is known. Triggers time targets without `t_us`."""
    if "t_us" in targets:
        return showings(targets, screen), offset_us
    return showings(timed_by_triggers(targets, track), screen), offset_us or 0


def showings(targets: pd.DataFrame, screen: Screen) -> pd.DataFrame:
    """The spells of a still target, as `start_us`, `stop_us`, `x_px` and `y_px`.

    Args:
        targets: `t_us`, `x_px` and `y_px`. A row holds until the next, so one row per target and
            one per screen refresh mean the same. An empty position means no target. A target
            before a long break lasts as long as is usual, and the last as long as the briefest.
            A lone row lasts a second.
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
    length_us = np.diff(start_us, append=np.inf if len(log) != 1 else start_us + _LONE_SHOWING_US)
    length_us = length_us.astype(float)
    still = log[POSITION].notna().all(axis=1).to_numpy() & (length_us >= SHORTEST_SHOWING_US)
    start_us, length_us = start_us[still], length_us[still]
    known_us = length_us[np.isfinite(length_us)]
    if len(known_us) == 0:
        raise InputError(
            f"no target is shown for {SHORTEST_SHOWING_US / 1e6} s or more and then replaced; "
            "check the unit of the targets' times"
        )
    usual_us = np.median(known_us)
    length_us[np.isinf(length_us)] = known_us.min()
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


def check_layout(positions_px: NDArray, screen: Screen) -> None:
    """Refuse a screen that seems misdescribed. It would fit well, but make every angle wrong."""
    stretch = (screen.width_mm / screen.height_mm) / (screen.width_px / screen.height_px)
    if not 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH:
        raise InputError(
            f"a picture of {screen.width_px}x{screen.height_px} px does not have the shape of "
            f"{screen.width_mm:g}x{screen.height_mm:g} mm; give the width first in both"
        )
    low, high = positions_px.min(axis=0), positions_px.max(axis=0)
    quadrant = ((high < screen.size_px / 2) | (low > screen.size_px / 2)).all()
    if quadrant or ((low + high) / 2 < (0.5 - _OFF_CENTRE) * screen.size_px).all():
        raise InputError(
            f"the targets {'fill only one quadrant' if quadrant else 'lie towards the top left'} "
            f"of the {screen.width_px}x{screen.height_px} screen, as if it were "
            f"{(low + high)[0]:.0f}x{(low + high)[1]:.0f}; give its size in the pixels that the "
            "targets use, or centre them"
        )


def check_spread(positions_px: NDArray, screen: Screen, which: str) -> None:
    """Refuse targets that cannot fix a calibration. `which` says what these ones have in common."""
    if len(positions_px) > MOST_TARGETS:
        raise InputError(f"there are {len(positions_px)} targets; the limit is {MOST_TARGETS}")
    angles_deg = screen.to_degrees(np.unique(positions_px, axis=0))
    if len(angles_deg) < FEWEST_TARGETS:
        raise InputError(
            f"only {len(angles_deg)} different targets {which}, but a calibration needs "
            f"{FEWEST_TARGETS} (nine are better); check the targets' times and the clock offset"
        )
    if np.linalg.eigvalsh(np.cov(angles_deg.T))[0] < _NARROWEST_SPREAD_DEG**2:
        raise InputError(
            f"the targets that {which} lie within a degree or so of one line; spread them over "
            "the screen's width and height, and check its size and distance"
        )
