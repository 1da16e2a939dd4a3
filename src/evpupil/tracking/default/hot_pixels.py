"""Drops the events of pixels that fire far more often than an eye makes them."""

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.events import Events

INTERVAL_US = 20_000
"""A pixel may fire this often for ever..."""
BURST = 30
"""...and this many times at once. A blink gives a pixel about twenty events."""


class HotPixels:
    """A leaky bucket for each pixel. A pixel that has cooled is let in again within a second."""

    def __init__(self, width: int, height: int, start_us: int) -> None:
        self._empty_at_us = np.full((height, width), start_us, np.int64)

    def keep(self, packet: Events) -> NDArray[np.bool_]:
        """Which of the stream's next events to keep."""
        return _keep(self._empty_at_us, packet.t_us, packet.x, packet.y)


def without_hot_pixels(events: Events) -> Events:
    """A whole window or recording, less its hot pixels' events."""
    if not len(events):
        return events
    keep = HotPixels(events.width, events.height, events.t_us[0]).keep(events)
    return events if keep.all() else events[keep]


@compiled(nogil=True)
def _keep(empty_at_us: NDArray, t_us: NDArray, x: NDArray, y: NDArray) -> NDArray[np.bool_]:
    keep = np.empty(len(t_us), np.bool_)
    for i in range(len(t_us)):
        level = max(empty_at_us[y[i], x[i]] - t_us[i], 0) + INTERVAL_US
        keep[i] = level <= BURST * INTERVAL_US
        empty_at_us[y[i], x[i]] = t_us[i] + min(level, 2 * BURST * INTERVAL_US)
    return keep
