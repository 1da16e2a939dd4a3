"""Kanno and Isogawa's event frames (their section 3.1) and blink rule (section 3.2)."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.events import Events
from evpupil.gaze.settings import BlinkBox, FrameSettings
from evpupil.gaze.voxels import fill_grids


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
    shape = frame_shape(events.width, events.height, settings)
    images, in_box = np.empty((grids * bins, *shape), np.float32), np.empty(grids, np.int64)
    left, right = (math.ceil(edge * events.width) for edge in (box.left, box.right))
    top, bottom = (math.ceil(edge * events.height) for edge in (box.top, box.bottom))
    box_px = left, right, top, bottom
    fill_grids(*events.columns, count, bins, settings.cell_px, box_px, images, in_box)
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
