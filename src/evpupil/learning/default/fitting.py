"""Fits the filter's parameters to labelled sequences, for a network that is already trained.

The tracker runs once over each sequence, and its inferences are kept. Replaying those costs only
the compiled filter, so tens of thousands of variants can be tried: an evolution strategy (Salimans
et al. 2017) climbs by the differences between opposite ones.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.events import Events
from evpupil.learning.default.settings import FilterSettings
from evpupil.learning.export import copy_with_facts
from evpupil.samples.clips import simulate_sequence
from evpupil.simulation.targets import Trace
from evpupil.tracking.default.crop import SPAN
from evpupil.tracking.default.denoise import denoised
from evpupil.tracking.default.fusion import conclude
from evpupil.tracking.default.loop import ROW_VALUES, advance
from evpupil.tracking.default.parameters import INITIAL, PARAMETERS, from_vector, to_vector
from evpupil.tracking.default.tracker import Filter, Inference
from evpupil.tracking.methods import Setup
from evpupil.tracking.models import Model

log = logging.getLogger(__name__)

PAIRS = 24
"""Of opposite variants in each step, each pair on a sequence of its own."""
_MOST_EVENTS = 400_000  # Of a sequence, so that the busiest do not take all the time.
_SPREAD, _RATE, _PULL = 0.3, 0.04, 0.004  # The last keeps parameters near where they began.


class Replay:
    """A sequence, with what the network said of it.

    Args:
        labels: `t_us` and an ellipse, of open eyes. The axes and the angle may be NaN.
    """

    def __init__(self, events: Events, labels: pd.DataFrame, model: Model) -> None:
        self._events = events = denoised(events)
        start_us = int(events.t_us[0])
        run = Filter(Setup(events.width, events.height, model, 1000, None), start_us)
        self._fresh = run.states.copy()
        steps = run.log = list[Inference]()
        t_us, values = run.run(events, np.ones(len(events), bool))
        self._ticks = len(t_us)
        self._measurements = np.array([step.measurement for step in steps])
        self._steps = np.array(
            [(s.events, *s.verdict[:2], s.reach_px, s.near_share) for s in steps]
        )

        rows = (labels["t_us"].to_numpy() - start_us) // 1000
        found = (rows >= 0) & (rows < len(t_us))
        found[found] = np.isfinite(values[rows[found], 0])
        self._rows, labels = rows[found], labels[found]
        major, minor, angle = labels[["major_px", "minor_px", "angle_deg"]].to_numpy(float).T
        stretch = np.log(major / minor) / 2 * np.exp(2j * np.radians(angle))
        shape = np.log(major * minor) / 2, stretch.real, stretch.imag
        self._truth = np.column_stack([labels["x_px"], labels["y_px"], *shape])

    def __len__(self) -> int:
        """The labels at which the tracker has a pupil."""
        return len(self._rows)

    def values(self, parameters: NDArray[np.float64]) -> NDArray[np.float64]:
        """What the filter would have given at each tick with these parameters."""
        states = self._fresh.copy()
        states["parameters"] = parameters.view(PARAMETERS)
        return _replay(states, self._events.columns, self._steps, self._measurements, self._ticks)

    def loss(self, parameters: NDArray[np.float64]) -> float:
        """Logarithms of mean errors, so that a tenth better counts alike on any rig."""
        return _loss(self.values(parameters)[self._rows], self._rows, self._truth)


def fit_filter(
    replays: Sequence[Replay], steps: int, start: dict[str, Any] | None = None, seed: int = 0
) -> dict[str, Any]:
    """The parameters, as a model's metadata holds them under `filter`."""
    rng, origin = np.random.default_rng(seed), to_vector(start or INITIAL)
    if not (usable := [replay for replay in replays if len(replay) >= 5]):
        return from_vector(origin)
    vector, momentum = origin.copy(), np.zeros_like(origin)
    for step in range(steps):
        directions = rng.standard_normal((PAIRS, len(vector)))
        gains = np.zeros(PAIRS)
        for i, shift in enumerate(_SPREAD * directions):
            replay = usable[rng.integers(len(usable))]
            gains[i] = replay.loss(vector - shift) - replay.loss(vector + shift)
        # Clipped, or one lost pupil would decide a whole step.
        gains = np.tanh(gains / (4 * np.median(np.abs(gains)) + 1e-9))
        momentum += 0.2 * (gains @ directions / (np.linalg.norm(gains) + 1e-9) - momentum)
        rate = _RATE * min(2 * (1 - step / steps), 1)
        vector += rate * (momentum - _PULL / _RATE * (vector - origin))
    before, after = (np.mean([replay.loss(v) for replay in usable]) for v in (origin, vector))
    log.info("the filter's loss on %d sequences: from %.3f to %.3f", len(usable), before, after)
    return from_vector(vector if after <= before else origin)


def simulated_replays(model: Model, count: int, traces: Sequence[Trace] = ()) -> list[Replay]:
    """Of as many simulated subjects, on all kinds of rig."""
    sequences = (simulate_sequence(number, traces) for number in range(count))
    return [Replay(events[:_MOST_EVENTS], truth, model) for events, truth in sequences]


def fit_to_simulation(
    network: Path, output: Path, settings: FilterSettings, traces: Sequence[Trace] = ()
) -> None:
    """Write a trained network again, with the filter that suits it."""
    model = Model(network, "default")
    replays = simulated_replays(model, settings.sequences, traces)
    parameters = fit_filter(replays, settings.steps)
    copy_with_facts(network, output, {"filter": parameters, "filter_settings": asdict(settings)})


@compiled(nogil=True)
def _replay(
    states: NDArray, events: tuple, steps: NDArray, measurements: NDArray, ticks: int
) -> NDArray[np.float64]:
    t_us, x, y, polarity = events
    history = np.empty(SPAN, np.uint16), np.empty(SPAN, np.uint16), np.empty(SPAN, np.uint8)
    rows, keep = (
        (np.empty(ticks, np.int64), np.empty((ticks, ROW_VALUES))),
        np.ones(len(x), np.bool_),
    )
    states[0].budget, taken, written = np.inf, 0, 0
    for i in range(len(steps) + 1):
        stop = int(steps[i, 0]) if i < len(steps) else len(x)
        packet = t_us[:stop], x, y, polarity
        _, taken, written = advance(states, history, packet, keep, taken, rows, written)
        if i < len(steps):
            conclude(states, measurements[i], int(steps[i, 1]), int(steps[i, 2]), np.inf)
            states[0].reach_px, states[0].near_share = steps[i, 3], steps[i, 4]
    return rows[1]


@compiled(nogil=True, error_model="numpy")
def _loss(values: NDArray, rows: NDArray, truth: NDArray) -> float:
    """Of the centre, the size and its changes, the shape, the steps, and the expected error."""
    centre = size = change = shape = steps = surprise = 0.0
    errors = values[:, :5] - truth
    bias = np.nanmedian(errors[:, 2])  # A constant error in size does a study far less harm.
    for i in range(len(errors)):
        error = math.hypot(errors[i, 0], errors[i, 1])
        centre += error
        surprise += math.log(values[i, 5]) + 3 * math.log1p(error / (2 * values[i, 5]))
        if math.isfinite(errors[i, 2]):
            size += abs(errors[i, 2])
            change += min(abs(errors[i, 2] - bias), 0.1)
            shape += math.hypot(errors[i, 3], errors[i, 4])
        if i and rows[i] == rows[i - 1] + 1:
            steps += math.hypot(errors[i, 0] - errors[i - 1, 0], errors[i, 1] - errors[i - 1, 1])
    floor = 0.003 * len(errors)
    loss = math.log(centre + 20 * floor) + 0.3 * math.log(size + floor)
    loss += 0.7 * math.log(change + floor / 2)
    loss += 0.2 * math.log(shape + floor) + 0.3 * math.log(steps + floor)
    return loss + 0.15 * surprise / len(errors) if math.isfinite(loss + surprise) else 1e3
