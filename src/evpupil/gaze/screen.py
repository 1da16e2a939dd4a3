"""The screen that is looked at, and how its pixels become angles."""

import math
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evpupil.errors import InputError

_WIDEST_FIELD_DEG = 150


@dataclass(frozen=True)
class Screen:
    """A flat screen that faces the eye, with its centre straight ahead.

    Positions are pixels from the top left, as (..., 2) of x and y. Angles are taken from the
    centre along each axis, right and down positive: the offset is `distance * tan(angle)`.
    """

    width_px: int
    height_px: int
    width_mm: float
    height_mm: float
    distance_mm: float

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 < value < math.inf:
                raise InputError(f"the screen's {name} must be above 0, not {value}")
        side_mm = max(self.width_mm, self.height_mm)
        field_deg = 2 * math.degrees(math.atan(side_mm / 2 / self.distance_mm))
        if field_deg > _WIDEST_FIELD_DEG:
            raise InputError(
                f"a screen of {side_mm:g} mm at {self.distance_mm:g} mm would span "
                f"{field_deg:.0f} degrees; give both its size and its distance in millimetres"
            )

    @property
    def size_px(self) -> NDArray[np.float64]:
        """Width and height."""
        return np.array([self.width_px, self.height_px], float)

    @property
    def distance_px(self) -> NDArray[np.float64]:
        """The eye's distance, counted in pixel widths and in pixel heights."""
        return self.distance_mm * self.size_px / (self.width_mm, self.height_mm)

    def to_degrees(self, positions_px: ArrayLike) -> NDArray[np.float64]:
        """The angles of positions."""
        offsets = np.asarray(positions_px) - self.size_px / 2
        return np.degrees(np.arctan(offsets / self.distance_px))

    def to_pixels(self, angles_deg: ArrayLike) -> NDArray[np.float64]:
        """The positions at angles."""
        return self.size_px / 2 + self.distance_px * np.tan(np.radians(angles_deg))

    def directions(self, positions_px: ArrayLike, aside_mm: float = 0) -> NDArray[np.float64]:
        """Unit vectors (..., 3) towards positions, from an eye that may sit to the right."""
        aside_px = aside_mm * self.width_px / self.width_mm
        return directions(self.to_degrees(np.asarray(positions_px) - (aside_px, 0)))

    def error_deg(self, found_px: ArrayLike, wanted_px: ArrayLike) -> NDArray[np.float64]:
        """The angle at the eye between each pair of positions."""
        return angle_between(self.directions(found_px), self.directions(wanted_px))


def directions(angles_deg: ArrayLike) -> NDArray[np.float64]:
    """Unit vectors (..., 3), x right, y down and z ahead, from a `Screen`'s angles (..., 2)."""
    slopes = np.tan(np.radians(angles_deg))
    rays = np.concatenate([slopes, np.ones_like(slopes[..., :1])], axis=-1)
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def angle_between(first: NDArray, second: NDArray) -> NDArray[np.float64]:
    """Degrees between unit vectors (..., 3); by their chord, which keeps small angles exact."""
    chord = np.linalg.norm(first - second, axis=-1)
    return np.degrees(2 * np.arcsin(np.minimum(chord / 2, 1)))
