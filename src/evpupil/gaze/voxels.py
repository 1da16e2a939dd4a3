"""The compiled loops that make voxel grids.

Only adding an event to its cell has to be done one event at a time. So all else is in loops of
32-bit arithmetic, which run on eight events at once. And the addition is a single one: a 64-bit
integer sums polarity in its upper half, and the later bin's part, in fixed point, in its lower.
"""

import math

import numpy as np
from numpy import float32, int32, uint16
from numpy.typing import NDArray

from evpupil.compiled import compiled

_compiled = compiled(nogil=True, fastmath=True, error_model="numpy")


@_compiled
def fill_grids(
    t_us: NDArray,
    x: NDArray,
    y: NDArray,
    polarity: NDArray,
    count: int,
    bins: int,
    cell_px: int,
    box: tuple[int, int, int, int],
    images: NDArray,
    in_box: NDArray,
) -> None:
    """Write `bins` of the `images` and one of `in_box` for each `count` events.

    Args:
        box: Left, right, top and bottom, in pixels. The right and bottom lie just outside.
    """
    cells, columns = images.shape[1] * images.shape[2], images.shape[2]
    one = 2 ** (30 - int(math.log2(count)))  # A cell holds all of a grid's events, if it must.
    places, shares = np.empty(count, np.uint32), np.empty(count, np.int32)
    sums, frames = np.zeros((bins - 1) * cells, np.int64), images.reshape(len(images), cells)
    for grid in range(len(in_box)):
        own = slice(grid * count, (grid + 1) * count)
        in_box[grid] = _locate(x[own], y[own], cell_px, columns, box, places)
        _share(t_us[own], polarity[own], bins, cells, one, places, shares)
        _add(places, polarity[own], shares, sums)
        frames[grid * bins] = 0
        for pair in range(bins - 1):
            halves = sums[pair * cells :].view(np.int32)
            _pour(halves, one, frames[grid * bins + pair], frames[grid * bins + pair + 1])


@_compiled
def _locate(x: NDArray, y: NDArray, cell_px: int, columns: int, box: tuple, places: NDArray) -> int:
    """Write each event's cell, and count those in the box."""
    zoom, half, inside = float32(1 / cell_px), float32(0.5), int32(0)
    left, right, top, bottom = uint16(box[0]), uint16(box[1]), uint16(box[2]), uint16(box[3])
    for i in range(len(x)):
        row, column = int32((float32(y[i]) + half) * zoom), int32((float32(x[i]) + half) * zoom)
        places[i] = row * int32(columns) + column
        inside = int32(inside + ((left <= x[i]) & (x[i] < right) & (top <= y[i]) & (y[i] < bottom)))
    return int(inside)


@_compiled
def _share(
    t_us: NDArray,
    polarity: NDArray,
    bins: int,
    cells: int,
    one: int,
    places: NDArray,
    shares: NDArray,
) -> None:
    """Move each event's place on to its pair of bins, and write what it gives the later one."""
    start_us, span_us = t_us[0], max(t_us[-1] - t_us[0], 1)
    coarse = max(int(math.log2(span_us)) - 29, 0)  # So that any span fits in 32 bits.
    scale = float32((bins - 1) / (span_us >> coarse))
    for i in range(len(t_us)):
        phase = float32(int32(np.uint64(t_us[i] - start_us) >> np.uint64(coarse))) * scale
        phase = min(max(phase, float32(0)), float32(bins - 1))
        if bins > 2:
            pair = min(np.floor(phase), float32(bins - 2))
            phase -= pair
            places[i] += int32(pair) * int32(cells)
        shares[i] = int32((float32(polarity[i]) - float32(0.5)) * float32(2 * one) * phase)


@_compiled
def _add(places: NDArray, polarity: NDArray, shares: NDArray, sums: NDArray) -> None:
    """From both ends at once, so that additions to a busy cell seldom wait for each other."""
    first, last = np.uint64(0), np.uint64(len(places) - 1)
    while first < last:
        early, late = places[first], places[last]
        gains = _packed(polarity[first], shares[first]), _packed(polarity[last], shares[last])
        sums[early] += gains[0]
        sums[late] += gains[1]
        first, last = first + np.uint64(1), last - np.uint64(1)
    if first == last:
        sums[places[first]] += _packed(polarity[first], shares[first])


@_compiled
def _packed(brighter: int, share: int) -> int:
    return ((2 * brighter - 1) << 32) + share


@_compiled
def _pour(halves: NDArray, one: int, earlier: NDArray, later: NDArray) -> None:
    """Empty the sums of a pair of bins into its two frames, of which the later is still unset."""
    unit = float32(1 / one)
    for cell in range(len(earlier)):
        low, high = halves[2 * cell], halves[2 * cell + 1]
        later[cell] = unit * float32(low)
        earlier[cell] += float32(int32(high + (low < 0))) - unit * float32(low)  # A minus borrows.
        halves[2 * cell] = halves[2 * cell + 1] = 0
