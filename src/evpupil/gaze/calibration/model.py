"""A finished calibration: its file, and adding gaze columns to a track."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.gaze.bridge import BlinkBridge, carry
from evpupil.gaze.calibration.eyeball import Eyeball, look
from evpupil.gaze.calibration.shapes import Shapes
from evpupil.gaze.screen import Screen
from evpupil.tracks import ROW

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "evpupil calibration"
FORMAT_VERSION = 1
_LARGEST_FILE_BYTES = 2**22

GAZE_COLUMNS = ("gaze_x_px", "gaze_y_px", "gaze_x_deg", "gaze_y_deg")
"""Where the eye looks, as a `Screen`'s position and as its angles."""

GAZE_ROW = np.dtype([*ROW.descr, *((name, np.float64) for name in GAZE_COLUMNS)])
"""One row of a track with gaze."""


@dataclass(frozen=True)
class TargetCheck:
    """How one showing of a target fared.

    `error_deg` comes from a fit that never saw this position; it is None for an unseen pupil.
    """

    x_px: float
    y_px: float
    outcome: str
    error_deg: float | None


@dataclass(frozen=True, eq=False)
class Calibration:
    """The map from pupil centre to gaze, for one eye while the camera stays where it is.

    Attributes:
        offset_us: The track's clock minus the targets' clock.
        checks: Each target in order of showing, with the outcome `used`, `missed` (the eye looked
            elsewhere) or `unseen` (a blink, or no track).
        sensor: The width and height of the sensor, where the track said so.
        camera: Its name in the recording, likewise.
        eye: `left` or `right`, likewise.
    """

    eyeball: Eyeball
    screen: Screen
    offset_us: int
    checks: tuple[TargetCheck, ...]
    sensor: tuple[int, int] | None = None
    camera: str | None = None
    eye: str | None = None
    shapes: Shapes | None = None

    @property
    def targets_used(self) -> int:
        """How many showings the fit rests on."""
        return len(self._errors_deg)

    @property
    def error_deg(self) -> float:
        """The mean error on the used targets, each left out in turn."""
        return float(np.mean(self._errors_deg))

    @property
    def max_error_deg(self) -> float:
        """The largest of those errors."""
        return max(self._errors_deg)

    @property
    def summary(self) -> dict[str, Any]:
        """What a track records of the calibration that gave its gaze."""
        errors = {"error_deg": self.error_deg, "max_error_deg": self.max_error_deg}
        return {"screen": asdict(self.screen), **errors}

    def record(self, bridged: bool) -> dict[str, Any]:
        """The `summary`, which also says so if a `BlinkBridge` filled the track's gaps."""
        return self.summary | ({"bridged": True} if bridged else {})

    @overload
    def apply(self, rows: NDArray, bridge: BlinkBridge | None = None) -> NDArray: ...
    @overload
    def apply(self, rows: pd.DataFrame, bridge: BlinkBridge | None = None) -> pd.DataFrame: ...
    def apply(
        self, rows: NDArray | pd.DataFrame, bridge: BlinkBridge | None = None
    ) -> NDArray | pd.DataFrame:
        """A copy of a track, or of the rows from `Tracker.feed`, with `GAZE_COLUMNS` added.

        Gaze is NaN where there is no pupil, unless a `bridge` fills it in. Positions may lie off
        the screen. A DataFrame gains `summary` in its `attrs`, and is refused if they fail
        `check_source`.
        """
        if not (bridge is None or isinstance(bridge, BlinkBridge)):
            raise InputError(f"the bridge must be an evpupil.BlinkBridge(), not {bridge!r}")
        memory = bridge._memory if bridge else None
        if isinstance(rows, np.ndarray):
            if rows.dtype != ROW or rows.ndim != 1:
                raise InputError(
                    f"rows must be as Tracker.feed gives them, not {rows.shape} of {rows.dtype}"
                )
            # Every field is a whole number of 8-byte words, and copying words is several times
            # faster than copying fields: this runs once a millisecond in a live stream.
            words = np.frombuffer(np.ascontiguousarray(rows))
            extended = np.empty(len(rows) * (_ROW_WORDS + len(GAZE_COLUMNS)))
            _extend(words, _ROW_WORDS, extended, memory, *self._geometry)
            return np.frombuffer(extended, GAZE_ROW)
        self.check_source(rows.attrs)
        if bridge and not ("t_us" in rows and rows["t_us"].is_monotonic_increasing):
            raise InputError("to bridge blinks, every row needs a t_us; sort the track by it")
        t_us = rows["t_us"].to_numpy(np.int64) if bridge else np.zeros(len(rows), np.int64)
        # The first three words of a `ROW`, in which the time keeps the bits of an integer.
        starts = np.column_stack([t_us.view(float), rows[["x_px", "y_px"]].to_numpy(float)])
        gaze = np.empty((len(rows), 3 + len(GAZE_COLUMNS)))
        _extend(starts.ravel(), 3, gaze.ravel(), memory, *self._geometry)
        track = rows.assign(**dict(zip(GAZE_COLUMNS, gaze.T[3:], strict=True)))
        track.attrs["calibration"] = self.record(bridged=bridge is not None)
        return track

    def check_source(self, record: Mapping[Any, Any]) -> None:
        """Refuse a track whose record names another sensor size, `camera` or `eye`."""
        if "width" in record:
            self.check_sensor(record["width"], record["height"])
        for key, own in (("eye", self.eye), ("camera", self.camera)):
            if own and record.get(key) and record[key] != own:
                raise InputError(
                    f"the calibration was made for the {key} {own!r}, but this track is of "
                    f"{record[key]!r}; each {key} needs its own calibration"
                )

    def check_sensor(self, width: int, height: int) -> None:
        """Refuse a recording that cannot come from the camera that was calibrated."""
        if self.sensor not in (None, (width, height)):
            made_on = "x".join(map(str, self.sensor or ()))
            raise InputError(
                f"the calibration was made on a {made_on} sensor, but this one is "
                f"{width}x{height}; calibrate with the camera that recorded these events"
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON."""
        content = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "screen": asdict(self.screen),
            "sensor": self.sensor,
            "camera": self.camera,
            "eye": self.eye,
            "offset_us": self.offset_us,
            "projection": self.eyeball.projection.tolist(),
            "side": self.eyeball.side,
            "targets": [asdict(check) for check in self.checks],
        }
        with atomic_path(path) as partial:
            partial.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Calibration:
        """Read what `save` or `evpupil calibrate` wrote."""
        try:
            with Path(path).open("rb") as file:
                content = json.loads(file.read(_LARGEST_FILE_BYTES))
            name, version = content["format"], content["format_version"]
        except OSError as error:
            raise InputError(f"cannot read the calibration {path}: {error.strerror}") from error
        except ValueError, KeyError, TypeError, RecursionError:
            name = version = None
        if name != FORMAT:
            raise InputError(f"{path} is not a calibration; make one with `evpupil calibrate`")
        if version != FORMAT_VERSION:
            raise InputError(
                f"{path} is a calibration of format version {version}, but this evpupil reads "
                f"version {FORMAT_VERSION}; run `evpupil calibrate` again"
            )
        try:
            return cls._from_content(content)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"the calibration {path} is damaged: {error!r}") from error

    @classmethod
    def _from_content(cls, content: dict) -> Calibration:
        eyeball = Eyeball(np.array(content["projection"], float), float(content["side"]))
        if eyeball.projection.shape != (3, 4) or not np.isfinite(eyeball.projection).all():
            raise ValueError("projection must be 3 rows of 4 numbers")
        if abs(eyeball.side) != 1:
            raise ValueError("side must be 1 or -1")
        checks = tuple(TargetCheck(**check) for check in content["targets"])
        if not any(check.outcome == "used" for check in checks):
            raise ValueError("targets must list those that were used")
        sensor = tuple(content["sensor"]) if content["sensor"] else None
        source = sensor, content.get("camera"), content.get("eye")
        return cls(eyeball, Screen(**content["screen"]), int(content["offset_us"]), checks, *source)

    @property
    def _errors_deg(self) -> list[float]:
        return [check.error_deg or 0.0 for check in self.checks if check.outcome == "used"]

    @cached_property
    def _geometry(self) -> tuple[NDArray, float, NDArray]:
        return *self.eyeball, np.array([self.screen.size_px / 2, self.screen.distance_px])


_ROW_WORDS = ROW.itemsize // 8


@compiled(error_model="numpy")
def _extend(
    rows: NDArray,
    words: int,
    out: NDArray,
    memory: NDArray | None,
    projection: NDArray,
    side: float,
    screen: NDArray,
) -> None:
    """Copy flat rows of `words` numbers, t_us, x_px and y_px first, and add their gaze."""
    integers = rows.view(np.int64)
    for i in range(len(rows) // words):
        source, target = i * words, i * (words + 4)
        for word in range(words):
            out[target + word] = rows[source + word]
        x, y, z = look(projection, side, rows[source + 1], rows[source + 2])
        slopes = complex(x / z, y / z) if z > 0 else complex(math.nan, math.nan)
        if memory is not None:
            slopes = carry(memory, integers[source], slopes)
        for axis, slope in enumerate((slopes.real, slopes.imag)):
            out[target + words + axis] = screen[0, axis] + screen[1, axis] * slope
            out[target + words + 2 + axis] = math.degrees(math.atan(slope))
