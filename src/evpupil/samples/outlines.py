"""An outline for labels that are centres alone, since PupilUNet learns only from donuts."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import Events

_REACH_PX = 64
_MAJORS_PX = range(10, 90, 2)
_ASPECTS = (1, 0.9, 0.8, 0.7, 0.6, 0.5)
_ANGLES_DEG = range(0, 180, 15)


def common_outline(windows: Iterable[Events], centres: NDArray) -> Ellipse:
    """The ellipse about (0, 0) that is clearest when the windows are laid centre on centre.

    It is the one along which events are densest, compared with just inside and outside it, and
    all the way round, which a lid's edge is not. It is a pupil's mean outline where that shows.
    """
    side = 2 * _REACH_PX + 1
    density = np.zeros((side, side), np.float32)
    for events, (x, y) in zip(windows, centres, strict=True):
        dx, dy = np.rint([events.x - x, events.y - y]).astype(int) + _REACH_PX
        near = (dx >= 0) & (dx < side) & (dy >= 0) & (dy < side)
        density[dy[near], dx[near]] += 1  # Once for each pixel, so hot ones do not count for more.
    ridges = cv2.GaussianBlur(density, (0, 0), 1.5) - cv2.GaussianBlur(density, (0, 0), 6)

    def clarity(ellipse: Ellipse) -> float:
        x, y = np.rint(ellipse.outline()).astype(int).T + _REACH_PX
        along = ridges[y, x]
        return float(np.mean(np.sign(along) * np.sqrt(np.abs(along))) * np.sqrt(ellipse.minor_px))

    shapes = [(aspect, angle) for aspect in _ASPECTS for angle in _ANGLES_DEG]
    return max(
        (Ellipse(0, 0, a, a * k, angle) for a in _MAJORS_PX for k, angle in shapes), key=clarity
    )
