"""Takes the network's measurements into the filter that follows the edge."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.tracking.default.detector import Measurement
from evpupil.tracking.default.edge import reshape
from evpupil.tracking.default.state import OFFSET, SIZE, X, Y, correct, gain, inlined, project
from evpupil.tracks import DETECTED, TRACKED

_ERROR, _VISIBLE, _SHAPE_ERROR = map(
    Measurement._fields.index, ("error_px", "visible", "shape_error")
)

BAND_PX, BAND = 2.5, 0.028
"""Events within so many pixels plus diameters of the outline may be the edge's. This is not fitted:
simulated edges are cleaner than real ones, and would choose a band that loses a real pupil."""

KEEP, ABSORB, BEGIN = range(3)
"""What to do with a measurement: nothing, take it in, or forget all else and start from it."""


@compiled(nogil=True, error_model="numpy")
def conclude(
    states: NDArray[np.void], measurement: NDArray, action: int, mode: int, budget: float
) -> None:
    """End an inference: use its `Measurement`, and set the rows' state and the next budget."""
    state = states[0]
    if action == BEGIN:
        _begin(state, measurement)
    elif action == ABSORB:
        absorb(state, measurement)
    if action != KEEP:
        reshape(state)
        state.error_px, state.hidden = measurement[_ERROR], 1 - measurement[_VISIBLE]
        state.band_px, widest = BAND_PX + BAND * state.diameter_px, state.parameters.widest
        state.widest_px = math.exp(widest[0]) + math.exp(widest[1]) * state.diameter_px
        if action == BEGIN or state.mode > TRACKED:
            for i in range(OFFSET):
                state.output[i] = state.mean[i]
    state.mode, state.budget, state.measured_us = mode, budget, state.now_us
    state.near = state.far = state.on_edge = 0


@inlined
def _begin(state: Any, measurement: NDArray) -> None:
    parameters = state.parameters
    state.covariance.fill(0)  # What was learnt of the sensor stays, as a first guess.
    state.edge_variance = (0.5 + 0.01 * math.exp(measurement[SIZE])) ** 2
    for i in range(OFFSET):
        state.mean[i] = measurement[i]
        state.covariance[i, i] = measurement[_ERROR if i < SIZE else _SHAPE_ERROR] ** 2
    for i in range(3):
        state.covariance[OFFSET + i, OFFSET + i] = math.exp(parameters.sensor_prior[i])
        state.sensor_drift[i] = math.exp(parameters.sensor_drift[i])
    rates = parameters.inlier_rate, parameters.balance_rate, parameters.width_rate
    for i in range(3):
        state.rates[i] = min(math.exp(rates[i]), 0.5)
    state.inliers.fill(0.5)
    state.side.fill(0)
    state.strays, state.growth = 0.5, 0


@inlined
def absorb(state: Any, measurement: NDArray) -> None:
    """Crops share most of their events, so a measurement counts by how many are new."""
    parameters, covariance, diameter = state.parameters, state.covariance, state.diameter_px
    by_chance = state.far * state.near_share / max(1 - state.near_share, 0.3)
    fresh = max(state.near - by_chance, 0.05 * state.near, state.on_edge) + 1
    state.noise_share = min((by_chance + 1) / (state.near + 1), 1.0)
    features = (
        1.0,
        math.log(fresh / 500),
        min(2 * state.on_edge / fresh, 1.0),
        1 - measurement[_VISIBLE],
        math.log(measurement[_ERROR] / (0.05 * diameter)),
        state.noise_share,
        state.growth**2,
    )
    centre_noise = measurement[_ERROR] ** 2 * gain(parameters.centre_noise, features)
    size_noise = measurement[_SHAPE_ERROR] ** 2 / 4 * gain(parameters.size_noise, features)
    centre_motion = diameter**2 * gain(parameters.centre_motion, features)

    # A measurement further off than both uncertainties allow shows a movement that was missed.
    gate, belief = math.exp(parameters.surprise[0]), math.exp(parameters.surprise[1])
    miss = (measurement[X] - state.mean[X]) ** 2 + (measurement[Y] - state.mean[Y]) ** 2
    missed = belief * max(miss - gate * (centre_noise + covariance[X, X] + covariance[Y, Y]), 0)
    for i in range(OFFSET):
        innovation, noise = measurement[i] - state.mean[i], centre_noise
        if i < SIZE:
            covariance[i, i] += centre_motion + missed
        else:
            noise = size_noise
            motion = parameters.size_motion if i == SIZE else parameters.shape_motion
            covariance[i, i] += gain(motion, features)
            covariance[i, i] += belief * max(innovation**2 - gate * (noise + covariance[i, i]), 0)
        state.slopes.fill(0)
        state.slopes[i] = 1
        correct(state, innovation, 1 / (noise + project(state)))


@inlined
def write_row(state: Any, row: NDArray) -> None:
    """The smoothed ellipse, its expected error in pixels and its state.

    A correction is spread over the next rows, where a step would look like a microsaccade.
    """
    row[6] = state.mode
    if state.mode > TRACKED:
        row[:6].fill(np.nan)
        return
    mean, output, rates = state.mean, state.output, state.parameters.smoothing
    gap = math.hypot(mean[X] - output[X], mean[Y] - output[Y]) / state.diameter_px
    per_ms = math.exp(rates[0]) + math.exp(rates[1]) * gap
    closed = per_ms * state.period_us / 1000 + math.exp(rates[2]) * state.on_edge_in_row
    for i in range(OFFSET):
        output[i] += (mean[i] - output[i]) * closed / (1 + closed)
        row[i] = output[i]
    variances = state.covariance[X, X] + state.covariance[Y, Y], state.error_px**2
    weights = state.parameters.expected_error
    row[5] = math.sqrt(math.exp(weights[0]) * variances[0] + math.exp(weights[1]) * variances[1])
    state.on_edge_in_row = 0
    if state.mode == DETECTED:
        state.mode = TRACKED
