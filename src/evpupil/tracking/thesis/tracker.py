"""The thesis's two-state tracker: detect on a long slice, then update on short ones until an
update fits badly (Liu 2025, section 3.5)."""

import math
import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events, check_sensor
from evpupil.tracking.models import Model
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import ThesisSettings
from evpupil.tracking.thesis.updater import update
from evpupil.tracks import ROW

_NOTHING = (*[math.nan] * len(Ellipse._fields), 0.0)


class SliceTiming(NamedTuple):
    """What one slice of events was used for, and the computing time that it took."""

    t_us: int
    kind: str  # "detect" or "update".
    seconds: float


class ThesisTracker:
    """Follows the pupil through packets of events; how the stream is cut changes nothing.

    Slices are counted in events and never overlap, and a row has the time of its slice's last
    event. A detection gives a `detected` or a `lost` row. An accepted update gives a `tracked` row;
    a rejected one gives none, and the next slice goes to the detector. Confidence is the fit score.

    Args:
        timings: A list to which each slice's `SliceTiming` is appended.
    """

    def __init__(
        self,
        width: int,
        height: int,
        model: Model,
        settings: ThesisSettings | None = None,
        timings: list[SliceTiming] | None = None,
    ) -> None:
        check_sensor(width, height)
        self._detector = ThesisDetector(model, settings)
        self._settings = (settings or ThesisSettings()).tracker
        self._timings = timings
        self._waiting = Events([], [], [], [], width, height)
        self._template: Ellipse | None = None
        self._latest_us = np.iinfo(np.int64).min
        # Load the kernel now, so that the first update is as quick as the others.
        update(Ellipse(0.0, 0.0, 1.0, 1.0, 0.0), self._waiting.x, self._waiting.y, self._settings)

    def feed(self, packet: Events) -> NDArray[np.void]:
        """The rows of the slices that this packet completes."""
        if (packet.width, packet.height) != (self._waiting.width, self._waiting.height):
            raise InputError(
                f"the packet is from a {packet.width}x{packet.height} sensor, "
                f"but the tracker was made for {self._waiting.width}x{self._waiting.height}"
            )
        events = Events.concatenate([self._waiting, packet])
        t_us = np.maximum.accumulate(events.t_us)  # A late event counts as arriving now.
        rows, start = [], 0
        while (stop := start + self._slice_events()) <= len(events):
            self._latest_us = max(self._latest_us, int(t_us[stop - 1]))
            if row := self._step(events, start, stop):
                rows.append(row)
            start = stop
        self._waiting = events[start:]
        return np.array(rows, ROW)

    def _slice_events(self) -> int:
        return self._settings.update_events if self._template else self._detector.sits.window_events

    def _step(self, events: Events, start: int, stop: int) -> tuple | None:
        began = time.perf_counter()
        row: tuple | None = None
        if self._template:
            kind, x, y = "update", events.x[start:stop], events.y[start:stop]
            ellipse, score = update(self._template, x, y, self._settings)
            self._template = None
            if score >= self._settings.min_score:
                self._template, row = ellipse, (self._latest_us, *ellipse, score, "tracked")
        else:
            kind, row = "detect", (self._latest_us, *_NOTHING, "lost")
            if found := self._detector.detect_scored(events[start:stop]):
                self._template, row = found[0], (self._latest_us, *found[0], found[1], "detected")
        if self._timings is not None:
            seconds = time.perf_counter() - began
            self._timings.append(SliceTiming(self._latest_us, kind, seconds))
        return row
