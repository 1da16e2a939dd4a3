"""Eye tracking from event cameras.

The names below load on first use, so that the command and the workflow start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evpupil.ellipse import Ellipse as Ellipse
    from evpupil.errors import InputError as InputError
    from evpupil.events import Events as Events
    from evpupil.gaze.bridge import BlinkBridge as BlinkBridge
    from evpupil.gaze.calibration import Calibration as Calibration
    from evpupil.gaze.calibration.fitting import calibrate as calibrate
    from evpupil.gaze.calibration.validation import correct_drift as correct_drift
    from evpupil.gaze.calibration.validation import validate as validate
    from evpupil.gaze.movements import find_movements as find_movements
    from evpupil.gaze.quality import quality as quality
    from evpupil.gaze.screen import Screen as Screen
    from evpupil.io import read_events as read_events
    from evpupil.io import stream_events as stream_events
    from evpupil.io.tracks.toolboxes import to_mne as to_mne
    from evpupil.io.tracks.toolboxes import to_pymovements as to_pymovements
    from evpupil.samples.reading import open_samples as open_samples
    from evpupil.tracking.api import Detector as Detector
    from evpupil.tracking.api import Tracker as Tracker
    from evpupil.tracking.api import track as track
    from evpupil.tracking.streams import TrackStream as TrackStream
    from evpupil.tracking.streams import track_recording as track_recording

_MODULES = {
    "BlinkBridge": "gaze.bridge",
    "Calibration": "gaze.calibration",
    "Detector": "tracking.api",
    "Ellipse": "ellipse",
    "Events": "events",
    "InputError": "errors",
    "Screen": "gaze.screen",
    "TrackStream": "tracking.streams",
    "Tracker": "tracking.api",
    "calibrate": "gaze.calibration.fitting",
    "correct_drift": "gaze.calibration.validation",
    "find_movements": "gaze.movements",
    "open_samples": "samples.reading",
    "quality": "gaze.quality",
    "read_events": "io",
    "stream_events": "io",
    "to_mne": "io.tracks.toolboxes",
    "to_pymovements": "io.tracks.toolboxes",
    "track": "tracking.api",
    "track_recording": "tracking.streams",
    "validate": "gaze.calibration.validation",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'evpupil' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"evpupil.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
