"""Fits the whole ellipse to the edge's events, one event at a time.

Each event near the outline observes the outline's distance from it, and counts by the probability
that the edge made it. Uncertainty grows per event and not per second, so the lag is the same at any
speed, and a pupil that makes no events stays exactly where it is.
"""

import math
from typing import Any

from evpupil.compiled import compiled
from evpupil.tracking.default.state import (
    OFFSET,
    SIZE,
    STRETCH_COS,
    STRETCH_SIN,
    TRAIL,
    TRAVEL,
    VARIABLES,
    X,
    Y,
    correct,
    gain,
    inlined,
    project,
)

_LEAST_INLIERS, _STRAY_RATE = 0.03, 0.02
_LEAST_VARIANCE = 0.2  # Pixels are whole.
_USUAL_TRAVEL_PX = 0.008
_MAX_STRETCH = 0.8  # Minor over major axis: 0.2.


@inlined
def observe(state: Any, x: int, y: int, brighter: int) -> None:
    """Take in an event, if it is near the outline."""
    dx, dy = x - state.mean[X], y - state.mean[Y]
    normal_x = state.form[0] * dx + state.form[1] * dy
    normal_y = state.form[1] * dx + state.form[2] * dy
    square = normal_x * dx + normal_y * dy
    if 0.1 < square < 4:
        radius, inverse = math.sqrt(square), 1 / math.sqrt(normal_x**2 + normal_y**2)
        outside = (radius - 1) * radius * inverse
        stray = abs(outside) >= state.band_px
        state.strays += _STRAY_RATE * (stray - state.strays)
        if not stray:
            normal = normal_x * inverse, normal_y * inverse
            update(state, (dx / radius, dy / radius), normal, outside, 1.0 - 2 * brighter)


@compiled(fastmath=True, error_model="numpy")
def update(
    state: Any,
    point: tuple[float, float],
    normal: tuple[float, float],
    outside: float,
    sign: float,
) -> None:
    """An event `outside` pixels beyond a `point` of the outline; `sign` is 1 if it is darker."""
    (px, py), (nx, ny), slopes, parameters = point, normal, state.slopes, state.parameters
    slopes[X], slopes[Y], slopes[SIZE] = nx, ny, nx * px + ny * py
    slopes[STRETCH_COS], slopes[STRETCH_SIN] = nx * px - ny * py, nx * py + ny * px
    slopes[OFFSET], slopes[TRAIL], slopes[TRAVEL] = 1.0, -sign, 0.0
    innovation = outside - state.mean[OFFSET] + sign * state.mean[TRAIL]
    uncertainty = project(state)

    # The edge's events lie along it, and a lid's or a lash's evenly across the band.
    sector = 4 * (nx > 0) + 2 * (ny > 0) + (abs(nx) > abs(ny))
    share, variance = max(state.inliers[sector], _LEAST_INLIERS), state.edge_variance + uncertainty
    density = share * math.exp(-0.5 * innovation**2 / variance) / math.sqrt(2 * math.pi * variance)
    weight = density / (density + (1.01 - share) / (2 * state.band_px))
    state.inliers[sector] += state.rates[0] * (weight - state.inliers[sector])
    if weight < 0.05:
        return

    rate = state.rates[1] * weight
    state.side[0] += rate * (nx - state.side[0])
    state.side[1] += rate * (ny - state.side[1])
    state.growth += rate * (sign - state.growth)
    width = state.edge_variance + state.rates[2] * weight * (innovation**2 - state.edge_variance)
    width = state.edge_variance = max(min(width, state.widest_px**2), _LEAST_VARIANCE)
    state.on_edge += weight * share
    state.on_edge_in_row += weight * share

    # A moving pupil fires on opposite sides at once; a lid that crosses a still one, on one side.
    one_sided, growing = state.side[0] ** 2 + state.side[1] ** 2, state.growth**2
    # A faint edge moves further for each event.
    faintness = math.log(0.25 + abs(state.mean[TRAVEL]) / _USUAL_TRAVEL_PX)
    strays, hidden, noisy = state.strays**2, state.hidden, state.noise_share
    features = 1.0, 1 - share, strays, one_sided, growing, hidden, faintness, noisy
    noise = width * gain(parameters.edge_noise, features)
    correct(state, innovation, weight / (noise + uncertainty))

    travel = weight * (1 - one_sided) * sign
    shift = travel * share * (1 - growing)
    _travel(state, X, shift * nx)
    _travel(state, Y, shift * ny)
    _travel(state, SIZE, travel * gain(parameters.size_travel, features) / state.diameter_px)
    drift, covariance = weight * width, state.covariance
    centre = drift * gain(parameters.centre_drift, features)
    drift *= 4 / state.diameter_px**2
    shape = drift * gain(parameters.shape_drift, features)
    covariance[SIZE, SIZE] += drift * gain(parameters.size_drift, features)
    for axis in range(2):
        covariance[X + axis, X + axis] += centre
        covariance[STRETCH_COS + axis, STRETCH_COS + axis] += shape
    for i in range(3):
        covariance[OFFSET + i, OFFSET + i] += weight * width * state.sensor_drift[i]
    reshape(state)


@inlined
def _travel(state: Any, axis: int, amount: float) -> None:
    """An event also says that the edge has moved on by a little, in a direction that its polarity
    gives. Predicting that keeps up with a saccade from its first events."""
    state.mean[axis] += amount * state.mean[TRAVEL]
    for i in range(VARIABLES):
        state.covariance[axis, i] += amount * state.covariance[TRAVEL, i]
    for i in range(VARIABLES):
        state.covariance[i, axis] += amount * state.covariance[i, TRAVEL]


@inlined
def reshape(state: Any) -> None:
    """Bring the outline's equation up to date with the variables."""
    mean = state.mean
    stretch = math.sqrt(mean[STRETCH_COS] ** 2 + mean[STRETCH_SIN] ** 2) + 1e-9
    cos, sin = mean[STRETCH_COS] / stretch, mean[STRETCH_SIN] / stretch
    if stretch > _MAX_STRETCH:
        stretch = _MAX_STRETCH
        mean[STRETCH_COS], mean[STRETCH_SIN] = stretch * cos, stretch * sin
    mean[SIZE] = min(max(mean[SIZE], 1.0), 8.0)
    state.diameter_px, ratio = math.exp(mean[SIZE]), math.exp(2 * stretch)
    scale = 2 / state.diameter_px**2
    even, odd = scale * (ratio + 1 / ratio), scale * (ratio - 1 / ratio)
    state.form[0], state.form[1], state.form[2] = even - odd * cos, -odd * sin, even + odd * cos
