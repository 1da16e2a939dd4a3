"""Sharpens a lone measurement, whose crop had cells of several pixels, on the events themselves."""

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled

EVENTS = 2000
"""The fit takes this many of the newest events."""
WIDTH = 0.03
"""An event's weight falls off as a Gaussian this wide around the outline, in diameters."""
PRIOR = (5.0, 5.0, 1.5, 10.0, 10.0, 5.0, 5.0)
"""How many events' worth it takes to change the centre, size, shape and motion."""
ROUNDS = 5


@compiled(nogil=True)
def fit_centre(
    xs: NDArray, ys: NDArray, x_px: float, y_px: float, major: float, minor: float, angle_deg: float
) -> tuple[float, float]:
    """The centre at the last event, by reweighted least squares from the given ellipse.

    Each event's distance outside the outline is taken as linear in small changes of the ellipse,
    and in a steady motion over the events.
    """
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    count, slopes, outside = 0, np.empty((len(xs), len(PRIOR))), np.empty(len(xs))
    for i in range(len(xs)):
        dx, dy = xs[i] - x_px, ys[i] - y_px
        square = (2 * (dx * cos + dy * sin) / major) ** 2 + (2 * (dy * cos - dx * sin) / minor) ** 2
        if 0.4 < square < 2:
            distance, age = np.sqrt(dx**2 + dy**2), 1 - i / len(xs)
            u, v = dx / distance, dy / distance
            slopes[count] = u, v, 1.0, u * u - v * v, 2 * u * v, age * u, age * v
            outside[count] = distance * (1 - 1 / np.sqrt(square))
            count += 1
    slopes, outside, change = slopes[:count], outside[:count], np.zeros(len(PRIOR))
    for _ in range(ROUNDS if count else 0):
        weighted = slopes.T * np.exp(-0.5 * ((outside - slopes @ change) / (WIDTH * major)) ** 2)
        change = np.linalg.solve(weighted @ slopes + np.diag(np.array(PRIOR)), weighted @ outside)
    return x_px + change[0], y_px + change[1]
