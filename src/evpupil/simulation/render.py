"""Pictures of the eye in a given pose."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.simulation.geometry import lid_margin, lid_shape
from evpupil.simulation.subject import Subject
from evpupil.simulation.textures import (
    IRIS_SIDE,
    LASH_ROWS,
    SIDE,
    TEXELS_PER_MM,
    Image,
    Textures,
    paint,
)

_LID_REACH_MM = 9.0
"""Skin further than this from an open lid's margin stays still when the lid moves."""


class Renderer:
    """Draws one subject, in grey levels that may exceed 255."""

    def __init__(self, subject: Subject, rng: np.random.Generator) -> None:
        self._subject, self._rng = subject, rng
        self._textures = paint(subject)
        camera, lamps = subject.camera, np.random.default_rng([subject.seed, 2])
        # Each glint's u and v from the cornea's centre, its width, and its peak grey level.
        self._glints = np.column_stack(
            [
                lamps.normal(0, subject.lighting.glint_spread_mm, (camera.glints, 2))
                + 3.5 * np.sin(np.radians([camera.yaw_deg, camera.pitch_deg])),
                camera.glint_mm * lamps.uniform(0.7, 1.4, camera.glints),
                lamps.uniform(40, 160, camera.glints) / camera.glint_mm,
            ]
        )
        anatomy = subject.anatomy
        self._looks = (
            anatomy.pupil_grey,
            anatomy.limbus_mm,
            anatomy.lash_mm,
            anatomy.lash_lift,
            anatomy.lash_root_mm,
            -anatomy.upper_lid_mm,
            anatomy.lower_lid_mm,
            subject.lighting.shadow,
            subject.lighting.shadow_mm,
        )

    def __call__(self, pose: np.void) -> Image:
        """The (height, width) picture of one `POSE`. Glints flicker from call to call."""
        camera = self._subject.camera
        glints = self._glints.copy()
        glints[:, 3] *= self._rng.lognormal(0, camera.glint_flicker, len(glints))
        image = _draw(
            pose,
            self._textures,
            glints,
            lid_shape(self._subject),
            self._looks,
            camera.px_per_mm,
            math.radians(camera.roll_deg),
        )
        return np.asarray(cv2.GaussianBlur(image, (0, 0), camera.blur_px), np.float32)


@compiled(fastmath=True)
def _draw(
    pose: Any,
    textures: Textures,
    glints: NDArray,
    shape: tuple[float, float, float, float],
    looks: tuple[float, ...],
    px_per_mm: float,
    roll: float,
) -> Image:
    pupil_grey, limbus, lash_mm, lash_lift, lash_root, upper_rest, lower_rest = looks[:7]
    shadow, shadow_mm = looks[7:]
    skin, lashes, iris, sclera, light, glow = textures
    image = np.empty_like(light)
    cos, sin = math.cos(roll) / px_per_mm, math.sin(roll) / px_per_mm
    # Lashes point up from an open lid, and swing down over the eye as it shuts.
    lift = lash_lift - (lash_lift + 0.7) * pose.closure
    up, down = LASH_ROWS / (lash_mm * max(lift, 0.1)), LASH_ROWS / (lash_mm * max(0.2 - lift, 0.1))
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            dx, dy = x - pose.origin_x, y - pose.origin_y
            u, v = cos * dx + sin * dy, cos * dy - sin * dx
            upper = lid_margin(u, pose.upper_lid, shape)
            lower = lid_margin(u, pose.lower_lid, shape)
            column = SIDE / 2 + TEXELS_PER_MM * (u - shape[0])
            opening = _step(min(v - upper, lower - v, lower - upper - 0.5 / px_per_mm) * px_per_mm)
            grey = 0.0
            if opening < 1:
                if 2 * v < upper + lower:
                    depth = -_unstretch(upper - v, upper - lid_margin(u, upper_rest, shape))
                else:
                    depth = _unstretch(v - lower, lid_margin(u, lower_rest, shape) - lower)
                grey = (1 - opening) * _sample(skin, SIDE / 2 + TEXELS_PER_MM * depth, column)
            if opening > 0:
                eye = _eyeball(u, v, pose, iris, sclera, pupil_grey, limbus, px_per_mm)
                lit = 1 - shadow * max(1 - max(v - upper, 0.0) / shadow_mm, 0.0)
                grey += opening * (eye * lit + _shine(u, v, pose, glints))
            above_roots = upper - v - lash_root * (1 - 0.7 * pose.closure)
            along = above_roots * up if above_roots > 0 else -above_roots * down
            if along < LASH_ROWS:
                grey *= 1 - _sample(lashes, along, column)
            image[y, x] = grey * light[y, x] + glow[y, x]
    return image


@compiled(fastmath=True, inline="always")
def _eyeball(
    u: float,
    v: float,
    pose: Any,
    iris: Image,
    sclera: Image,
    pupil_grey: float,
    limbus_mm: float,
    px_per_mm: float,
) -> float:
    du, dv = u - pose.iris_u, v - pose.iris_v
    disc_u, disc_v = _unsquash(du, dv, pose)
    white = _step((math.sqrt(disc_u**2 + disc_v**2) - pose.iris_radius) / limbus_mm)
    grey = white * _sample(sclera, SIDE / 2 + TEXELS_PER_MM * dv, SIDE / 2 + TEXELS_PER_MM * du)
    if white < 1:
        disc_u, disc_v = _unsquash(u - pose.pupil_u, v - pose.pupil_v, pose)
        radius = math.sqrt(disc_u**2 + disc_v**2) + 1e-6
        outside = radius - pose.pupil_radius
        # The iris's tissue stretches between the pupil's edge and the limbus.
        zoom = (
            IRIS_SIDE / 2 * (0.3 + 0.7 * outside / (pose.iris_radius - pose.pupil_radius)) / radius
        )
        tissue = _sample(iris, IRIS_SIDE / 2 + zoom * disc_v, IRIS_SIDE / 2 + zoom * disc_u)
        edge = _step(outside * px_per_mm * pose.squash / 1.2)
        grey += (1 - white) * (pupil_grey + edge * max(tissue - pupil_grey, 0.0))
    return grey


@compiled(fastmath=True, inline="always")
def _shine(u: float, v: float, pose: Any, glints: NDArray) -> float:
    grey = 0.0
    for i in range(len(glints)):
        du, dv = u - pose.cornea_u - glints[i, 0], v - pose.cornea_v - glints[i, 1]
        distance = (du * du + dv * dv) / (2 * glints[i, 2] ** 2)
        if distance < 9:
            grey += glints[i, 3] * math.exp(-distance)
    return grey


@compiled(fastmath=True, inline="always")
def _unsquash(du: float, dv: float, pose: Any) -> tuple[float, float]:
    """An offset on the face, as an offset in the iris's own plane."""
    extra = (du * pose.tilt_cos + dv * pose.tilt_sin) * (1 / pose.squash - 1)
    return du + extra * pose.tilt_cos, dv + extra * pose.tilt_sin


@compiled(fastmath=True, inline="always")
def _unstretch(depth: float, pulled: float) -> float:
    """How far from the margin this skin lay before its lid was pulled towards the eye."""
    reach = _LID_REACH_MM + pulled
    return depth * _LID_REACH_MM / reach if depth < reach else depth - pulled


@compiled(fastmath=True, inline="always")
def _step(distance: float) -> float:
    return min(max(distance + 0.5, 0.0), 1.0)


@compiled(fastmath=True, inline="always")
def _sample(texture: Image, row: float, column: float) -> float:
    row = min(max(row, 0.0), texture.shape[0] - 1.001)
    column = min(max(column, 0.0), texture.shape[1] - 1.001)
    i, j = np.uint32(row), np.uint32(column)
    top = texture[i, j] + (column - j) * (texture[i, j + 1] - texture[i, j])
    bottom = texture[i + 1, j] + (column - j) * (texture[i + 1, j + 1] - texture[i + 1, j])
    return top + (row - i) * (bottom - top)
