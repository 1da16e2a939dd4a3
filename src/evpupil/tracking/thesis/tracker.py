"""The thesis's two-state tracker: detect on a long slice, then update on short ones until an
update fits badly (Liu 2025, section 3.5)."""

import math
import time

import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.metrics import Scores, ratio
from evpupil.tracking.models import Model
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import ThesisSettings
from evpupil.tracking.thesis.updater import update
from evpupil.tracks import ROW, lost_rows

_NOTHING = (*[math.nan] * len(Ellipse._fields), 0.0)


class ThesisTracker:
    """Follows the pupil through packets of events; how the stream is cut changes nothing.

    Slices are counted in events and never overlap, and a row has the time of its slice's last
    event. A detection gives a `detected` or a `lost` row. An accepted update gives a `tracked` row;
    a rejected one gives none, and the next slice goes to the detector. Confidence is the fit score.
    """

    def __init__(
        self,
        width: int,
        height: int,
        model: Model,
        settings: ThesisSettings | None = None,
    ) -> None:
        self._detector = ThesisDetector(model, settings)
        self._settings = (settings or ThesisSettings()).tracker
        self._spent = {"detect": (0, 0.0), "update": (0, 0.0)}  # Slices, and their seconds.
        self._waiting = Events([], [], [], [], width, height)
        self._template: Ellipse | None = None
        self._latest_us = np.iinfo(np.int64).min
        # Load the kernel now, so that the first update is as quick as the others.
        update(Ellipse(0.0, 0.0, 1.0, 1.0, 0.0), self._waiting.x, self._waiting.y, self._settings)

    def feed(self, packet: Events) -> NDArray[np.void]:
        """The rows of the slices that this packet completes."""
        events = Events.concatenate([self._waiting, packet])
        rows, start = [], 0
        while (stop := start + self._slice_events()) <= len(events):
            self._latest_us = int(events.t_us[stop - 1])
            if row := self._step(events, start, stop):
                rows.append(row)
            start = stop
        self._waiting = events[start:]
        return np.array(rows, ROW)

    def interrupt(self, until_us: int) -> NDArray[np.void]:
        """One `lost` row, just after the last event. The slice that was filling is dropped."""
        last_us = self._waiting.t_us[-1] if self._waiting else self._latest_us
        self._template, self._waiting = None, self._waiting[:0]
        return lost_rows([last_us + 1])

    def finish(self) -> NDArray[np.void]:
        """No rows: a slice that is not full is never used."""
        return np.empty(0, ROW)

    def costs(self) -> Scores:
        """As the thesis counts them: over slices, failed ones included."""
        (detections, _), (updates, _) = self._spent.values()
        times = {f"{kind}_ms": ratio(1e3 * s, count) for kind, (count, s) in self._spent.items()}
        return {"detections": ratio(100 * detections, detections + updates), **times}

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
        count, seconds = self._spent[kind]
        self._spent[kind] = count + 1, seconds + time.perf_counter() - began
        return row
