"""The speed-invariant time surface (SITS) of Liu 2025, section 3.2.2.

A pixel holds exp(-decay x age) for its latest event of each polarity, where the age counts the
events since then. This is not `dv.SpeedInvariantTimeSurface`, which the thesis's live loop used
in place of the surface that it trained on. Here both read `decay_table`.
"""

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.events import Events
from evpupil.tracking.thesis.settings import SitsSettings


def decay_table(settings: SitsSettings) -> NDArray[np.float32]:
    """The surface's value for each age in the window, from 0 (the newest event)."""
    return np.exp(-settings.decay * np.arange(settings.window_events)).astype(np.float32)


class Surface:
    """Draws window after window on one array. Wiping only what was drawn beats zeroing it all."""

    def __init__(self, width: int, height: int, settings: SitsSettings) -> None:
        self._values, self._table = np.zeros((2, height, width), np.float32), decay_table(settings)
        self._drawn = np.zeros(len(self._table), np.uint32)

    def draw(self, events: Events) -> NDArray[np.float32]:
        """The surface at the last event, (2, height, width): OFF, then ON. Valid until the next."""
        if (events.height, events.width) != self._values.shape[1:]:
            raise ValueError(f"a {events.width}x{events.height} sensor does not fit this surface")
        _draw(self._values, self._drawn, events.x, events.y, events.polarity, self._table)
        return self._values


def sits(events: Events, settings: SitsSettings) -> NDArray[np.float32]:
    """The surface of a single window."""
    return Surface(events.width, events.height, settings).draw(events)


@compiled(nogil=True)
def _draw(
    values: NDArray, drawn: NDArray, x: NDArray, y: NDArray, polarity: NDArray, table: NDArray
) -> None:
    flat, (_, height, width) = values.ravel(), values.shape
    for cell in drawn:
        flat[cell] = 0
    for age in range(min(len(x), len(table)) - 1, -1, -1):
        i, at = np.uint64(len(x) - 1 - age), np.uint64(age)  # Unsigned: no check for negatives.
        drawn[at] = (polarity[i] * height + y[i]) * width + x[i]
        flat[drawn[at]] = table[at]
