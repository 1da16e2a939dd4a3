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
    "edge_noise": [-0.6, 2.3, 8.0, 4.2, -0.2, 3.9, -1.2, 2.0],
    "centre_drift": [-6.6, -0.2, -2.0, -4.0, -1.2, -0.2, 1.1, -2.5],
    "size_drift": [-6.8, 0.3, -3.0, -2.4, 2.2, -2.6, 1.3, -1.5],
    "shape_drift": [-9.2, -1.6, -2.0, -3.7, 0.0, -2.7, 1.2, -1.5],
    "size_travel": [-1.2, 0.1, -2.0, 0.3, 0.9, -0.7, 0.1, -1.0],  # The share that is predicted.
    # How quickly the running means forget, per event.
    "inlier_rate": -5.0,
    "balance_rate": -3.3,
    "width_rate": -3.3,
    "widest": [-0.2, -3.9],  # The edge, in pixels plus diameters.
    # The first variances of the edge's offsets and of its travel, and what each event adds.
    "sensor_prior": [-3.3, -2.8, -7.1],
    "sensor_drift": [-17.0, -13.2, -17.0],
    # Variances at a measurement, by the features of `fusion.absorb`.
    "centre_noise": [-0.6, -0.2, 2.5, 1.2, -0.5, 1.5, 1.0],
    "size_noise": [0.3, -0.1, 4.0, 1.1, 1.0, 0.8, 2.3],
    "centre_motion": [-7.4, 0.6, -4.0, -1.4, 1.1, -3.3, -0.4],
    "size_motion": [-10.3, 1.3, -3.0, 0.0, 0.0, -0.4, 0.0],
    "shape_motion": [-9.5, -0.6, -2.3, -0.5, -0.1, -0.2, -0.8],
    "surprise": [-0.4, -1.3],  # A miss of more variances is a movement, by this share.
    # The output closes in on the state: per millisecond, more so when far off, and per edge event.
    "smoothing": [-1.8, 0.3, -3.8],
    "expected_error": [0.8, -2.5],  # The weights of the filter's variance and of the network's.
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
