"""The random surfaces of one subject: skin, lashes, iris, and the headset around them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.simulation.subject import Subject
from evpupil.simulation.traits import Anatomy
from evpupil.simulation.vectors import Image, Texture, pack

TEXELS_PER_MM = 8
SIDE = 640
"""Square textures have this many texels a side, with the eye's origin in the middle."""
LASH_ROWS = 48
IRIS_SIDE = 128
REFLECTION_SIDE = 160
_MM = (np.arange(SIDE, dtype=np.float32) - SIDE / 2) / TEXELS_PER_MM


class Textures(NamedTuple):
    """
    Attributes:
        skin: Grey levels. Rows count from the lids' margins, which meet in the middle row.
        lashes: Opacity up to 255, with rows from root to tip.
        iris: Grey levels over the unit disc.
        sclera: Grey levels.
        reflection: Grey levels around the cornea's centre; empty if it mirrors nothing.
        light: What the lighting and the headset's shadows multiply each sensor pixel by.
        glow: What the headset's lamps add to each sensor pixel.
    """

    skin: Texture
    lashes: Texture
    iris: Texture
    sclera: Texture
    reflection: Texture
    light: Image
    glow: Image


def paint(subject: Subject) -> Textures:
    """The subject's textures, the same on every call."""
    rng, anatomy = np.random.default_rng([subject.seed, 1]), subject.anatomy
    veins = 0.03 * cloud(rng, (SIDE, SIDE), 2) + 0.04 * cloud(rng, (SIDE, SIDE), 12)
    sclera = anatomy.sclera_grey * np.exp(anatomy.texture * veins)
    skin, lashes, iris = _skin(anatomy, rng), _lashes(anatomy, rng), _iris(anatomy, rng)
    light, glow = _headset(subject, rng)
    if anatomy.folds:
        _fold(skin, anatomy, rng)
    grey = subject.lighting.reflection_grey
    reflection = pack(grey * _surroundings(rng)) if grey else np.empty((0, 0), np.uint64)
    return Textures(pack(skin), pack(lashes), pack(iris), pack(sclera), reflection, light, glow)


def cloud(rng: np.random.Generator, shape: tuple[int, int], grain: float, tall: float = 1) -> Image:
    """Smooth noise of about unit variance, with blobs `grain` wide and `tall` times as high."""
    coarse = (int(shape[0] / (grain * tall)) + 2, int(shape[1] / grain) + 2)
    noise = rng.standard_normal(coarse, np.float32)
    return np.asarray(cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def _skin(anatomy: Anatomy, rng: np.random.Generator) -> NDArray:
    shape = (SIDE, SIDE)
    below = _MM[:, None] + 0.12 * cloud(rng, shape, 24)
    pores = 0.03 * cloud(rng, shape, 2.5) + 0.03 * cloud(rng, shape, 24, 0.15)
    log = anatomy.texture * anatomy.pores * (pores + 0.04 * cloud(rng, shape, 30))

    def darken(depth: float, at_mm: float, width_mm: float, pattern: Image | None = None) -> None:
        rows, band = _band(below, anatomy, at_mm, width_mm)
        log[rows] -= depth * band * (1 if pattern is None else pattern[rows])

    darken(rng.uniform(0.3, 1.2) * anatomy.lash_darkness, -anatomy.lash_root_mm - 0.5, 0.8)
    darken(rng.uniform(0, 0.6), 0, rng.uniform(0.2, 0.5))  # Shadow of the lids' margins.
    darken(rng.uniform(0, 0.5), -rng.uniform(3, 6), rng.uniform(0.3, 1))  # The lid's crease.
    darken(rng.uniform(0, 0.4), 1.5, 0.8, 1 + cloud(rng, shape, 2, 5))  # Lower lashes.
    darken(rng.uniform(0, 0.5), -rng.uniform(14, 20), 2.5, 1 + cloud(rng, shape, 5, 0.4))  # Brow.
    oily = rng.uniform(0, 0.4)
    sparkle = 2 * np.maximum(cloud(rng, shape, 3) - rng.uniform(1.2, 2.5), 0)
    darken(-1, 0.2, 0.3, sparkle)
    darken(-oily, -3, 2, sparkle)
    return anatomy.skin_grey * np.exp(log)


def _band(below: Image, anatomy: Anatomy, at_mm: float, width_mm: float) -> tuple[slice, Image]:
    """A stripe of skin along the lids: its rows, and its strength there."""
    rows = slice(*np.searchsorted(_MM, [at_mm - 3 * width_mm - 0.4, at_mm + 3 * width_mm + 0.4]))
    by_the_eye = np.exp(-np.minimum((_MM / (1.1 * anatomy.half_width_mm)) ** 6, 20))
    return rows, by_the_eye * np.exp(-(((below[rows] - at_mm) / width_mm) ** 2))


def _fold(skin: Image, anatomy: Anatomy, rng: np.random.Generator) -> None:
    """Add creases, the lower lid's wet rim, and single hairs below it and in the brow."""
    stripes = [(rng.uniform(-1, 0.8), rng.uniform(0, 0.8), rng.uniform(0.3, 0.8))]
    stripes += [(rng.uniform(0, 1), -rng.uniform(0, 1.2), rng.uniform(0.5, 1.2))]
    for at_mm in (*rng.uniform(-8, -2, 3), rng.uniform(2, 7)):
        stripes.append((rng.uniform(-0.3, 0.7), float(at_mm), rng.uniform(0.25, 0.8)))
    for depth, at_mm, width_mm in stripes:
        slant, strength = cloud(rng, (2, SIDE), 90, 1 / 90)[:, None]
        rows, band = _band(_MM[:, None] + 0.15 * slant, anatomy, at_mm, width_mm)
        skin[rows] *= np.exp(-anatomy.folds * depth * band * (1 + 0.4 * strength))
    hairs = np.zeros(skin.shape, np.uint8)
    for at_mm, spread_mm, lean in ((1.3, 0.2, 0), (-rng.uniform(11, 20), 1.5, rng.normal(0, 3))):
        count = rng.integers(10, 90)
        roots = rng.normal([0, at_mm], [0.45 * anatomy.half_width_mm, spread_mm], (count, 2))
        tips = roots + rng.normal([lean, rng.uniform(1, 3.5)], 0.6, (count, 2)) + roots * [0.1, 0]
        lines = (SIDE / 2 + TEXELS_PER_MM * np.stack([roots, tips], axis=1)).astype(np.int32)
        cv2.polylines(hairs, list(lines), False, (255,), 1, cv2.LINE_AA)
    skin *= 1 - hairs * np.float32(
        min(anatomy.folds, 1) * anatomy.lash_darkness * rng.random() / 255
    )


def _surroundings(rng: np.random.Generator) -> NDArray:
    """What the cornea mirrors: a few screens or windows, and a haze of the room."""
    shape = (REFLECTION_SIDE, REFLECTION_SIDE)
    room = rng.uniform(0, 0.12) * np.maximum(cloud(rng, shape, rng.uniform(8, 30)), 0)
    for _ in range(rng.integers(1, 7)):
        centre = REFLECTION_SIDE / 2 + TEXELS_PER_MM * rng.normal([0, -0.5], 2)
        size = TEXELS_PER_MM * np.exp(rng.uniform(-1.1, 0.9, 2))
        corners = cv2.boxPoints((centre.tolist(), size.tolist(), rng.normal(0, 15)))
        cv2.fillConvexPoly(room, corners.astype(np.int32), (rng.uniform(0.2, 1),))
    return cv2.GaussianBlur(room, (0, 0), rng.uniform(0.7, 2))


def _lashes(anatomy: Anatomy, rng: np.random.Generator) -> NDArray:
    canvas = np.zeros((2 * LASH_ROWS, 2 * SIDE), np.uint8)  # Twice the size, for thin hairs.
    fan, knots = rng.uniform(-1, 2), np.linspace(0, 1, 6)
    for root in rng.uniform(-0.95, 0.95, rng.integers(50, 170)):
        along = knots * (rng.uniform(0.35, 1) * (1 - 0.4 * root**2))
        lean_mm = (2.5 * root + fan + rng.normal(0, 0.8)) * along**1.5
        x = SIDE + 2 * TEXELS_PER_MM * (root * anatomy.half_width_mm + lean_mm)
        points = np.column_stack([x, along * (2 * LASH_ROWS - 4)]).astype(np.int32)
        cv2.polylines(canvas, [points], False, (255,), int(rng.integers(1, 4)), cv2.LINE_AA)
    opacity = cv2.resize(canvas, (SIDE, LASH_ROWS), interpolation=cv2.INTER_AREA)
    return opacity * anatomy.lash_darkness * np.linspace(1, 0.5, LASH_ROWS)[:, None]


def _iris(anatomy: Anatomy, rng: np.random.Generator) -> NDArray:
    v, u = np.mgrid[-1 : 1 : IRIS_SIDE * 1j, -1 : 1 : IRIS_SIDE * 1j]
    radius, turn = np.hypot(u, v), np.arctan2(v, u) / (2 * np.pi)
    fibres = np.interp(turn, np.arange(90) / 90, rng.normal(size=90), period=1)
    rings = np.interp(radius, np.linspace(0, 1, 7), rng.normal(size=7))
    log = 0.05 * fibres + 0.07 * rings + 0.06 * cloud(rng, radius.shape, 6)
    rim = rng.uniform(0, 0.3) * radius**4 + anatomy.limbal_ring * np.minimum(radius, 1) ** 8
    return anatomy.iris_grey * np.exp(anatomy.texture * log - rim)


def _headset(subject: Subject, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    camera = subject.camera
    width, height = camera.width, camera.height
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in (height, width))
    patches = subject.lighting.unevenness * cloud(rng, (height, width), width / 4)
    light = np.exp(patches - 0.25 * (x**2 + y[:, None] ** 2))
    glow = np.zeros_like(light)
    if camera.glasses:  # EV-Eye's Tobii glasses: pupil-sized dark blobs on stalks, and lamps.
        size = round(camera.px_per_mm)
        for across in rng.uniform(0.1, 0.9, 2):
            tip = (int(across * width), int(rng.uniform(0.8, 0.92) * height))
            cv2.line(light, tip, (tip[0] + int(rng.integers(-20, 20)), height), (0.2,), size // 2)
            cv2.circle(light, tip, int(1.5 * size), (0.1,), -1)
        for turn in rng.uniform(0, 2 * np.pi, 5):
            lamp = (width * (0.5 + 0.46 * np.cos(turn)), height * (0.5 + 0.46 * np.sin(turn)))
            cv2.circle(glow, (int(lamp[0]), int(lamp[1])), size // 2 + 1, (400,), -1)
    return light, glow
