"""The public face of both tracking methods."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events, check_sensor
from evpupil.tracking.default.detector import DefaultDetector
from evpupil.tracking.default.tracker import RATE_HZ, DefaultTracker
from evpupil.tracking.models import Model
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import ThesisSettings
from evpupil.tracking.thesis.tracker import ThesisTracker

if TYPE_CHECKING:
    import pandas as pd

SHIPPED_MODEL = Path(__file__).parents[1] / "weights" / "default.onnx"
_MODEL_KINDS = {"default": "default", "thesis": "pupil_unet"}

ModelPath = str | os.PathLike[str] | None


class Detector:
    """Finds the pupil in a window of events, knowing nothing of earlier windows.

    Args:
        method: "default" or "thesis".
        model: An ONNX file that the workflow trained. The default method ships with its own.
        settings: The thesis method's.
    """

    def __init__(
        self,
        method: str = "default",
        model: ModelPath = None,
        settings: ThesisSettings | None = None,
    ) -> None:
        loaded = _load(method, model, settings)
        self._detector = (
            ThesisDetector(loaded, settings) if method == "thesis" else DefaultDetector(loaded)
        )

    def detect(self, events: Events) -> Ellipse | None:
        """The pupil at the last event, or None if these events do not show one."""
        return self._detector.detect(events)


class Tracker:
    """Follows the pupil through a stream. The rows do not depend on how the stream is cut.

    Args:
        method, model, settings: As for `Detector`.
        rate_hz: The default method's rows per second, 1000 unless given. The thesis method
            gives a row per slice of events instead.

    Attributes:
        info: The method, model, rate and sensor, as a track file records them.
    """

    def __init__(
        self,
        width: int,
        height: int,
        method: str = "default",
        model: ModelPath = None,
        rate_hz: float | None = None,
        settings: ThesisSettings | None = None,
    ) -> None:
        check_sensor(width, height)
        if method == "thesis" and rate_hz is not None:
            raise InputError("the thesis method gives a row per slice of events, not at a rate")
        loaded = _load(method, model, settings)
        self.width, self.height, self.method = width, height, method
        rate_hz = RATE_HZ if rate_hz is None else rate_hz
        self.info: dict[str, Any] = {
            "method": method,
            "model": loaded.path.name,
            "model_digest": loaded.digest,
            "rate_hz": rate_hz if method == "default" else None,
            "width": width,
            "height": height,
        }
        self._tracker = (
            ThesisTracker(width, height, loaded, settings)
            if method == "thesis"
            else DefaultTracker(width, height, loaded, rate_hz)
        )

    def feed(self, packet: Events) -> NDArray[np.void]:
        """The rows that this packet completes, as a structured array of `evpupil.tracks.ROW`."""
        if (packet.width, packet.height) != (self.width, self.height):
            raise InputError(
                f"the packet is from a {packet.width}x{packet.height} sensor, "
                f"but the tracker was made for {self.width}x{self.height}"
            )
        return self._tracker.feed(packet)


def track(
    events: Events,
    method: str = "default",
    model: ModelPath = None,
    rate_hz: float | None = None,
    settings: ThesisSettings | None = None,
) -> pd.DataFrame:
    """The track of a whole recording, with what made it in `attrs`. Arguments are `Tracker`'s."""
    import pandas as pd  # Slow to import, and a live stream does without it.

    if not isinstance(events, Events):
        raise InputError(f"track takes Events, not {type(events).__name__}; see read_events")
    tracker = Tracker(events.width, events.height, method, model, rate_hz, settings)
    rows = pd.DataFrame(tracker.feed(events))
    rows.attrs.update(tracker.info.items())
    return rows


def _load(method: str, model: ModelPath, settings: ThesisSettings | None) -> Model:
    if method not in _MODEL_KINDS:
        raise InputError(f"the method is 'default' or 'thesis', not {method!r}")
    if method == "thesis" and model is None:
        raise InputError(
            "the thesis method needs a model: run the workflow (make report), "
            "then give results/models/pupil_unet.onnx"
        )
    if method == "default" and settings is not None:
        raise InputError("only the thesis method takes settings")
    return Model(SHIPPED_MODEL if model is None else model, _MODEL_KINDS[method])
