"""The numbers of the filter, which training fits on sequences and stores with the network.

Each is a logarithm, or the weights of one that is linear in some features, so any value is valid.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError

INITIAL: dict[str, float | list[float]] = {
    # Variances at an edge event, in squared widths of the edge, by the features of `edge.update`.
    "edge_noise": [0.5, 1.3, -0.5, 2.5, -0.7, 3.4, -0.4],
    "centre_drift": [-6.6, 0.0, 0.7, -4.3, -1.1, -1.3, 0.6],
    "size_drift": [-8.5, 0.3, -1.5, -1.8, 2.5, -3.1, 0.8],
    "shape_drift": [-9.2, -1.0, 0.5, -4.0, 0.0, -3.0, 0.8],
    "size_travel": [-1.8, -1.0, 0.0, 0.0, 1.5, -2.0, 0.3],  # The share of it that is predicted.
    # How quickly the running means forget, per event.
    "inlier_rate": -3.8,
    "balance_rate": -2.5,
    "width_rate": -3.9,
    # Each in pixels plus diameters: how near the outline the edge's events may be, and its width.
    "band": [0.6, -3.5],
    "widest": [-0.7, -4.4],
    # The first variances of the edge's offsets and of its travel, and what each event adds.
    "sensor_prior": [-3.5, -3.2, -7.5],
    "sensor_drift": [-16.0, -13.0, -17.7],
    # Variances at a measurement, by the features of `fusion.absorb`.
    "centre_noise": [-0.1, -0.2, 1.9, 0.8, -0.5, 0.5],
    "size_noise": [-0.5, -0.1, 2.9, 1.4, -0.4, 0.5],
    "centre_motion": [-7.3, 0.0, -4.9, -0.8, 0.6, -3.0],
    "size_motion": [-9.9, 0.7, -1.6, -0.2, -0.4, -1.0],
    "shape_motion": [-8.3, 0.7, -2.9, -0.7, 0.4, -1.0],
    "surprise": [0.0, -0.2],  # A miss of more variances is a movement, by this share.
    # The output closes in on the state: per millisecond, more so when far off, and per edge event.
    "smoothing": [-2.0, 0.0, -3.7],
    "expected_error": [1.1, -1.5],  # The weights of the filter's variance and of the network's.
}
"""Where fitting starts, and what a model of format 1 runs with."""

PARAMETERS = np.dtype([(name, np.float64, np.shape(value)) for name, value in INITIAL.items()])


def to_vector(values: Mapping[str, Any]) -> NDArray[np.float64]:
    """All in a row, which can be viewed as `PARAMETERS`."""
    try:
        vector = np.array([tuple(values[name] for name in INITIAL)], PARAMETERS).view(np.float64)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the model's filter parameters are damaged: {error!r}") from error
    return vector


def from_vector(vector: NDArray[np.float64]) -> dict[str, Any]:
    """As JSON can hold them."""
    record = vector.round(3).view(PARAMETERS)[0]
    return {name: record[name].tolist() for name in INITIAL}
