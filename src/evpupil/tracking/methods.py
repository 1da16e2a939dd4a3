"""What a tracking method is, and the registry of them."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from evpupil.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from evpupil.ellipse import Ellipse
    from evpupil.events import Events
    from evpupil.metrics import Scores
    from evpupil.tracking.models import Model

METHODS = {
    "default": "evpupil.tracking.default.method",
    "thesis": "evpupil.tracking.thesis.method",
}
"""The module that defines each one's `METHOD`. It loads when the method is first used."""

DEFAULT_METHOD = next(iter(METHODS))


class Setup(NamedTuple):
    """What a tracker is made from. `settings` is None, or of the method's own class."""

    width: int
    height: int
    model: Model
    rate_hz: float | None
    settings: Any


class StreamTracker(Protocol):
    """Follows one pupil. Its rows, of `tracks.ROW`, never depend on how the stream is cut."""

    def feed(self, packet: Events) -> NDArray[np.void]:
        """The rows that these events complete."""

    def interrupt(self, until_us: int) -> NDArray[np.void]:
        """Data is missing from the last event until this time: forget the pupil, and say `lost`."""

    def finish(self) -> NDArray[np.void]:
        """The rows that still waited for later events."""

    def costs(self) -> Scores:
        """Any figures about its own work that a timer around `feed` cannot give."""


class WindowDetector(Protocol):
    def detect(self, events: Events) -> Ellipse | None:
        """The pupil at the last event, or None."""


class Method(NamedTuple):
    """A way from events to pupils.

    Attributes:
        model_kind: The `kind` that its ONNX files carry.
        model: The weights that ship, if any do.
        rate_hz: Its rows per second unless told otherwise; None if they come at no fixed rate.
        settings: The class of its settings, if it takes any.
        offline_tracker: One that also uses later events, if it has one.
    """

    model_kind: str
    tracker: Callable[[Setup], StreamTracker]
    detector: Callable[[Model, Any], WindowDetector]
    model: Path | None = None
    rate_hz: float | None = None
    settings: type | None = None
    finds_blinks: bool = False
    offline_tracker: Callable[[Setup], StreamTracker] | None = None


def find_method(name: str) -> Method:
    """The method that is registered under a name."""
    if not (isinstance(name, str) and name in METHODS):
        raise InputError(f"the method is {' or '.join(map(repr, METHODS))}, not {name!r}")
    return import_module(METHODS[name]).METHOD
