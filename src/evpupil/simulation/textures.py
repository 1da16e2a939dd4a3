"""The random surfaces of one subject: skin, lashes, iris, and the headset around them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.simulation.subject import Anatomy, Subject

Image = NDArray[np.float32]

TEXELS_PER_MM = 8
SIDE = 640
"""Square textures have this many texels a side, with the eye's origin in the middle."""
LASH_ROWS = 48
IRIS_SIDE = 128


class Textures(NamedTuple):
    """
    Attributes:
        skin: Grey levels. Rows count from the lids' margins, which meet in the middle row.
        lashes: Opacity, with rows from root to tip.
        iris: Grey levels over the unit disc.
        sclera: Grey levels.
        light: What the lighting and the headset's shadows multiply each sensor pixel by.
        glow: What the headset's lamps add to each sensor pixel.
    """

    skin: Image
    lashes: Image
    iris: Image
    sclera: Image
    light: Image
    glow: Image


def paint(subject: Subject) -> Textures:
    """The subject's textures, the same on every call."""
    rng, anatomy = np.random.default_rng([subject.seed, 1]), subject.anatomy
    veins = 0.03 * cloud(rng, (SIDE, SIDE), 2) + 0.04 * cloud(rng, (SIDE, SIDE), 12)
    sclera = anatomy.sclera_grey * np.exp(anatomy.texture * veins)
    layers = (_skin(anatomy, rng), _lashes(anatomy, rng), _iris(anatomy, rng), sclera)
    return Textures(*(a.astype(np.float32) for a in (*layers, *_headset(subject, rng))))


def cloud(rng: np.random.Generator, shape: tuple[int, int], grain: float, tall: float = 1) -> Image:
    """Smooth noise of about unit variance, with blobs `grain` wide and `tall` times as high."""
    coarse = (int(shape[0] / (grain * tall)) + 2, int(shape[1] / grain) + 2)
    noise = rng.standard_normal(coarse, np.float32)
    return np.asarray(cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def _skin(anatomy: Anatomy, rng: np.random.Generator) -> NDArray:
    shape = (SIDE, SIDE)
    across = (np.arange(SIDE, dtype=np.float32) - SIDE / 2) / TEXELS_PER_MM
    below = across[:, None] + 0.12 * cloud(rng, shape, 24)
    by_the_eye = np.exp(-((across / (1.1 * anatomy.half_width_mm)) ** 6))

    def band(at_mm: float, width_mm: float) -> NDArray:
        return by_the_eye * np.exp(-(((below - at_mm) / width_mm) ** 2))

    pores = 0.03 * cloud(rng, shape, 2.5) + 0.03 * cloud(rng, shape, 24, 0.15)
    log = anatomy.texture * (pores + 0.04 * cloud(rng, shape, 30))
    log -= rng.uniform(0.3, 1.2) * anatomy.lash_darkness * band(-anatomy.lash_root_mm - 0.5, 0.8)
    log -= rng.uniform(0, 0.6) * band(0, rng.uniform(0.2, 0.5))  # Shadow of the lids' margins.
    log -= rng.uniform(0, 0.5) * band(-rng.uniform(3, 6), rng.uniform(0.3, 1))  # The lid's crease.
    log -= rng.uniform(0, 0.4) * band(1.5, 0.8) * (1 + cloud(rng, shape, 2, 5))  # Lower lashes.
    log -= rng.uniform(0, 0.5) * band(-rng.uniform(14, 20), 2.5) * (1 + cloud(rng, shape, 5, 0.4))
    wet = band(0.2, 0.3) + rng.uniform(0, 0.4) * band(-3, 2)
    log += wet * 2 * np.maximum(cloud(rng, shape, 3) - rng.uniform(1.2, 2.5), 0)
    return anatomy.skin_grey * np.exp(log)


def _lashes(anatomy: Anatomy, rng: np.random.Generator) -> NDArray:
    canvas = np.zeros((2 * LASH_ROWS, 2 * SIDE), np.uint8)  # Twice the size, for thin hairs.
    fan = rng.uniform(-1, 2)
    for root in rng.uniform(-0.95, 0.95, rng.integers(50, 170)):
        along = np.linspace(0, rng.uniform(0.35, 1) * (1 - 0.4 * root**2), 6)
        lean_mm = (2.5 * root + fan + rng.normal(0, 0.8)) * along**1.5
        x = SIDE + 2 * TEXELS_PER_MM * (root * anatomy.half_width_mm + lean_mm)
        points = np.column_stack([x, along * (2 * LASH_ROWS - 4)]).astype(np.int32)
        cv2.polylines(canvas, [points], False, (255,), int(rng.integers(1, 4)), cv2.LINE_AA)
    opacity = cv2.resize(canvas, (SIDE, LASH_ROWS), interpolation=cv2.INTER_AREA) / 255
    return opacity * anatomy.lash_darkness * np.linspace(1, 0.5, LASH_ROWS)[:, None]


def _iris(anatomy: Anatomy, rng: np.random.Generator) -> NDArray:
    v, u = np.mgrid[-1 : 1 : IRIS_SIDE * 1j, -1 : 1 : IRIS_SIDE * 1j]
    radius, turn = np.hypot(u, v), np.arctan2(v, u) / (2 * np.pi)
    fibres = np.interp(turn, np.arange(90) / 90, rng.normal(size=90), period=1)
    rings = np.interp(radius, np.linspace(0, 1, 7), rng.normal(size=7))
    log = 0.05 * fibres + 0.07 * rings + 0.06 * cloud(rng, radius.shape, 6)
    return anatomy.iris_grey * np.exp(anatomy.texture * log - rng.uniform(0, 0.3) * radius**4)


def _headset(subject: Subject, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    camera = subject.camera
    width, height = camera.width, camera.height
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    patches = subject.lighting.unevenness * cloud(rng, (height, width), width / 4)
    light = np.exp(patches - 0.25 * (x**2 + y**2))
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
