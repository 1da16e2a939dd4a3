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
    "edge_noise": [0.4, 1.1, 1.3, 1.3, -0.8, 3.2, 0.0],
    "centre_drift": [-6.3, -0.3, 1.1, -2.6, -0.4, -0.6, 0.5],
    "size_drift": [-7.9, 0.3, -1.6, -2.4, 2.1, -3.3, 1.0],
    "shape_drift": [-8.5, 0.0, 0.6, -3.6, 1.1, -2.6, 0.5],
    "size_travel": [-1.0, -1.0, 0.0, 0.0, 1.0, -2.0, 0.0],  # The share of it that is predicted.
    # How quickly the running means forget, per event.
    "inlier_rate": -2.3,
    "balance_rate": -3.0,
    "width_rate": -4.3,
    # Each in pixels plus diameters: how near the outline the edge's events may be, and its width.
    "band": [0.7, -3.0],
    "widest": [-0.7, -4.3],
    # The first variances of the edge's offsets and of its travel, and what each event adds.
    "sensor_prior": [-2.6, -3.2, -9.5],
    "sensor_drift": [-14.8, -13.6, -18.5],
    # Variances at a measurement, by the features of `fusion.absorb`.
    "centre_noise": [0.0, -0.1, 1.5, 1.5, 0.0],
    "size_noise": [-0.9, -0.6, 2.1, 1.8, 0.2],
    "centre_motion": [-6.6, 0.5, -5.6, -0.6, 0.6],
    "size_motion": [-9.9, 0.1, -1.9, -0.5, 0.3],
    "shape_motion": [-8.2, 0.8, -2.5, -0.3, 0.6],
    "surprise": [-0.1, -0.8],  # A miss of more variances is a movement, by this share.
    # The output closes in on the state: per millisecond, more so when far off, and per edge event.
    "smoothing": [-2.5, -0.2, -3.4],
    "expected_error": [0.6, -2.0],  # The weights of the filter's variance and of the network's.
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
