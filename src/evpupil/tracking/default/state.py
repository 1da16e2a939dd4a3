"""All that the compiled filter remembers, and the Kalman update that its two sources share."""

from typing import Any

import numpy as np

from evpupil.compiled import compiled
from evpupil.tracking.default.parameters import PARAMETERS

X, Y, SIZE, STRETCH_COS, STRETCH_SIN, OFFSET, TRAIL, TRAVEL = range(8)
"""The filter's variables. The first five are a `Measurement`'s. The rest describe the sensor, in
pixels: how far outside the edge its events fall, how far behind a moving edge, and how far the
pupil travels for each event."""
VARIABLES = 8
SECTORS = 8

STATE = np.dtype(
    [
        ("parameters", PARAMETERS),
        ("mean", np.float64, VARIABLES),
        ("covariance", np.float64, (VARIABLES, VARIABLES)),
        ("slopes", np.float64, VARIABLES),  # Of an observation by the variables,
        ("spread", np.float64, VARIABLES),  # and the covariance times those.
        ("diameter_px", np.float64),
        ("form", np.float64, 3),  # (a, b, c): on the outline, a dx^2 + 2 b dx dy + c dy^2 = 1.
        ("band_px", np.float64),
        ("widest_px", np.float64),
        ("rates", np.float64, 3),  # Of the running means: inliers, balance and width.
        ("sensor_drift", np.float64, 3),
        # Running means over events near the outline.
        ("inliers", np.float64, SECTORS),  # By arc, the share that the edge made.
        ("strays", np.float64),  # The share outside the band, which a lid soon raises.
        ("side", np.float64, 2),  # Of the outward normal: 0 unless one side alone fires.
        ("growth", np.float64),  # Of the polarity, as 1 or -1: 0 unless the size changes.
        ("edge_variance", np.float64),  # Of the distance from the outline.
        # The latest measurement, and the events since.
        ("measured_us", np.int64),
        ("error_px", np.float64),
        ("hidden", np.float64),
        ("noise_share", np.float64),  # Of the eye's events before it.
        ("reach_px", np.float64),  # Events this near the centre count as the eye's.
        ("near_share", np.float64),  # Of the sensor's area.
        ("near", np.float64),
        ("far", np.float64),
        ("on_edge", np.float64),
        ("budget", np.float64),  # Infer again when unexplained events times microseconds reach it.
        # The rows.
        ("mode", np.int64),  # The next one's state.
        ("output", np.float64, 5),
        ("on_edge_in_row", np.float64),
        ("start_us", np.int64),
        ("period_us", np.float64),
        ("row", np.int64),
        ("row_us", np.int64),
        # The history of events.
        ("now_us", np.int64),
        ("end", np.int64),
        ("length", np.int64),
    ]
)

inlined = compiled(forceinline=True, fastmath=True, error_model="numpy")


@inlined
def project(state: Any) -> float:
    """The variance that the state gives the observation whose `slopes` are set."""
    variance = 0.0
    for i in range(VARIABLES):
        total = 0.0
        for j in range(VARIABLES):
            total += state.covariance[i, j] * state.slopes[j]
        state.spread[i] = total
        variance += total * state.slopes[i]
    return variance


@inlined
def correct(state: Any, innovation: float, precision: float) -> None:
    """After `project`: take in the observation, given one over its innovation's variance."""
    for i in range(VARIABLES):
        gain = state.spread[i] * precision
        state.mean[i] += gain * innovation
        for j in range(VARIABLES):
            state.covariance[i, j] -= gain * state.spread[j]


@inlined
def gain(weights: Any, features: tuple) -> float:
    """The exponential of a weighted sum."""
    total = 0.0
    for i in range(len(features)):
        total += weights[i] * features[i]
    return np.exp(min(total, 30.0))
