"""Tracking one recording or live stream into a file, for `evpupil track`."""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.cli.shared import say, with_progress
from evpupil.errors import InputError
from evpupil.io.events.packets import in_real_time, no_longer_than
from evpupil.io.events.stream import EventStream, is_live, stream_events
from evpupil.io.tracks.lsl import Outlet
from evpupil.io.tracks.writing import TrackWriter
from evpupil.tracking.api import Tracker
from evpupil.tracks import ROW, STATES

if TYPE_CHECKING:
    from evpupil.gaze.calibration import Calibration

_LONGEST_PACKET_US = 10_000_000
"""Sparse events would otherwise make one packet worth hours of rows."""


class Outcome(NamedTuple):
    summary: str
    warnings: list[str]


@dataclass
class TrackingJob:
    """The command's options. Creating it checks them, so that many files fail once, not each."""

    reading: dict[str, Any]
    method: str = "default"
    model: Path | None = None
    rate_hz: float | None = None
    calibration_path: Path | None = None
    bridge_blinks: bool = False
    lsl_name: str | None = None

    def __post_init__(self) -> None:
        self._tracker(346, 260)
        self._calibration: Calibration | None = None
        self._dtype = ROW
        if self.calibration_path:
            from evpupil.gaze import calibration

            self._calibration = calibration.Calibration.load(self.calibration_path)
            self._dtype = calibration.GAZE_ROW
        elif self.bridge_blinks:
            raise InputError("--bridge-blinks fills in gaze, so it needs --calibration")

    def run(self, paths: tuple[str, Path]) -> Outcome:
        """Track a source into an output.

        A file that fails leaves no track. A live stream cannot be read again, so whatever ends
        it, its track so far is kept.
        """
        source, output = paths
        stream = stream_events(source, **self.reading)
        tracker = self._tracker(stream.width, stream.height)
        if self._calibration:
            self._calibration.check_sensor(stream.width, stream.height)
        writer = TrackWriter(output, self._info(stream, tracker), self._dtype)
        outlet = Outlet(self.lsl_name, self._dtype, writer.info) if self.lsl_name else None
        states: Counter[str] = Counter()
        failure = None
        with _stopping_on_signals(stream), writer:
            try:
                for rows in self._rows(stream, tracker, writer.info):
                    if outlet:
                        outlet.write(rows)
                    writer.write(rows)
                    states.update({s: int(np.count_nonzero(rows["state"] == s)) for s in STATES})
            except Exception as error:
                if not is_live(source) or not states.total():
                    raise
                failure = error
            writer.info["faults"] = asdict(stream.faults)
        if failure:
            raise InputError(f"{failure}; the track until then is in {output}") from failure
        return _outcome(stream, output, writer.info, states)

    def _tracker(self, width: int, height: int) -> Tracker:
        return Tracker(width, height, self.method, self.model, self.rate_hz)

    def _rows(
        self, stream: EventStream, tracker: Tracker, info: dict[str, Any]
    ) -> Iterator[NDArray[np.void]]:
        bridge = None
        if self.bridge_blinks:
            from evpupil.gaze.bridge import BlinkBridge

            bridge = BlinkBridge()
        packets = with_progress(stream)
        if self.lsl_name and not is_live(stream.name):
            packets = in_real_time(packets)
        for packet in no_longer_than(packets, _LONGEST_PACKET_US):
            info.setdefault("first_t_us", int(packet.t_us[0]))
            info.update(last_t_us=int(packet.t_us[-1]), events=info.get("events", 0) + len(packet))
            rows = tracker.feed(packet)
            yield self._calibration.apply(rows, bridge) if self._calibration else rows

    def _info(self, stream: EventStream, tracker: Tracker) -> dict[str, Any]:
        """File names are kept without their folders, which may say who was recorded."""
        source = stream.format if is_live(stream.name) else Path(stream.name).name
        info = {"source": source, **tracker.info}
        if self._calibration:
            info["calibration"] = self._calibration.record(self.bridge_blinks)
        return info


@contextmanager
def _stopping_on_signals(stream: EventStream) -> Iterator[None]:
    """Make Ctrl-C, `kill` and a closed terminal the ordinary end of a live stream."""
    if not is_live(stream.name):
        yield
        return
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [signal.Signals[name] for name in names]
    before = [signal.signal(number, lambda *_: stream.stop()) for number in numbers]
    say(f"tracking {stream.format}; stop with Ctrl-C")
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _outcome(
    stream: EventStream, output: Path, info: dict[str, Any], states: Counter[str]
) -> Outcome:
    rows, found = states.total(), states["detected"] + states["tracked"]
    seconds = (info["last_t_us"] - info["first_t_us"]) / 1e6
    events = f"{info['events']:,} events over {seconds:,.3f} s"
    summary = f"{output}: {rows:,} rows from {events} at {stream.width}x{stream.height}"
    warnings = stream.faults.describe()
    if not rows:
        warnings.append(f"{events} are too few or too brief to track; the track has no rows")
    else:
        shares = {"pupil": found, "blink": states["blink"], "lost": states["lost"]}
        summary += "; " + ", ".join(f"{name} {n / rows:.0%}" for name, n in shares.items())
        warnings += ["no pupil was found"] * (not found)
    return Outcome(summary, [f"{stream.name}: {warning}" for warning in warnings])
