"""The offline tracker: the filter run forwards and backwards in time, and the two passes joined.

Played backwards with their polarities swapped, events show an eye as plausible as the real one. The
passes rest on different events and lag in opposite directions, so their mean is better than either.
A recording is taken in blocks, so memory does not grow with its length.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter, minimum_filter1d, uniform_filter1d

from evpupil.events import Events
from evpupil.metrics import Scores
from evpupil.tracking.default.denoise import Denoiser
from evpupil.tracking.default.fusion import KEEP
from evpupil.tracking.default.state import OFFSET
from evpupil.tracking.default.supervisor import BLINK_SHARE
from evpupil.tracking.default.tracker import Filter, Inference, dropout_rows, ticks, to_rows
from evpupil.tracking.methods import Setup
from evpupil.tracks import BLINK, DETECTED, LOST, ROW, TRACKED

BLOCK_MS = 10_000
LOOK_AHEAD_MS = 1500
"""The backward pass over a block starts this long after its end."""

_MARGIN_MS = 200  # Neighbouring blocks overlap by this much, and one fades into the other.
_HANDOVER_MS = 41  # A pass gains and loses its weight over this long.
_SMOOTHING_MS = _SHORTEST_BLINK_MS = 5
_MOVING = 0.002  # Diameters a millisecond, at which smoothing would begin to blunt a saccade.


class OfflineTracker:
    """Gives the causal tracker's ticks, a block at a time."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._denoiser = setup, Denoiser(setup.width, setup.height)
        self._start_us = 0
        self._stretch: _Stretch | None = None
        self._started = False

    def feed(self, packet: Events) -> NDArray[np.void]:
        parts = [np.empty(0, ROW)]
        if len(packet) and not self._started:
            self._start_us, self._started = int(packet.t_us[0]), True
        while len(packet):
            self._stretch = stretch = self._stretch or _Stretch(self._setup, int(packet.t_us[0]))
            # A block ends with the first event past its look-ahead, wherever the packets end.
            count = int(np.searchsorted(packet.t_us, stretch.full_us)) + 1
            stretch.add(packet[:count], self._denoiser.keep(packet[:count]))
            packet = packet[count:]
            while stretch.latest_us >= stretch.full_us:
                parts.append(self._rows(stretch, last=False))
        return np.concatenate(parts)

    def interrupt(self, until_us: int) -> NDArray[np.void]:
        assert self._stretch
        lost = dropout_rows(self._setup, self._start_us, self._stretch.latest_us, until_us)
        return np.concatenate([self.finish(), lost])

    def finish(self) -> NDArray[np.void]:
        stretch, self._stretch = self._stretch, None
        return self._rows(stretch, last=True) if stretch else np.empty(0, ROW)

    def costs(self) -> Scores:
        return {}

    def _rows(self, stretch: _Stretch, last: bool) -> NDArray[np.void]:
        from_us, values = stretch.next_block()
        until_us = stretch.latest_us if last else from_us + 1000 * BLOCK_MS
        t_us = ticks(self._setup, self._start_us, from_us, until_us)
        before, rest_us = np.divmod(t_us - from_us, 1000)
        rows, step = (
            values[before],
            values[np.minimum(before + 1, len(values) - 1)] - values[before],
        )
        rows[:, :6] += np.nan_to_num(step[:, :6]) * rest_us[:, None] / 1000
        return to_rows(t_us, rows)


class _Stretch:
    """Events without a dropout among them. Both passes tick every millisecond from the first."""

    def __init__(self, setup: Setup, start_us: int) -> None:
        self._setup, self._block_us = setup._replace(rate_hz=1000), start_us
        self._forward = Filter(self._setup, start_us)
        self._log = self._forward.log = []
        self._events: list[Events] = []
        self._values: list[NDArray] = []
        self._held_us = self.latest_us = start_us  # The time of the first of the values.
        self._overlap = np.empty((0, 7))

    @property
    def full_us(self) -> int:
        return self._block_us + 1000 * (BLOCK_MS + LOOK_AHEAD_MS)

    def add(self, packet: Events, keep: NDArray[np.bool_]) -> None:
        self._values.append(self._forward.run(packet, keep)[1])
        self._events.append(packet[keep])
        self.latest_us = int(packet.t_us[-1])

    def next_block(self) -> tuple[int, NDArray]:
        """When it starts, and the joined values from then to the latest event."""
        events, forward = Events.concatenate(self._events), np.vstack(self._values)
        from_us, t_us = self._block_us, self._held_us + 1000 * np.arange(len(forward))
        if not len(forward):
            return from_us, forward
        backward, log = _backwards(self._setup, events, t_us, self._forward)
        values = join(t_us, forward, backward, sorted(self._log + log, key=lambda step: step.t_us))
        values = values[t_us >= from_us]
        fade = np.linspace(1, 0, _MARGIN_MS)[: len(self._overlap), None]
        values[: len(fade), :6] += fade * np.nan_to_num(self._overlap - values[: len(fade)])[:, :6]

        self._overlap = values[BLOCK_MS : BLOCK_MS + _MARGIN_MS].copy()
        self._block_us += 1000 * BLOCK_MS
        self._held_us = self._block_us - 1000 * _MARGIN_MS
        self._events = [events[events.t_us >= self._held_us]]
        self._values = [forward[t_us >= self._held_us]]
        self._log[:] = [step for step in self._log if step.t_us >= self._held_us - 10**6]
        return from_us, values


def _backwards(
    setup: Setup, events: Events, t_us: NDArray, forward: Filter
) -> tuple[NDArray, list[Inference]]:
    """The filter's values at these ticks, and its inferences, from the events after each."""
    mirrored = events[::-1]
    mirrored.t_us, mirrored.polarity = -mirrored.t_us, 1 - mirrored.polarity
    backward = Filter(setup, -int(t_us[-1]), replace(forward.supervisor.mounting, due_us=np.inf))
    # The same sensor, but events that trailed the edge now lead it.
    backward.states["mean"][0, OFFSET:] = forward.states["mean"][0, OFFSET:] * (1, -1, 1)
    log = backward.log = []
    # One more event, which is not used, lets the filter give its last ticks.
    end = Events([1 - t_us[0]], [0], [0], [0], events.width, events.height)
    values = np.vstack(
        [
            backward.run(mirrored, np.ones(len(mirrored), bool))[1],
            backward.run(end, np.zeros(1, bool))[1],
        ]
    )
    return values[::-1], [step._replace(t_us=-step.t_us) for step in log]


def join(t_us: NDArray, forward: NDArray, backward: NDArray, log: list[Inference]) -> NDArray:
    """Two passes' values as one, each weighted by its precision."""
    passes = np.array([forward, backward])
    known = passes[:, :, 6] <= TRACKED
    precision = np.where(known, passes[:, :, 5], np.inf) ** -2
    # A weight is eased out before its pass ends, so that the mean does not step there.
    eased = minimum_filter1d(precision, _HANDOVER_MS, axis=1)
    weights = uniform_filter1d(eased, _HANDOVER_MS, axis=1).clip(0) * known + 1e-6 * precision
    values = np.full_like(forward, np.nan)
    if (seen := known.any(axis=0)).any():
        weights = weights[:, seen] / weights[:, seen].sum(axis=0)
        mean = np.einsum("pn,pnc->nc", weights, np.nan_to_num(passes[:, seen, :6]))
        filled = np.column_stack([np.interp(t_us, t_us[seen], column) for column in mean.T])
        values[:, :6] = _smoothed(filled)

    eye = (passes[:, :, 6] != LOST).any(axis=0)
    shut = (passes[:, :, 6] == BLINK).any(axis=0) & ~seen
    # Between two inferences the lid moves steadily, where each pass only holds the earlier one.
    if measured := [step for step in log if step.verdict.action != KEEP]:
        shares = [step.measurement.shut / step.measurement.eye for step in measured]
        between = np.interp(t_us, [step.t_us for step in measured], shares) > BLINK_SHARE
        shut |= between & (passes[:, :, 6] == BLINK).any(axis=0)
    shut = median_filter(shut, _SHORTEST_BLINK_MS * 2 + 1, mode="nearest")
    modes = np.where((passes[:, :, 6] == DETECTED).any(axis=0), DETECTED, TRACKED)
    values[:, 6] = np.where(shut, BLINK, np.where(eye & np.isfinite(values[:, 0]), modes, LOST))
    values[values[:, 6] > TRACKED, :6] = np.nan
    return values


def _smoothed(values: NDArray) -> NDArray:
    """Without phase, and only as far as the eye is still."""
    smooth = gaussian_filter1d(values, _SMOOTHING_MS, axis=0, mode="nearest")
    speed = np.hypot(*np.diff(smooth[:, :2], axis=0, prepend=smooth[:1, :2]).T)
    moving = (speed / np.exp(smooth[:, 2]) / _MOVING) ** 2
    return smooth + (values - smooth) * (moving / (1 + moving))[:, None]
