"""Drops the events that no eye makes: those of repeats, flickering lamps and hot pixels."""

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.events import Events

REPEAT_US = 20
"""A pixel that fires the same way again this soon has only been read out twice."""
FLICKER_US, FLICKER_REVERSALS = 25_000, 3
"""A pixel flickers once it has reversed this often, each time this soon after the last."""
HOT_INTERVAL_US, HOT_BURST = 20_000, 30
"""A pixel may fire this often for ever, and this many times at once. A blink gives it twenty."""

_PIXEL = np.dtype(
    [
        ("fired_us", np.int64),
        ("reversed_us", np.int64),
        ("empty_us", np.int64),  # When its leaky bucket will be empty.
        ("polarity", np.uint8),
        ("reversals", np.uint8),
        ("run", np.uint8),  # Events of one polarity in a row: now, and in the two runs before.
        ("last_run", np.uint8),
        ("earlier_run", np.uint8),
    ],
    align=True,
)


class Denoiser:
    """Remembers each pixel's recent past, through one stream."""

    def __init__(self, width: int, height: int) -> None:
        self._pixels = np.zeros((height, width), _PIXEL)
        self._origin_us: int | None = None

    def keep(self, packet: Events) -> NDArray[np.bool_]:
        """Which of the stream's next events to keep."""
        if self._origin_us is None and len(packet):
            self._origin_us = int(packet.t_us[0]) - 10**6
        return _keep(self._pixels, self._origin_us or 0, *packet.columns)


def denoised(events: Events) -> Events:
    """What is kept of a whole window or recording."""
    keep = Denoiser(events.width, events.height).keep(events)
    return events if keep.all() else events[keep]


@compiled(nogil=True)
def _keep(
    pixels: NDArray, origin_us: int, t_us: NDArray, x: NDArray, y: NDArray, polarity: NDArray
) -> NDArray[np.bool_]:
    keep = np.zeros(len(t_us), np.bool_)
    for i in range(len(t_us)):
        pixel, now = pixels[y[i], x[i]], t_us[i] - origin_us
        same, repeat = polarity[i] == pixel.polarity, now - pixel.fired_us <= REPEAT_US
        pixel.fired_us = now
        if same and repeat:
            continue
        if now - pixel.reversed_us > FLICKER_US:
            pixel.reversals = 0
        if not same:
            pixel.polarity, pixel.reversed_us = polarity[i], now
            pixel.reversals = min(pixel.reversals + 1, 255)
            pixel.run, pixel.last_run, pixel.earlier_run = 0, pixel.run, pixel.last_run
        pixel.run = min(pixel.run + 1, 255)
        # What goes beyond the flicker's own swing is an edge.
        swing = max(pixel.last_run, pixel.earlier_run)
        if pixel.reversals >= FLICKER_REVERSALS and pixel.run <= swing:
            continue
        level = max(pixel.empty_us - now, 0) + HOT_INTERVAL_US
        keep[i] = level <= HOT_BURST * HOT_INTERVAL_US
        pixel.empty_us = now + min(level, 2 * HOT_BURST * HOT_INTERVAL_US)
    return keep
