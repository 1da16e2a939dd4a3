"""Kanno and Isogawa's event frames (their section 3.1) and blink rule (section 3.2)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from evpupil.events import Events
from evpupil.gaze.settings import BlinkBox, FrameSettings


class EventFrames(NamedTuple):
    """Frames in order. Those of one voxel grid share its time and its blink verdict.

    Attributes:
        images: Summed polarity, as float32 (n, rows, columns).
        t_us: The time of the grid's last event, which is when its frames can first exist.
        box_events: How many of the grid's events lie inside the blink box.
        blink: Whether that is over the threshold.
    """

    images: NDArray[np.float32]
    t_us: NDArray[np.int64]
    box_events: NDArray[np.int64]
    blink: NDArray[np.bool_]


def frame_shape(width: int, height: int, settings: FrameSettings) -> tuple[int, int]:
    """The rows and columns of a sensor's frames."""
    return math.ceil(height / settings.cell_px), math.ceil(width / settings.cell_px)


def event_frames(events: Events, settings: FrameSettings, box: BlinkBox) -> EventFrames:
    """The frames of every whole grid in `events`.

    A grid holds a fixed number of events. Their times are scaled to span its bins, each shares its
    polarity (+1 or -1) linearly between the two nearest, and each bin is one frame. Unlike in the
    paper, neighbouring pixels are summed into cells, which is what lets a CPU train on them.
    """
    count, bins = settings.events, settings.bins
    grids = len(events) // count
    images = np.zeros((grids * bins, *frame_shape(events.width, events.height, settings)), "f4")
    in_box = np.empty(grids, np.int64)
    x_cells, x_inside = _axis(events.width, settings.cell_px, box.left, box.right)
    y_cells, y_inside = _axis(events.height, settings.cell_px, box.top, box.bottom)
    _fill(*events.columns, count, bins, x_cells, y_cells, x_inside, y_inside, images, in_box)
    in_box = np.repeat(in_box, bins)
    t_us = np.repeat(events.t_us[count - 1 :: count], bins)
    return EventFrames(images, t_us, in_box, in_box > box.threshold * count)


def stream_frames(
    packets: Iterable[Events], settings: FrameSettings, box: BlinkBox
) -> Iterator[EventFrames]:
    """The same frames from a stream, however it is cut into packets."""
    waiting: list[Events] = []
    for packet in packets:
        events = Events.concatenate([*waiting, packet])
        yield event_frames(events, settings, box)
        waiting = [events[len(events) - len(events) % settings.events :]]


def _axis(pixels: int, cell_px: int, start: float, stop: float) -> tuple[NDArray, NDArray]:
    """For each pixel along an axis, its cell and whether it lies within the box."""
    index = np.arange(pixels, dtype=np.uint16)
    inside = (start * pixels <= index) & (index < stop * pixels)
    return index // cell_px, inside.view(np.uint8)


@numba.njit(cache=True, nogil=True)
def _fill(
    t_us: NDArray,
    x: NDArray,
    y: NDArray,
    polarity: NDArray,
    count: int,
    bins: int,
    x_cells: NDArray,
    y_cells: NDArray,
    x_inside: NDArray,
    y_inside: NDArray,
    images: NDArray,
    in_box: NDArray,
) -> None:
    # Unsigned indices spare Numba its check for negative ones.
    for grid in range(len(in_box)):
        first = grid * count
        start_us = t_us[first]
        scale = (bins - 1) / max(t_us[first + count - 1] - start_us, 1)
        inside = 0
        for i in range(np.uint64(first), np.uint64(first + count)):
            phase = min(max((t_us[i] - start_us) * scale, 0.0), bins - 1.0)
            before = min(int(phase), bins - 2)
            sign = 2.0 * polarity[i] - 1.0
            later = sign * (phase - before)
            frame, row, column = grid * bins + before, y_cells[y[i]], x_cells[x[i]]
            images[np.uint64(frame), row, column] += np.float32(sign - later)
            images[np.uint64(frame + 1), row, column] += np.float32(later)
            inside += x_inside[x[i]] & y_inside[y[i]]
        in_box[grid] = inside
