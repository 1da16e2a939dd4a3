"""The public face of every tracking method."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events, check_sensor
from evpupil.silences import Dropouts
from evpupil.tracking.default.method import SHIPPED_MODEL as SHIPPED_MODEL
from evpupil.tracking.methods import DEFAULT_METHOD, Method, Setup, find_method
from evpupil.tracking.models import Model

if TYPE_CHECKING:
    import pandas as pd

    from evpupil.metrics import Scores

MIN_RATE_HZ, MAX_RATE_HZ = 1, 20_000

_LATE_US, _LATE_EVENTS = 100_000, 8
"""More events than this, later than this, are not disorder: the clock has started again."""

_warm: set[object] = set()

type ModelPath = str | os.PathLike[str] | None


class Detector:
    """Finds the pupil in a window of events, knowing nothing of earlier windows.

    Args:
        method: A name in `evpupil.tracking.methods.METHODS`.
        model: An ONNX file that the workflow trained. The default method ships with its own.
        settings: The method's own, if it has any.
    """

    def __init__(
        self, method: str = DEFAULT_METHOD, model: ModelPath = None, settings: Any = None
    ) -> None:
        chosen, loaded = _load(method, model, settings)
        self._detector = chosen.detector(loaded, settings)

    def detect(self, events: Events) -> Ellipse | None:
        """The pupil at the last event, or None if these events do not show one."""
        return self._detector.detect(_checked(events, "detect"))


class Tracker:
    """Follows the pupil through a stream. The rows do not depend on how the stream is cut.

    Args:
        method, model, settings: As for `Detector`.
        rate_hz: Rows per second, for a method whose rows come at a fixed rate.
        offline: Also use later events. Rows then come late, and the last ones from `finish`.

    Attributes:
        info: The method, model, rate and sensor, as a track file records them.
    """

    def __init__(
        self,
        width: int,
        height: int,
        method: str = DEFAULT_METHOD,
        model: ModelPath = None,
        rate_hz: float | None = None,
        settings: Any = None,
        offline: bool = False,
    ) -> None:
        check_sensor(width, height)
        chosen, loaded = _load(method, model, settings)
        if rate_hz is None:
            rate_hz = chosen.rate_hz
        elif chosen.rate_hz is None:
            raise InputError(f"the {method} method gives a row per slice of events, not at a rate")
        elif not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            raise InputError(f"the rate must be {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz, not {rate_hz}")
        if not (build := chosen.offline_tracker if offline else chosen.tracker):
            raise InputError(f"the {method} method has no offline mode")
        self.width, self.height, self.method = width, height, method
        self.info: dict[str, Any] = {
            "method": method,
            "model": loaded.path.name,
            "model_digest": loaded.digest,
            "rate_hz": rate_hz,
            "width": width,
            "height": height,
        } | ({"offline": True} if offline else {})
        setup = Setup(width, height, loaded, rate_hz, settings)
        if build not in _warm:  # Load the compiled code now, so that no live stream waits for it.
            spare = build(setup)
            spare.feed(_noise(width, height))
            spare.finish()
            _warm.add(build)
        self._tracker, self._dropouts = build(setup), Dropouts()
        self._unsettled: Events | None = None
        self._latest_us = -(2**62)

    def feed(self, packet: Events) -> NDArray[np.void]:
        """The rows that this packet completes, as a structured array of `evpupil.tracks.ROW`."""
        if (_checked(packet, "feed").width, packet.height) != (self.width, self.height):
            raise InputError(
                f"the packet is from a {packet.width}x{packet.height} sensor, "
                f"but the tracker was made for {self.width}x{self.height}"
            )
        packet = self._in_order(packet)
        if self._unsettled:
            packet = Events.concatenate([self._unsettled, packet])
        resumed, settled = self._dropouts.find(packet.t_us)
        self._unsettled = packet[settled:] if settled < len(packet) else None
        if not (resumed or self._unsettled):
            return self._tracker.feed(packet)
        parts = []
        for start, stop in zip([0, *resumed], [*resumed, settled], strict=True):
            parts.append(self._tracker.feed(packet[start:stop]))
            if stop < settled:
                parts.append(self._tracker.interrupt(int(packet.t_us[stop])))
        return np.concatenate(parts)

    def finish(self) -> NDArray[np.void]:
        """At the stream's end: the rows that still waited for later events. Offline, many do."""
        return self._tracker.finish()

    def costs(self) -> Scores:
        """The method's own figures about its work so far."""
        return self._tracker.costs()

    def _in_order(self, packet: Events) -> Events:
        """The packet with each late event at the latest time so far."""
        if not len(t_us := packet.t_us):
            return packet
        if t_us[0] < self._latest_us or (t_us[1:] < t_us[:-1]).any():
            packet = packet[:]
            packet.t_us = np.maximum.accumulate(t_us).clip(self._latest_us)
            late = np.flatnonzero(packet.t_us - t_us > _LATE_US)
            if len(late) > _LATE_EVENTS or len(late) == len(t_us):
                raise InputError(
                    f"time goes back from {packet.t_us[late[0]]} to {t_us[late[0]]} us; sort the "
                    "events by time or, for a new recording, make a new Tracker"
                )
        self._latest_us = packet.t_us[-1]
        return packet


def track(
    events: Events,
    method: str = DEFAULT_METHOD,
    model: ModelPath = None,
    rate_hz: float | None = None,
    settings: Any = None,
    offline: bool = False,
) -> pd.DataFrame:
    """The track of a whole recording, with what made it in `attrs`. Arguments are `Tracker`'s."""
    import pandas as pd  # Slow to import, and a live stream does without it.

    _checked(events, "track")
    tracker = Tracker(events.width, events.height, method, model, rate_hz, settings, offline)
    rows = pd.DataFrame(np.concatenate([tracker.feed(events), tracker.finish()]))
    rows.attrs.update(tracker.info.items())
    return rows


def _checked(events: Events, taker: str) -> Events:
    if not isinstance(events, Events):
        raise InputError(
            f"{taker} takes Events, not {type(events).__name__}; "
            "see evpupil.read_events and evpupil.Events"
        )
    return events


def _load(name: str, model: ModelPath, settings: Any) -> tuple[Method, Model]:
    method = find_method(name)
    if not (path := method.model if model is None else model):
        raise InputError(
            f"the {name} method needs a model: run the workflow (make report), "
            f"then give results/models/{method.model_kind}.onnx"
        )
    if settings is not None and not isinstance(settings, method.settings or ()):
        wanted = method.settings.__name__ if method.settings else "no settings"
        raise InputError(f"the {name} method takes {wanted}, not {type(settings).__name__}")
    return method, Model(path, method.model_kind)


def _noise(width: int, height: int, count: int = 5000) -> Events:
    places = np.arange(count)
    return Events(2 * places, places % width, places // width % height, places % 2, width, height)
