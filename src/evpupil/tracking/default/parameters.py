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
    "edge_noise": [0.5, 2.0, 2.0, 2.0, 0.0, 3.0],
    "centre_drift": [-5.5, 0.0, 0.0, -3.0, -1.0, 0.0],
    "size_drift": [-8.5, 0.0, 0.0, -3.0, 2.0, -2.0],
    "shape_drift": [-8.0, 0.0, 0.0, -3.0, 0.0, -2.0],
    # How quickly the running means forget, per event.
    "inlier_rate": -3.0,
    "balance_rate": -4.0,
    "width_rate": -5.5,
    "band": -1.5,  # Events this near the outline, in diameters, may be the edge's.
    # The first variances of the edge's offsets and of its travel, and what each event adds.
    "sensor_prior": [-2.5, -3.0, -10.0],
    "sensor_drift": [-14.0, -13.0, -20.0],
    # Variances at a measurement, by the features of `fusion.absorb`.
    "centre_noise": [0.0, -0.5, 2.0, 2.0, 0.0],
    "size_noise": [0.0, -0.5, 2.0, 2.0, 0.0],
    "centre_motion": [-7.0, 1.0, -5.0, 0.0, 0.5],
    "size_motion": [-10.0, 0.5, -2.0, 0.0, 0.0],
    "shape_motion": [-9.0, 0.5, -2.0, 0.0, 0.0],
    "surprise": [
        1.0,
        -0.5,
    ],  # A miss of more variances is a movement, by this share.
    # The output closes in on the state: per millisecond, more so when far off, and per edge event.
    "smoothing": [-3.5, -0.5, -4.0],
    "expected_error": [0.5, -1.5],  # The weights of the filter's variance and of the network's.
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
