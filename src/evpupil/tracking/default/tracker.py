"""Joins the network's sightings with the compiled loop's estimate, and decides the state."""

import math

import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.tracking.default import loop
from evpupil.tracking.default.detector import DefaultDetector, Sighting
from evpupil.tracking.default.estimate import Estimate, Interval
from evpupil.tracking.default.hot_pixels import HotPixels
from evpupil.tracking.default.view import SPAN, Memory, View
from evpupil.tracking.methods import Setup
from evpupil.tracks import BLINK, DETECTED, LOST, ROW, lost_rows, make_rows

_ROWS_AT_ONCE = 2**14

# The network is asked again when events times microseconds since its last answer reach these.
# So its cost grows only as the square root of the event rate.
PATIENCE = 4e7
ALERT_PATIENCE = 5e6
"""While a lid is on the pupil, to time a blink well, and while the confidence is under a half."""
SEARCH_PATIENCE = 1e6
"""At first when there is no pupil; it grows with each fruitless search, up to `PATIENCE`."""

UNSURE = 0.08
"""An expected error above this share of the diameter is a reason to search elsewhere too."""
WARY_SEARCHES = 5
"""After something that is surely no eye, it takes this many searches to believe in one again."""
BLINK_ODDS = 3
"""A blink takes these odds of a shut eye, as a doubtful position is of more use than none."""
LEAST_PUPIL_PX = 15
"""A smaller pupil's events pull no harder than this one's, or the outline would shake."""


class DefaultTracker:
    """A row at every tick of a clock that starts at the first event."""

    def __init__(self, setup: Setup) -> None:
        width, height, model, rate_hz, _ = setup
        assert rate_hz
        self._detector, self._whole = DefaultDetector(model), View.whole(width, height)
        self._memory = (
            np.zeros(SPAN, np.uint16),
            np.zeros(SPAN, np.uint16),
            np.zeros(SPAN, np.uint8),
        )
        self._states = np.zeros(1, loop.STATE)
        self._state = self._states[0]
        self._state["period_us"] = 1e6 / rate_hz
        self._rows = (
            np.empty(_ROWS_AT_ONCE, np.int64),
            np.empty((_ROWS_AT_ONCE, 6)),
            np.empty(_ROWS_AT_ONCE, np.int64),
        )
        self._hot_pixels: HotPixels | None = None
        self._estimate: Estimate | None = None
        self._sensor_area, self._count_at_look, self._wary = width * height, 0, 0

    def feed(self, packet: Events) -> NDArray[np.void]:
        """The rows that are complete now. A row is, once an event later than it has arrived."""
        if not len(packet):
            return np.empty(0, ROW)
        if self._hot_pixels is None:
            start_us = packet.t_us[0]
            self._hot_pixels = HotPixels(packet.width, packet.height, start_us)
            for field in ("start_us", "row_us", "now_us"):
                self._state[field] = start_us
            self._restart()
        keep, columns = self._hot_pixels.keep(packet), packet.columns
        parts, taken, written = [], 0, 0
        while True:
            reason, taken, written = loop.follow(
                self._states, self._memory, columns, keep, taken, self._rows, written
            )
            if reason == loop.LOOK:
                self._look()
            else:
                parts.append(make_rows(*(column[:written] for column in self._rows)))
                written = 0
                if reason == loop.PACKET_DONE:
                    return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def interrupt(self, until_us: int) -> NDArray[np.void]:
        state = self._state
        start_us, period_us = int(state["start_us"]), float(state["period_us"])
        first, stop = int(state["row"]), math.ceil((until_us - start_us) / period_us)
        brief = until_us - state["now_us"] <= 1_000_000
        ticks = np.arange(first, stop if brief else min(stop, first + 1))
        state["row"], state["row_us"] = stop, start_us + round(stop * period_us)
        state["now_us"] = until_us
        self._restart()
        return lost_rows(start_us + np.rint(ticks * period_us).astype(np.int64))

    def finish(self) -> NDArray[np.void]:
        return np.empty(0, ROW)

    def costs(self) -> dict:
        return {}

    def _restart(self) -> None:
        self._state["count"], self._estimate, self._wary = 0, None, 0
        self._announce(LOST, SEARCH_PATIENCE)

    def _look(self) -> None:
        state, estimate = self._state, self._estimate
        mode = int(state["mode"])
        memory = Memory(*self._memory, int(state["end"]), int(state["count"]))
        if estimate is None:
            return self._start(self._detector.search(memory, self._whole))

        pupil = estimate.ellipse
        followed = list(pupil[:2]) if mode == BLINK else state["pupil"][:2].tolist()
        sighting = self._detector.look(
            memory, View.around(followed[0], followed[1], pupil.major_px)
        )
        if sighting.other > 0.5 or (sighting.doubt > UNSURE and sighting.shut < 0.5):
            elsewhere = self._detector.search(memory, self._whole)
            if elsewhere.other > 0.9 or (sighting.other > 0.5 and elsewhere.eye):
                return self._start(elsewhere)
            if elsewhere.found and elsewhere.error_px < sighting.error_px / 2:
                sighting = elsewhere
        if not sighting.eye:  # Only noise: nothing has moved.
            return self._announce(mode, PATIENCE)
        estimate.absorb(sighting, self._interval(followed, pupil))
        return self._announce_eye(sighting, estimate)

    def _interval(self, followed: list[float], pupil: Ellipse) -> Interval:
        state, news = self._state, float(self._state["news"])
        ring_area = (loop.RING[1] - loop.RING[0]) * math.pi / 4 * pupil.major_px * pupil.minor_px
        by_chance = (int(state["count"]) - self._count_at_look) * ring_area / self._sensor_area
        fresh = news if state["mode"] == BLINK else int(state["on_ring"]) - 1.5 * by_chance
        return Interval(int(state["now_us"] - state["looked_us"]) / 1e6, news, fresh, followed)

    def _start(self, sighting: Sighting) -> None:
        """Begin from a search of the whole sensor, forgetting any earlier pupil."""
        state = self._state
        self._wary = WARY_SEARCHES if sighting.other > 0.95 else max(self._wary - 1, 0)
        if sighting.found and sighting.other < 0.05 and not self._wary:
            self._estimate = Estimate(sighting)
            state["swell"], state["pace"], state["purity"], state["activity"] = 0, 0, 0.7, 0
            self._announce_eye(sighting, self._estimate)
        else:
            patience = SEARCH_PATIENCE if self._estimate else 1.3 * state["patience"]
            self._estimate = None
            shut = sighting.shut > 0.9 and not self._wary
            self._announce(BLINK if shut else LOST, min(patience, PATIENCE))

    def _announce_eye(self, sighting: Sighting, estimate: Estimate) -> None:
        unsure = sighting.open > sighting.shut and estimate.confidence < 0.5
        patience = ALERT_PATIENCE if unsure or 0.1 < sighting.visible < 0.9 else PATIENCE
        self._announce(BLINK if sighting.shut > BLINK_ODDS * sighting.open else DETECTED, patience)

    def _announce(self, mode: int, patience: float) -> None:
        """Tell the loop what to follow and write from now on, and when to stop next."""
        state, estimate = self._state, self._estimate
        state["mode"], state["patience"] = mode, patience
        state["news"], state["on_ring"], state["looked_us"] = 0, 0, state["now_us"]
        self._count_at_look = int(state["count"])
        if estimate is None or mode == BLINK:
            state["pupil"] = (*[math.nan] * 5, 0)
            return
        pupil = estimate.ellipse
        state["pupil"] = (*pupil, estimate.confidence)
        state["gain"] = loop.EDGE_GAIN_PX / max(pupil.major_px, LEAST_PUPIL_PX)
        angle = math.radians(pupil.angle_deg)
        cos, sin = math.cos(angle), math.sin(angle)
        along, across = 4 / pupil.major_px**2, 4 / pupil.minor_px**2
        state["form"] = (
            along * cos**2 + across * sin**2,
            (along - across) * cos * sin,
            along * sin**2 + across * cos**2,
        )
