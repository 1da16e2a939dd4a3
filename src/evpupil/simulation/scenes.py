"""Scenes without an eye, from which a tracker learns to say that it sees none."""

from collections.abc import Iterator

import cv2
import numpy as np

from evpupil.events import Events
from evpupil.simulation.sensor import sense
from evpupil.simulation.subject import Subject
from evpupil.simulation.textures import cloud
from evpupil.simulation.vectors import Image

_PICTURES = 60


def simulate_scene(seed: int) -> Events:
    """A moment of random clutter that drifts, turns and flickers before a random sensor."""
    rng, rig = np.random.default_rng([seed, 3]), Subject.draw(seed, wide=True)
    shape = (rig.camera.height, rig.camera.width)
    backdrop, things = _clutter(rng, shape), _clutter(rng, shape)
    opacity = (cloud(rng, shape, rng.uniform(60, 200)) > rng.uniform(-1, 1.5)).astype(np.float32)
    # Shift in x and y (pixels), turn (degrees) and growth, from one picture to the next.
    velocities = rng.normal(0, [0.5, 0.5, 0.15, 0.001], (2, 4)) * [[rng.random() < 0.5], [1]]
    flicker, step_us = rng.exponential(0.03) * (rng.random() < 0.3), int(rng.uniform(1e3, 2e4))

    def moved(image: Image, velocity: np.ndarray) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), velocity[2], 1 + velocity[3])
        matrix[:, 2] += velocity[:2]
        return cv2.warpAffine(image, matrix, shape[::-1], borderMode=cv2.BORDER_REFLECT)

    def pictures() -> Iterator[tuple[int, Image]]:
        for i in range(_PICTURES):
            back, front = moved(backdrop, i * velocities[0]), moved(things, i * velocities[1])
            picture = back + moved(opacity, i * velocities[1]) * (front - back)
            yield i * step_us, (picture * rng.lognormal(0, flicker)).astype(np.float32)

    return sense(rig.sensor, pictures(), rng)


def _clutter(rng: np.random.Generator, shape: tuple[int, int]) -> Image:
    """Blotches, lines, boxes and writing."""
    blotches = cloud(rng, shape, 2 ** rng.uniform(2, 7), rng.lognormal(0, 0.7))
    image = 60 * np.exp(rng.uniform(0, 0.8) * np.tanh(2 ** rng.uniform(-1, 4) * blotches))
    for _ in range(int(2 ** rng.uniform(0, 5))):
        corners = rng.uniform(0, shape[::-1]) + rng.normal(0, rng.uniform(10, 80), (4, 2))
        corners, grey = corners.astype(np.int32), (rng.uniform(5, 200),)
        first, second = corners[:2].tolist()
        match rng.integers(4):
            case 0:
                cv2.fillConvexPoly(image, corners, grey)
            case 1:
                cv2.polylines(image, [corners], False, grey, int(rng.integers(1, 8)))
            case 2:
                cv2.rectangle(image, first, second, grey, -1)
            case _:
                canvas = np.zeros(shape, np.uint8)
                cv2.putText(
                    canvas, str(rng.integers(10**6)), first, 0, rng.uniform(0.4, 2), (1,), 2
                )
                image[canvas > 0] = grey[0]
    return np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 2)), np.float32)
