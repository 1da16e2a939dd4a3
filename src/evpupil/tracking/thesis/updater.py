"""The template updater: slide an ellipse onto the events near its edge (Liu 2025, section 3.4).

The iteration is the thesis's. It is quick because a candidate's nearest point on the ellipse is
kept from one iteration to the next, as a unit vector, so refining it needs no trigonometry.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.ellipse import Ellipse
from evpupil.tracking.thesis.settings import ThesisTrackerSettings

# Reordered sums let the loops use vector instructions; NaN and infinity keep their meaning.
_kernel = compiled(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def update(
    template: Ellipse, x: NDArray, y: NDArray, settings: ThesisTrackerSettings
) -> tuple[Ellipse, float]:
    """The template moved onto the events in its ring, and the fit score of equation 3.5.

    With too few candidates the template stays, and the score is NaN.
    """
    centre_x, centre_y, major, minor, angle = template
    dx, dy, score = _slide(
        x,
        y,
        centre_x,
        centre_y,
        major / 2,
        minor / 2,
        math.radians(angle),
        settings.ring_inner,
        settings.ring_outer,
        settings.min_candidates,
        settings.tolerance_px,
        settings.max_iterations,
    )
    return Ellipse(centre_x + dx, centre_y + dy, major, minor, angle), score


@_kernel
def _slide(
    x: NDArray,
    y: NDArray,
    centre_x: float,
    centre_y: float,
    a: float,
    b: float,
    angle: float,
    inner: float,
    outer: float,
    min_candidates: int,
    tolerance: float,
    max_iterations: int,
) -> tuple[float, float, float]:
    """The shift of an ellipse with semi-axes `a` and `b`, and its score afterwards."""
    cos, sin = np.float32(math.cos(angle)), np.float32(math.sin(angle))
    a32, b32 = np.float32(a), np.float32(b)
    work = np.empty((4, len(x)), np.float32)
    u, v, c, s = work[0], work[1], work[2], work[3]  # u and v run along the ellipse's axes.
    for i in range(len(x)):
        dx, dy = np.float32(x[i]) - np.float32(centre_x), np.float32(y[i]) - np.float32(centre_y)
        u[i], v[i] = cos * dx + sin * dy, cos * dy - sin * dx
        c[i] = (u[i] / a32) ** 2 + (v[i] / b32) ** 2
    n = 0
    for i in range(len(x)):
        u[n], v[n] = u[i], v[i]
        n += (c[i] >= inner * inner) & (c[i] <= outer * outer)
    if n < min_candidates:
        return 0.0, 0.0, math.nan

    u, v, c, s = u[:n], v[:n], c[:n], s[:n]
    for i in range(n):
        radius = np.sqrt((u[i] / a32) ** 2 + (v[i] / b32) ** 2)
        c[i], s[i] = u[i] / (a32 * radius), v[i] / (b32 * radius)
    shift_u = shift_v = np.float32(0)
    _refine(u, v, c, s, a32, b32, shift_u, shift_v)  # That first guess needs one more step.
    for _ in range(max_iterations):
        step_u, step_v = _refine(u, v, c, s, a32, b32, shift_u, shift_v)
        shift_u, shift_v = shift_u + step_u, shift_v + step_v
        if step_u**2 + step_v**2 < tolerance**2:
            break

    deviation = np.float32(0)
    for i in range(n):
        radius = np.sqrt(((u[i] - shift_u) / a32) ** 2 + ((v[i] - shift_v) / b32) ** 2)
        deviation += abs(radius - np.float32(1))
    return (
        float(cos * shift_u - sin * shift_v),
        float(sin * shift_u + cos * shift_v),
        1 - float(deviation) / n,
    )


@_kernel
def _refine(
    u: NDArray,
    v: NDArray,
    c: NDArray,
    s: NDArray,
    a: np.float32,
    b: np.float32,
    shift_u: np.float32,
    shift_v: np.float32,
) -> tuple[np.float32, np.float32]:
    """Take a Newton step towards each nearest point (a c, b s); give the mean offset from them.

    The thesis moves the events onto the ellipse, so this offset is the negative of its step.
    """
    sum_u = sum_v = np.float32(0)
    for i in range(len(u)):
        point_u, point_v, ci, si = u[i] - shift_u, v[i] - shift_v, c[i], s[i]
        off_u, off_v = point_u - a * ci, point_v - b * si
        speed = (a * si) ** 2 + (b * ci) ** 2
        # Inside a narrow ellipse's tip the curvature turns negative, and Newton would climb.
        curvature = max(speed + off_u * a * ci + off_v * b * si, speed * np.float32(0.5))
        turn = (off_v * b * ci - off_u * a * si) / curvature
        scale = np.float32(1) / np.sqrt(np.float32(1) + turn * turn)
        ci, si = (ci - turn * si) * scale, (si + turn * ci) * scale
        c[i], s[i] = ci, si
        sum_u += point_u - a * ci
        sum_v += point_v - b * si
    return sum_u / np.float32(len(u)), sum_v / np.float32(len(u))
