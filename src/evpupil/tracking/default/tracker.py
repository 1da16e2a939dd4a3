"""The causal tracker: the compiled filter, with the network run whenever that asks for it."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.events import Events
from evpupil.metrics import Scores
from evpupil.tracking.default import loop
from evpupil.tracking.default.crop import SPAN, History
from evpupil.tracking.default.denoise import Denoiser
from evpupil.tracking.default.detector import DefaultDetector, Measurement
from evpupil.tracking.default.fusion import conclude
from evpupil.tracking.default.mounting import Mounting
from evpupil.tracking.default.parameters import INITIAL, PARAMETERS, to_vector
from evpupil.tracking.default.state import STATE
from evpupil.tracking.default.supervisor import Supervisor, Verdict
from evpupil.tracking.methods import Setup
from evpupil.tracks import ROW, lost_rows, make_rows

TOLERANCE = 0.05
"""Confidence is a half when the expected error is this share of the diameter."""
LONGEST_LOST_US = 1_000_000
"""A longer dropout is one `lost` row."""

_ROWS_AT_ONCE = 2**14
_NOTHING = np.zeros(len(Measurement._fields))


class Inference(NamedTuple):
    """One run of the network, after the first `events` of a packet, and all that it changed."""

    events: int
    t_us: int
    measurement: Measurement
    verdict: Verdict
    reach_px: float
    near_share: float


class Filter:
    """One pass over events in order of time, giving the values of `fusion.write_row` at each tick.

    Attributes:
        log: If it is set to a list, each `Inference` is appended.
    """

    def __init__(self, setup: Setup, start_us: int, mounting: Mounting | None = None) -> None:
        assert setup.rate_hz
        self._detector, self._area = DefaultDetector(setup.model), setup.width * setup.height
        self.supervisor = Supervisor(setup.width, setup.height, mounting)
        self.log: list[Inference] | None = None
        self.states = np.zeros(1, STATE)
        state = self._state = self.states[0]
        parameters = to_vector(setup.model.metadata.get("filter", INITIAL))
        state["parameters"], state["period_us"] = parameters.view(PARAMETERS), 1e6 / setup.rate_hz
        state["start_us"] = start_us
        self._history = np.zeros(SPAN, "u2"), np.zeros(SPAN, "u2"), np.zeros(SPAN, "u1")
        self._rows = np.empty(_ROWS_AT_ONCE, np.int64), np.empty((_ROWS_AT_ONCE, loop.ROW_VALUES))
        self.skip_to(start_us)

    def run(self, packet: Events, keep: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
        """The times and values of the ticks before the last event."""
        parts, taken, written, columns = [], 0, 0, packet.columns
        while True:
            reason, taken, written = loop.advance(
                self.states, self._history, columns, keep, taken, self._rows, written
            )
            if reason == loop.INFER:
                self._infer(taken)
                continue
            parts.append((self._rows[0][:written].copy(), self._rows[1][:written].copy()))
            if reason == loop.PACKET_DONE:
                break
            written = 0
        if len(parts) == 1:
            return parts[0]
        return np.concatenate([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    def skip_to(self, t_us: int) -> None:
        """Start afresh at this time, with no rows for the ticks before it."""
        state = self._state
        row = math.ceil((t_us - int(state["start_us"])) / state["period_us"])
        state["row"], state["row_us"] = row, state["start_us"] + round(row * state["period_us"])
        state["now_us"], state["length"] = t_us, 0
        conclude(self.states, _NOTHING, *self.supervisor.restart())

    def _infer(self, taken: int) -> None:
        state, supervisor = self._state, self.supervisor
        roi = supervisor.roi(*state["mean"][:2].tolist())
        history = History(*self._history, int(state["end"]), int(state["length"]))
        measure = partial(self._detector.measure, history)
        found = measure(roi)
        supervisor.mounting.check(int(state["now_us"]), found, roi, measure)
        verdict = supervisor.judge(found, roi)
        conclude(self.states, np.array(found), *verdict)
        near = supervisor.side_px / 2, min(supervisor.side_px**2 / self._area, 1)
        state["reach_px"], state["near_share"] = near
        if self.log is not None:
            self.log.append(Inference(taken, int(state["now_us"]), found, verdict, *near))


class DefaultTracker:
    """A row at every tick of a clock that starts at the first event."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._denoiser = setup, Denoiser(setup.width, setup.height)
        self._filter: Filter | None = None
        self._start_us = self._latest_us = 0

    def feed(self, packet: Events) -> NDArray[np.void]:
        """The rows that are complete now. A row is, once an event later than it has arrived."""
        if not len(packet):
            return np.empty(0, ROW)
        if self._filter is None:
            self._start_us = int(packet.t_us[0])
            self._filter = Filter(self._setup, self._start_us)
        self._latest_us = packet.t_us[-1]
        return to_rows(*self._filter.run(packet, self._denoiser.keep(packet)))

    def interrupt(self, until_us: int) -> NDArray[np.void]:
        assert self._filter
        self._filter.skip_to(until_us)
        return dropout_rows(self._setup, self._start_us, int(self._latest_us), until_us)

    def finish(self) -> NDArray[np.void]:
        return np.empty(0, ROW)

    def costs(self) -> Scores:
        return {}


def ticks(setup: Setup, start_us: int, from_us: int, until_us: int) -> NDArray[np.int64]:
    """The times of the rows from one time up to another, for a clock that began at `start_us`."""
    assert setup.rate_hz
    period_us = 1e6 / setup.rate_hz
    first, stop = (int((t_us - start_us) / period_us) for t_us in (from_us, until_us))
    t_us = start_us + np.rint(np.arange(first, stop + 2) * period_us).astype(np.int64)
    return t_us[(t_us >= from_us) & (t_us < until_us)]


def dropout_rows(setup: Setup, start_us: int, from_us: int, until_us: int) -> NDArray[np.void]:
    """The `lost` rows that stand for missing data."""
    t_us = ticks(setup, start_us, from_us, min(until_us, from_us + LONGEST_LOST_US))
    return lost_rows(t_us[:1] if until_us - from_us > LONGEST_LOST_US else t_us)


def to_rows(t_us: NDArray, values: NDArray) -> NDArray[np.void]:
    """A track's rows from the filter's values."""
    return make_rows(t_us, _ellipses(values), values[:, 6].astype(int))


@compiled(nogil=True)
def _ellipses(values: NDArray) -> NDArray:
    ellipses = np.empty((len(values), 6))
    for i in range(len(values)):
        x, y, size, cos, sin, error_px = values[i, :6]
        stretch, angle = math.hypot(cos, sin), math.degrees(math.atan2(sin, cos)) / 2
        confidence = 1 / (1 + (error_px / (TOLERANCE * math.exp(size))) ** 2)
        major, minor = math.exp(size + stretch), math.exp(size - stretch)
        row = x, y, major, minor, angle % 180 % 180, 0.0 if math.isnan(x) else confidence
        for column in range(6):
            ellipses[i, column] = row[column]
    return ellipses
