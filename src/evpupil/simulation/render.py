"""Pictures of the eye in a given pose, drawn row by row in layers: skin, eyeball, lashes."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.simulation.geometry import lid_margin
from evpupil.simulation.subject import Subject
from evpupil.simulation.textures import (
    IRIS_SIDE,
    LASH_ROWS,
    REFLECTION_SIDE,
    SIDE,
    TEXELS_PER_MM,
    paint,
)
from evpupil.simulation.vectors import (
    HALF,
    ONE,
    ZERO,
    Image,
    Texture,
    f32,
    inlined,
    new_row,
    positive_span,
    ramp,
    sample,
    span,
    vectorised,
    whole_vectors,
)

_LID_REACH_MM = f32(9)
"""Skin further than this from an open lid's margin stays still when the lid moves."""
_MIDDLE, _TEXELS = f32(SIDE / 2), f32(TEXELS_PER_MM)


class _Constants(NamedTuple):
    px_per_mm: float
    cos: float  # Of the camera's roll, in millimetres per pixel.
    sin: float
    pupil_grey: float
    darkest_iris: float
    limbus_mm: float
    lash_mm: float
    lash_lift: float
    lash_root_mm: float
    upper_rest: float
    lower_rest: float
    shadow: float
    shadow_mm: float
    corner_shadow: float


class Renderer:
    """Draws one subject, in grey levels that may exceed 255."""

    def __init__(self, subject: Subject, rng: np.random.Generator) -> None:
        anatomy, camera, lighting = subject.anatomy, subject.camera, subject.lighting
        self._rng, self._glint_flicker = rng, camera.glint_flicker
        self._textures = paint(subject)
        lamps = np.random.default_rng([subject.seed, 2])
        # Each glint's u and v from the cornea's centre, its width, and its peak grey level.
        self._glints = np.column_stack(
            [
                lamps.normal(0, lighting.glint_spread_mm, (camera.glints, 2))
                + 3.5 * np.sin(np.radians([camera.yaw_deg, camera.pitch_deg])),
                camera.glint_mm * lamps.uniform(0.7, 1.4, camera.glints),
                lamps.uniform(40, 160, camera.glints) / camera.glint_mm,
            ]
        )
        constants = _Constants(
            camera.px_per_mm,
            math.cos(math.radians(camera.roll_deg)) / camera.px_per_mm,
            math.sin(math.radians(camera.roll_deg)) / camera.px_per_mm,
            anatomy.pupil_grey,
            anatomy.pupil_grey if anatomy.pupil_grey <= anatomy.iris_grey else 0,
            anatomy.limbus_mm,
            anatomy.lash_mm,
            anatomy.lash_lift,
            anatomy.lash_root_mm,
            -anatomy.upper_lid_mm,
            anatomy.lower_lid_mm,
            lighting.shadow,
            lighting.shadow_mm,
            lighting.corner_shadow,
        )
        self._constants = np.array(constants, [(name, f32) for name in constants._fields])[()]
        self._blur = cv2.getGaussianKernel(2 * math.ceil(2.5 * camera.blur_px) + 1, camera.blur_px)
        self._sharp, self._cornea = np.empty((2, camera.height, camera.width), f32)

    def __call__(self, pose: np.void) -> Image:
        """The (height, width) picture of one `POSE`. Glints flicker from call to call."""
        _draw(pose, self._constants, *self._textures, self._sharp, self._cornea)
        gains = self._rng.lognormal(0, self._glint_flicker, len(self._glints))
        _shine(pose, self._constants, self._glints, gains, self._cornea, self._sharp)
        return np.asarray(cv2.sepFilter2D(self._sharp, -1, self._blur, self._blur), np.float32)


@vectorised
def _draw(
    pose: Any,
    eye: Any,
    skin: Texture,
    lashes: Texture,
    iris: Texture,
    sclera: Texture,
    reflection: Texture,
    light: Image,
    glow: Image,
    image: Image,
    cornea: Image,
) -> None:
    """Fill `image`, and `cornea` with how much of a glint would reach each pixel."""
    height, width = image.shape[0], whole_vectors(image.shape[1])
    u, v, upper, opening = new_row(width), new_row(width), new_row(width), new_row(width)
    grey, ball, shade, white = new_row(width), new_row(width), new_row(width), new_row(width)
    rows, columns, lash_columns = new_row(width), new_row(width), new_row(width)
    scratch = np.empty(width, np.uint32), np.empty(width, np.uint64)
    for y in range(height):
        for x in span(0, width):
            dx, dy = f32(np.int32(x)) - pose.origin_x, f32(y) - pose.origin_y
            u[x], v[x] = eye.cos * dx + eye.sin * dy, eye.cos * dy - eye.sin * dx
        for x in span(0, width):
            upper[x], opening[x], grey[x], columns[x] = _lids(u[x], v[x], pose, eye)
        for x in span(0, width):
            lash_columns[x] = columns[x]
        sample(skin, grey, columns, 0, width, scratch)

        start, stop = positive_span(opening)
        for x in span(start, stop):
            white[x], ball[x], columns[x] = _sclera(u[x], v[x], pose, eye)
        sample(sclera, ball, columns, start, stop, scratch)
        for x in span(start, stop):
            shade[x], rows[x], columns[x] = _iris(u[x], v[x], pose, eye)
        sample(iris, rows, columns, start, stop, scratch)
        for x in span(start, stop):
            disc = eye.pupil_grey + shade[x] * (max(rows[x], eye.darkest_iris) - eye.pupil_grey)
            ball[x] = disc + white[x] * (ball[x] - disc)
        if reflection.size:
            for x in span(start, stop):
                rows[x] = f32(REFLECTION_SIDE / 2) + _TEXELS * (v[x] - pose.cornea_v)
                columns[x] = f32(REFLECTION_SIDE / 2) + _TEXELS * (u[x] - pose.cornea_u)
            sample(reflection, rows, columns, start, stop, scratch)
            for x in span(start, stop):
                ball[x] += (ONE - white[x]) * rows[x]
        for x in span(start, stop):
            grey[x] += opening[x] * (ball[x] * _lit(u[x], v[x] - upper[x], pose, eye) - grey[x])

        for x in span(0, width):
            rows[x] = _along_lashes(upper[x] - v[x], pose, eye)
            shade[x] = f32(LASH_ROWS) - rows[x]
        start, stop = positive_span(shade)
        sample(lashes, rows, lash_columns, start, stop, scratch)
        for x in span(start, stop):
            clear = ONE - rows[x] * f32(1 / 255)
            grey[x], opening[x] = grey[x] * clear, opening[x] * clear
        for x in span(0, image.shape[1]):
            image[y, x] = grey[x] * light[y, x] + glow[y, x]
            cornea[y, x] = opening[x] * light[y, x]


@inlined
def _lids(u: Any, v: Any, pose: Any, eye: Any) -> tuple[Any, Any, Any, Any]:
    """The upper margin's v, the share of the pixel between the lids, and the skin's texel."""
    upper, lower = lid_margin(u, pose.upper_lid, pose), lid_margin(u, pose.lower_lid, pose)
    opening = ramp(
        min(min(v - upper, lower - v) * eye.px_per_mm, (lower - upper) * eye.px_per_mm - HALF)
    )
    above = v + v < upper + lower
    depth = upper - v if above else v - lower
    rest = lid_margin(u, eye.lower_rest + f32(above) * (eye.upper_rest - eye.lower_rest), pose)
    # A lid that is pulled towards the eye stretches its skin.
    pulled = upper - rest if above else rest - lower
    reach = _LID_REACH_MM + pulled
    depth = depth * _LID_REACH_MM / reach if depth < reach else depth - pulled
    across = (u - pose.lid_shift) / pose.half_width
    dragged = pose.lid_drag * max(ONE - across * across - depth / _LID_REACH_MM, ZERO)
    row = _MIDDLE + _TEXELS * (-depth if above else depth)
    return upper, opening, row, _MIDDLE + _TEXELS * (u - pose.lid_shift - dragged)


@inlined
def _sclera(u: Any, v: Any, pose: Any, eye: Any) -> tuple[Any, Any, Any]:
    """The share of the pixel that is outside the limbus, and the sclera's texel."""
    du, dv = u - pose.iris_u, v - pose.iris_v
    white = ramp((_unsquash(du, dv, pose)[2] - pose.iris_radius) / eye.limbus_mm)
    return white, _MIDDLE + _TEXELS * dv, _MIDDLE + _TEXELS * du


@inlined
def _iris(u: Any, v: Any, pose: Any, eye: Any) -> tuple[Any, Any, Any]:
    """The share of the pixel that is outside the pupil, and the iris's texel."""
    du, dv, radius = _unsquash(u - pose.pupil_u, v - pose.pupil_v, pose)
    outside, middle = radius - pose.pupil_radius, f32(IRIS_SIDE / 2)
    # The iris's tissue stretches between the pupil's edge and the limbus.
    zoom = (
        middle * (f32(0.3) + f32(0.7) * outside / (pose.iris_radius - pose.pupil_radius)) / radius
    )
    edge = ramp(outside * eye.px_per_mm * pose.squash * f32(1 / 1.2))
    return edge, middle + zoom * dv, middle + zoom * du


@inlined
def _unsquash(du: Any, dv: Any, pose: Any) -> tuple[Any, Any, Any]:
    """An offset on the face as an offset in the iris's own plane, with its length."""
    extra = (du * pose.tilt_cos + dv * pose.tilt_sin) * (ONE / pose.squash - ONE)
    du, dv = du + extra * pose.tilt_cos, dv + extra * pose.tilt_sin
    return du, dv, np.sqrt(du * du + dv * dv + f32(1e-9))


@inlined
def _lit(u: Any, below_lid: Any, pose: Any, eye: Any) -> Any:
    across = (u - pose.lid_shift) / pose.half_width
    under_lid = ONE - eye.shadow * max(ONE - max(below_lid, ZERO) / eye.shadow_mm, ZERO)
    return under_lid * (ONE - eye.corner_shadow * across * across)


@inlined
def _along_lashes(above_lid: Any, pose: Any, eye: Any) -> Any:
    """The lashes' row. They point up from an open lid, and swing down over the eye as it shuts."""
    lift = eye.lash_lift - (eye.lash_lift + f32(0.7)) * pose.closure
    above_roots = above_lid - eye.lash_root_mm * (ONE - f32(0.7) * pose.closure)
    length = eye.lash_mm * max(lift if above_roots > ZERO else f32(0.2) - lift, f32(0.1))
    return abs(above_roots) * f32(LASH_ROWS) / length


@vectorised
def _shine(
    pose: Any, eye: Any, glints: NDArray, gains: NDArray, cornea: Image, image: Image
) -> None:
    height, width = image.shape
    for i in range(len(glints)):
        u, v = pose.cornea_u + glints[i, 0], pose.cornea_v + glints[i, 1]
        at_x = pose.origin_x + eye.px_per_mm**2 * (eye.cos * u - eye.sin * v)
        at_y = pose.origin_y + eye.px_per_mm**2 * (eye.sin * u + eye.cos * v)
        sigma = glints[i, 2] * eye.px_per_mm
        reach = int(4.3 * sigma) + 1
        xs = np.arange(max(int(at_x) - reach, 0), min(int(at_x) + reach + 1, width))
        profile = gains[i] * glints[i, 3] * np.exp(-0.5 * ((xs - at_x) / sigma) ** 2)
        for y in range(max(int(at_y) - reach, 0), min(int(at_y) + reach + 1, height)):
            fading = math.exp(-0.5 * ((y - at_y) / sigma) ** 2)
            for k, x in enumerate(xs):
                image[y, x] += cornea[y, x] * fading * profile[k]
