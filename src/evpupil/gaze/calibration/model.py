"""A finished calibration of one eye or two, and its file."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.gaze.bridge import BlinkBridge
from evpupil.gaze.calibration.columns import pack
from evpupil.gaze.calibration.eye import EyeModel, TargetCheck
from evpupil.gaze.calibration.stream import GazeStream
from evpupil.gaze.screen import Screen
from evpupil.io.tracks.eyes import EYES, eye_record, is_binocular

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "evpupil calibration"
FORMAT_VERSION = 2
_LARGEST_FILE_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Calibration:
    """The map from pupils to gaze, while the cameras stay where they are.

    Attributes:
        eyes: One, or the left and the right.
        offset_us: The track's clock minus the targets' clock.
        source: A digest of the track that `evpupil calibrate` was given.
    """

    eyes: tuple[EyeModel, ...]
    screen: Screen
    offset_us: int = 0
    source: str | None = None

    @property
    def checks(self) -> tuple[TargetCheck, ...]:
        """How each target fared, in order of showing, for one eye after the other."""
        return tuple(check for model in self.eyes for check in model.checks)

    @property
    def targets_used(self) -> int:
        """How many showings the fit rests on, for the eye with fewer."""
        return min(len(_errors_deg(model.checks)) for model in self.eyes)

    @property
    def error_deg(self) -> float:
        """The mean error on the used targets, each left out in turn."""
        return float(np.mean(_errors_deg(self.checks)))

    @property
    def max_error_deg(self) -> float:
        """The largest of those errors."""
        return max(_errors_deg(self.checks))

    @property
    def summary(self) -> dict[str, Any]:
        """What a track records of the calibration that gave its gaze."""
        summary = {"screen": asdict(self.screen), **_errors(self.checks)}
        if len(self.eyes) == 2:
            summary["eyes"] = {model.eye: _errors(model.checks) for model in self.eyes}
        return summary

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
        """A copy of a track, or of the rows from `Tracker.feed`, with gaze and `pupil_mm` added.

        Gaze is NaN where there is no pupil, unless a `bridge` fills it in. Positions may lie off
        the screen. A DataFrame gains `summary` in its `attrs`, and is refused if they or its
        pupils show another source. For packets, `stream` does the same, and remembers two eyes.
        """
        if isinstance(rows, np.ndarray):
            return self.stream(bridge).extend(rows)
        own = self.for_track(rows)
        track = own.stream(bridge).table(rows)
        track.attrs["calibration"] = own.record(bridged=bridge is not None)
        return track

    def stream(self, bridge: BlinkBridge | None = None) -> GazeStream:
        """A function that adds gaze to each packet of one recording in turn."""
        return GazeStream(self.eyes, self._constants, bridge)

    def for_source(self, record: Mapping[Any, Any]) -> Calibration:
        """The part that suits a track with this record: all, or the one eye that it names.

        Raises:
            InputError: The record names another sensor size, `camera` or `eye`.
        """
        if "eyes" in record:
            if len(self.eyes) == 1:
                raise InputError(
                    "the calibration is of one eye, but the track has two; calibrate both, or "
                    "choose one eye"
                )
            for eye, model in zip(EYES, self.eyes, strict=True):
                model.check_source(eye_record(record, eye))
            return self
        if len(self.eyes) == 1:
            self.eyes[0].check_source(record)
            return self
        if record.get("eye") not in EYES:
            raise InputError("the calibration is of two eyes; say which this track is, with --eye")
        return replace(self, eyes=(self.eyes[EYES.index(record["eye"])],)).for_source(record)

    def for_track(self, track: pd.DataFrame) -> Calibration:
        """`for_source`, by a track's `attrs` and columns."""
        record = {key: value for key, value in track.attrs.items() if key != "eyes"}
        eyes = {"eyes": track.attrs.get("eyes", {})} if is_binocular(track) else {}
        return self.for_source(record | eyes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON."""
        content = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "source": self.source,
            "screen": asdict(self.screen),
            "offset_us": self.offset_us,
            "eyes": [model.to_json() for model in self.eyes],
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
        if version not in (1, FORMAT_VERSION):
            raise InputError(
                f"{path} is a calibration of format version {version}, but this evpupil reads "
                f"up to {FORMAT_VERSION}; upgrade it"
            )
        try:
            eyes = tuple(map(EyeModel.from_json, [content] if version == 1 else content["eyes"]))
            if len(eyes) != 1 and tuple(model.eye for model in eyes) != EYES:
                raise ValueError("eyes must be one, or the left and the right")
            screen = Screen(**content["screen"])
            return cls(eyes, screen, int(content["offset_us"]), content.get("source"))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"the calibration {path} is damaged: {error!r}") from error

    @cached_property
    def _constants(self) -> NDArray[np.float64]:
        return pack(self.screen, self.eyes)


def _errors_deg(checks: Sequence[TargetCheck]) -> list[float]:
    return [check.error_deg or 0.0 for check in checks if check.outcome == "used"]


def _errors(checks: Sequence[TargetCheck]) -> dict[str, Any]:
    errors_deg = _errors_deg(checks)
    return {"error_deg": float(np.mean(errors_deg)), "max_error_deg": max(errors_deg)}
