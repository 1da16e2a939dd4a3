"""One eye's part of a calibration, and whether a track can be of that eye."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.eyeball import Eyeball
from evpupil.gaze.calibration.shapes import Shapes
from evpupil.gaze.screen import Screen

PUPIL_DEPTH_MM = 10.3
"""From an adult eye's centre of rotation to the pupil as the cornea shows it."""
CAMERA_DISTANCE_MM = 55.0
"""From that centre to the lens, unless the user says otherwise."""

# A slip of some 10 degrees passes these, so that its track can still be had and corrected.
_OFF_THE_BALL_RADII = 0.1
_CONTRARY_SQUASH, _CONTRARY_SCATTERS = 0.25, 4.0


@dataclass(frozen=True)
class TargetCheck:
    """How one showing of a target fared: `used`, `missed` or `unseen` (a blink, or no track).

    `error_deg` comes from a fit that never saw this position; it is None for an unseen pupil.
    """

    x_px: float
    y_px: float
    outcome: str
    error_deg: float | None


@dataclass(frozen=True, eq=False)
class EyeModel:
    """The map from a pupil to its gaze and diameter, while the camera stays where it is.

    Attributes:
        checks: Each target, in order of showing.
        shapes: None if the track's ellipses said nothing of the eyeball.
        aside_mm: How far the eye is to the right of the point that faces the screen's centre.
        lenient: Whether it was made with no limit on its error. No pupils are then refused.
        sensor: The sensor's width and height, where the track said so.
        camera: Its name in the recording, likewise.
        eye: `left` or `right`, likewise.
    """

    eyeball: Eyeball
    checks: tuple[TargetCheck, ...]
    shapes: Shapes | None = None
    aside_mm: float = 0.0
    lenient: bool = False
    camera_distance_mm: float = CAMERA_DISTANCE_MM
    sensor: tuple[int, int] | None = None
    camera: str | None = None
    eye: str | None = None

    def __post_init__(self) -> None:
        if not 1.5 * PUPIL_DEPTH_MM < self.camera_distance_mm < math.inf:
            raise InputError(
                f"the camera cannot be {self.camera_distance_mm:g} mm from the eyeball's centre"
            )

    def pupils_at(self, screen: Screen, positions_px: NDArray) -> NDArray[np.float64]:
        """Where looks at these positions put the pupil's centre."""
        return self.eyeball.pupils(screen.directions(positions_px, self.aside_mm))

    def size_scale(self, screen: Screen) -> NDArray[np.float64]:
        """Four numbers s, such that a pixel at the pupil spans `s @ (gaze, 1)` millimetres.

        That is in proportion to the pupil's distance from the camera, and such that the eyeball
        has the usual size.
        """
        used_px = [(check.x_px, check.y_px) for check in self.checks if check.outcome == "used"]
        gazes = screen.directions(used_px, self.aside_mm)
        nearer = PUPIL_DEPTH_MM / self.camera_distance_mm * self.eyeball.towards_camera()
        radius_px = np.mean(self.eyeball.px_per_radian(gazes) * (1 - gazes @ nearer))
        return PUPIL_DEPTH_MM / radius_px * np.append(-nearer, 1)

    def shifted(self, shift_px: NDArray) -> EyeModel:
        """The same eye after its picture has moved on the sensor."""
        projection, shapes = self.eyeball.projection.copy(), self.shapes
        projection[:2] += np.outer(shift_px, projection[2])
        if shapes:
            x_px, y_px = (shapes[:2] + shift_px).tolist()
            shapes = shapes._replace(centre_x_px=x_px, centre_y_px=y_px)
        return replace(self, eyeball=Eyeball(projection, self.eyeball.side), shapes=shapes)

    def contradicts(self, pupils_px: NDArray, squashed: NDArray) -> NDArray[np.bool_]:
        """Which pupils lie off the eyeball, or have a shape that it cannot show at their place."""
        off_px = np.hypot(*(self.eyeball.pupils(self.eyeball.look(pupils_px)) - pupils_px).T)
        contrary = off_px > _OFF_THE_BALL_RADII * self.eyeball.radius_px()
        if self.shapes:
            limit = max(_CONTRARY_SCATTERS, _CONTRARY_SQUASH / self.shapes.scatter)
            contrary |= self.shapes.misfits(pupils_px, squashed) > limit
        return contrary

    def check_source(self, record: Mapping[Any, Any]) -> None:
        """Refuse a track whose record names another sensor size, `camera` or `eye`."""
        size = record.get("width"), record.get("height")
        if self.sensor and size[0] and size != self.sensor:
            raise InputError(
                f"the calibration was made on a {self.sensor[0]}x{self.sensor[1]} sensor, but this "
                f"one is {size[0]}x{size[1]}; calibrate with the camera that recorded these events"
            )
        for key, own in (("eye", self.eye), ("camera", self.camera)):
            if own and record.get(key) and record[key] != own:
                raise InputError(
                    f"the calibration was made for the {key} {own!r}, but this track is of "
                    f"{record[key]!r}; each {key} needs its own calibration"
                )

    def to_json(self) -> dict[str, Any]:
        """Its entry in a calibration's file."""
        return {name: getattr(self, name) for name in _PLAIN} | {
            "projection": self.eyeball.projection.tolist(),
            "side": self.eyeball.side,
            "shapes": self.shapes and self.shapes._asdict(),
            "targets": [asdict(check) for check in self.checks],
        }

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> EyeModel:
        """The reverse. What format 1 lacks takes its default."""
        eyeball = Eyeball(np.array(entry["projection"], float), float(entry["side"]))
        if eyeball.projection.shape != (3, 4) or not np.isfinite(eyeball.projection).all():
            raise ValueError("projection must be 3 rows of 4 numbers")
        if abs(eyeball.side) != 1:
            raise ValueError("side must be 1 or -1")
        checks = tuple(TargetCheck(**check) for check in entry["targets"])
        if not any(check.outcome == "used" for check in checks):
            raise ValueError("targets must list those that were used")
        shapes = entry.get("shapes") and Shapes(
            *(float(entry["shapes"][k]) for k in Shapes._fields)
        )
        plain = {name: kind(entry[name]) for name, kind in _PLAIN.items() if entry.get(name)}
        return cls(eyeball, checks, shapes, **plain)


_PLAIN: dict[str, type] = {
    "eye": str,
    "camera": str,
    "sensor": tuple,
    "aside_mm": float,
    "lenient": bool,
    "camera_distance_mm": float,
}
