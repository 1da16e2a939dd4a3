"""The moments of a recording that are most worth labelling, and pictures of them."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io.via import picture_name
from evpupil.samples.sequences import denoised_stream, shared_windows
from evpupil.tracking.api import ModelPath, Tracker
from evpupil.tracks import rows_at

_RATE_HZ = 100
_STEP_EVENTS, _STEP_US = 2000, 40_000  # Between candidates, at least.
_PIXELS_PER_EVENT = 45  # The newest events, one for so many of the sensor's pixels, are coloured.
_CONTEXT = 10  # So many times more are grey behind them.
_LEAST_WIDTH_PX = 1000
_COLOURS_BGR = np.array([(255, 150, 50), (60, 190, 255)])


def choose_moments(packets: Iterable[Events], count: int, model: ModelPath = None) -> NDArray:
    """At most `count` rising times, each as unlike the others as can be in place and time.

    Moments weigh more where the tracker is uncertain, and where many events make a clear picture.
    """
    packets = iter(packets)
    first = next(packets)
    tracker = Tracker(first.width, first.height, model=model, rate_hz=_RATE_HZ)
    rows = []

    def tracked() -> Iterable[Events]:
        for packet in chain([first], packets):
            rows.append(tracker.feed(packet))
            yield packet

    marks, seen = [], 0
    for packet in denoised_stream(tracked()):
        marks.append(packet.t_us[(-seen - 1) % _STEP_EVENTS :: _STEP_EVENTS].copy())
        seen += len(packet)
    if len(t_us := np.concatenate(marks)) < 2:
        return t_us
    rate = 1 / (np.diff(t_us) + 1)
    track = pd.DataFrame(np.concatenate(rows))
    state = rows_at(track, t_us := t_us[1:])
    place = rows_at(track.ffill(), t_us)[["x_px", "y_px"]]
    where = place.assign(t_us=t_us - t_us[0]).astype(float)
    features = ((where - where.mean()) / (where.std() + 1)).fillna(0).to_numpy()
    # A blink makes most events of all, but a few of them are enough.
    weight = (2 - state["confidence"].fillna(0)) * np.where(state["state"] == "blink", 0.4, 1)
    weight = weight.to_numpy() * np.minimum(rate / np.median(rate), 1) ** 0.5

    chosen, distance = list[int](), np.full(len(t_us), 10.0)
    while len(chosen) < count and (weight * distance).max() > 0:
        chosen.append(best := int((weight * distance).argmax()))
        distance = np.minimum(distance, np.linalg.norm(features - features[best], axis=1))
        distance[np.abs(t_us - t_us[best]) < _STEP_US] = 0
    return np.sort(t_us[chosen])


def write_pictures(folder: Path, name: str, packets: Iterable[Events], t_us: NDArray) -> None:
    """A PNG for each time, whose name says all that `evpupil.io.via` needs."""
    packets = denoised_stream(packets)
    first = next(packets)
    count = _CONTEXT * first.width * first.height // _PIXELS_PER_EVENT
    zoom = -(-_LEAST_WIDTH_PX // first.width)
    for events, rows in shared_windows(chain([first], packets), [{"t_us": t} for t in t_us], count):
        for row in rows:
            image = _draw(events.window(row["t_us"], count), count // _CONTEXT)
            image = image.repeat(zoom, axis=0).repeat(zoom, axis=1)
            with atomic_path(folder / picture_name(name, row["t_us"], zoom)) as path:
                path.write_bytes(cv2.imencode(".png", image)[1].tobytes())


def _draw(events: Events, coloured: int) -> NDArray[np.uint8]:
    """Older events in grey, under the newest in their polarity's colour, fading with age."""
    counts = np.zeros((events.height, events.width))
    np.add.at(counts, (events.y, events.x), 1)
    image = np.dstack([(15 + 28 * np.sqrt(counts)).clip(max=85)] * 3)
    newest = events[-coloured:]
    strength = np.linspace(0.45, 1, len(newest))[:, None]
    image[newest.y, newest.x] = strength * _COLOURS_BGR[newest.polarity]
    return image.astype(np.uint8)
