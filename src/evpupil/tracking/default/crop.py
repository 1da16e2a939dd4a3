"""The network's input: recent events, counted on a small grid that pans, zooms and turns.

Events are grouped by how many have arrived since, not by time, so a crop looks the same at any
speed. The newest show where the pupil is now. The oldest, summed, show what a lid has uncovered,
which is the only sign of a pupil that stays still through a blink.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled

SIDE = 64
"""A crop is this many cells wide and high."""
BANDS = ((0, 512, 1), (512, 2048, 1), (2048, 8192, 1), (8192, 57344, 6))
"""The ages in each pair of channels (OFF, ON), as ranges. The oldest band is thinned."""
SPAN = BANDS[-1][1]
CHANNELS = 2 * len(BANDS)
PUPILS_ACROSS = 3.6
"""A close crop is at least this many pupil diameters wide, which takes in the lids."""


class Roi(NamedTuple):
    """Where a crop is taken from, and how it is made to show an upright eye.

    Attributes:
        roll: Of the crop's rows on the sensor, in radians from +x towards +y.
        inverted: The sensor's polarities are swapped.
    """

    x_px: float
    y_px: float
    cell_px: float
    roll: float = 0.0
    inverted: bool = False

    @classmethod
    def whole(cls, width: int, height: int) -> Roi:
        """The one that holds the whole sensor."""
        return cls((width - 1) / 2, (height - 1) / 2, max(width, height) / SIDE)

    def moved(self, x_px: float, y_px: float, side_px: float) -> Roi:
        """With another centre and size. Cells smaller than a pixel would leave holes."""
        return Roi(x_px, y_px, max(side_px / SIDE, 1.0), self.roll, self.inverted)


class History(NamedTuple):
    """The last `length` events, oldest first, which end before position `end`.

    Positions below zero wrap around, so the columns may be a ring buffer.
    """

    x: NDArray[np.uint16]
    y: NDArray[np.uint16]
    polarity: NDArray[np.uint8]
    end: int
    length: int


@compiled(nogil=True, fastmath=True)
def count_events(
    x: NDArray,
    y: NDArray,
    polarity: NDArray,
    end: int,
    length: int,
    x_px: float,
    y_px: float,
    cell_px: float,
    roll: float,
    inverted: bool,
) -> NDArray[np.uint8]:
    """A `History` in an `Roi`, as (1, SIDE, SIDE, CHANNELS). Counts stop at 255."""
    size = CHANNELS * SIDE * SIDE
    counts = np.zeros(size + SIDE, np.uint8)
    cos, sin = math.cos(roll) / cell_px, math.sin(roll) / cell_px
    # Offset by a whole crop, so that truncating is flooring for every event that matters.
    left, top = 1.5 * SIDE - cos * x_px - sin * y_px, 1.5 * SIDE - cos * y_px + sin * x_px
    for band, (first, last, step) in enumerate(BANDS):
        for age in range(first, min(last, length), step):
            i = end - 1 - age
            column = int(cos * x[i] + sin * y[i] + left) - SIDE
            row = int(cos * y[i] - sin * x[i] + top) - SIDE
            # Events outside go to spare cells: a branch here would be mispredicted half the time.
            inside = (column >= 0) & (column < SIDE) & (row >= 0) & (row < SIDE)
            cell = (row * SIDE + column) * CHANNELS + 2 * band + (polarity[i] ^ inverted)
            at = np.uint32(cell if inside else size + age % SIDE)
            counts[at] += counts[at] < 255
    return counts[:size].reshape(1, SIDE, SIDE, CHANNELS)
