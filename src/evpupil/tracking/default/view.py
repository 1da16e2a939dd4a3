"""What the network sees: recent events, counted on a small grid that pans and zooms.

Events are grouped by how many have arrived since, not by time, so a view looks the same at any
speed. The newest show where the pupil is now. The oldest, summed, show what a lid has uncovered,
which is the only sign of a pupil that stays still through a blink.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled

SIDE = 64
"""A view is this many cells wide and high."""
BANDS = ((0, 512, 1), (512, 2048, 1), (2048, 8192, 1), (8192, 57344, 6))
"""The ages in each pair of channels (OFF, ON), as ranges. The oldest band is thinned."""
SPAN = BANDS[-1][1]
CHANNELS = 2 * len(BANDS)
PUPILS_ACROSS = 3.6
"""A close view is this many pupil diameters wide, which takes in the iris and the lids."""


class View(NamedTuple):
    """The centre of a view on the sensor, and the side of one of its cells."""

    x_px: float
    y_px: float
    cell_px: float

    @classmethod
    def whole(cls, width: int, height: int) -> View:
        """The view that holds the whole sensor."""
        return cls((width - 1) / 2, (height - 1) / 2, max(width, height) / SIDE)

    @classmethod
    def around(cls, x_px: float, y_px: float, major_px: float) -> View:
        """The close view of a pupil. Cells smaller than a pixel would leave holes."""
        return cls(x_px, y_px, max(major_px * PUPILS_ACROSS / SIDE, 1.0))


class Memory(NamedTuple):
    """The last `count` events, oldest first, which end before position `end`.

    Positions below zero wrap around, so the columns may be a ring buffer.
    """

    x: NDArray[np.uint16]
    y: NDArray[np.uint16]
    polarity: NDArray[np.uint8]
    end: int
    count: int  # type: ignore[assignment]


@compiled(nogil=True)
def count_events(
    x: NDArray,
    y: NDArray,
    polarity: NDArray,
    end: int,
    count: int,
    x_px: float,
    y_px: float,
    cell_px: float,
) -> NDArray[np.uint8]:
    """A `Memory` in a `View`, as (1, SIDE, SIDE, CHANNELS). Counts stop at 255."""
    size = CHANNELS * SIDE * SIDE
    counts = np.zeros(size + SIDE, np.uint8)
    zoom = 1 / cell_px
    # Offset by a whole view, so that truncating is flooring for every event that matters.
    left, top = 1.5 * SIDE - x_px * zoom, 1.5 * SIDE - y_px * zoom
    for band, (first, last, step) in enumerate(BANDS):
        for age in range(first, min(last, count), step):
            i = end - 1 - age
            column, row = int(x[i] * zoom + left) - SIDE, int(y[i] * zoom + top) - SIDE
            # Events outside go to spare cells: a branch here would be mispredicted half the time.
            inside = (column >= 0) & (column < SIDE) & (row >= 0) & (row < SIDE)
            cell = (row * SIDE + column) * CHANNELS + 2 * band + polarity[i]
            at = np.uint32(cell if inside else size + age % SIDE)
            counts[at] += counts[at] < 255
    return counts[:size].reshape(1, SIDE, SIDE, CHANNELS)
