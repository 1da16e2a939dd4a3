"""The pupil's outline, and its geometry."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Ellipse(NamedTuple):
    """An ellipse in zero-based pixel centres, with y down.

    The axes are full lengths. The angle is the major axis's, in [0, 180), from +x towards +y.
    """

    x_px: float
    y_px: float
    major_px: float
    minor_px: float
    angle_deg: float

    @classmethod
    def from_axes(cls, x: float, y: float, along: float, across: float, angle: float) -> Ellipse:
        """From full axes in either order, of which `along` points at `angle` degrees."""
        if across > along:
            along, across, angle = across, along, angle + 90
        # Twice, because a tiny negative angle rounds to 180 the first time.
        return cls(float(x), float(y), float(along), float(across), float(angle) % 180 % 180)

    @classmethod
    def fit(cls, x: ArrayLike, y: ArrayLike) -> Ellipse | None:
        """The least-squares ellipse through points, or None if they define none."""
        import cv2  # Slow to import, and the default tracker never needs it.

        points = np.column_stack([x, y]).astype(np.float32)
        if len(points) < 5:
            return None
        centre, axes, angle = cv2.fitEllipse(points)
        ellipse = cls.from_axes(centre[0], centre[1], axes[0], axes[1], angle)
        return ellipse if np.isfinite(ellipse).all() and ellipse.minor_px > 0 else None

    def normalised_radius(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """Each point's distance from the centre, scaled so that the outline is at 1."""
        cos, sin = self._direction()
        dx, dy = np.subtract(x, self.x_px, dtype=float), np.subtract(y, self.y_px, dtype=float)
        return 2 * np.hypot(
            (cos * dx + sin * dy) / self.major_px, (cos * dy - sin * dx) / self.minor_px
        )

    def outline(self, points: int = 64) -> NDArray[np.float64]:
        """Points around the outline, as (points, 2) of x and y."""
        cos, sin = self._direction()
        phase = np.linspace(0, 2 * np.pi, points, endpoint=False)
        u, v = self.major_px / 2 * np.cos(phase), self.minor_px / 2 * np.sin(phase)
        return np.column_stack([self.x_px + cos * u - sin * v, self.y_px + sin * u + cos * v])

    def mask(self, width: int, height: int) -> NDArray[np.bool_]:
        """The pixels whose centres lie inside, as (height, width)."""
        return self.normalised_radius(np.arange(width), np.arange(height)[:, None]) <= 1

    def _direction(self) -> tuple[float, float]:
        angle = math.radians(self.angle_deg)
        return math.cos(angle), math.sin(angle)
