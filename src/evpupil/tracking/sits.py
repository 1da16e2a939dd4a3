"""The speed-invariant time surface (SITS) of Liu 2025, section 3.2.2.

A pixel holds exp(-decay x age) for its latest event of each polarity, where the age counts the
events since then. This is not `dv.SpeedInvariantTimeSurface`, which the thesis's live loop used
in place of the surface that it trained on. Here both read `decay_table`.
"""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from evpupil.events import Events
from evpupil.tracking.thesis.settings import SitsSettings


@lru_cache(maxsize=8)
def decay_table(settings: SitsSettings) -> NDArray[np.float32]:
    """The surface's value for each age in the window, from 0 (the newest event). Read-only."""
    table = np.exp(-settings.decay * np.arange(settings.window_events)).astype(np.float32)
    table.flags.writeable = False
    return table


def sits(events: Events, settings: SitsSettings) -> NDArray[np.float32]:
    """The surface at the last event, as (2, height, width): OFF, then ON."""
    surface = np.zeros((2, events.height, events.width), np.float32)
    _draw(surface, events.x, events.y, events.polarity, decay_table(settings))
    return surface


@njit(cache=True, nogil=True)
def _draw(surface: NDArray, x: NDArray, y: NDArray, polarity: NDArray, table: NDArray) -> None:
    last = len(x) - 1
    for i in range(max(len(x) - len(table), 0), len(x)):
        surface[polarity[i], y[i], x[i]] = table[last - i]
