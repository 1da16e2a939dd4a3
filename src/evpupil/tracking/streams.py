"""From a recording or a live source to rows: one eye or two, with their record and triggers."""

import os
import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.io.events import together
from evpupil.io.events.packets import at_least, no_longer_than
from evpupil.io.events.stream import EventStream, is_live, stream_events
from evpupil.io.tracks import triggers
from evpupil.io.tracks.eyes import BINOCULAR_ROW, EYES, eye_named_in
from evpupil.tracking.api import Tracker
from evpupil.tracking.pairing import Pairing
from evpupil.tracks import ROW

if TYPE_CHECKING:
    import pandas as pd

Source = str | os.PathLike[str]

_READING_OPTIONS = ("size", "columns", "time_unit")
_LONGEST_PACKET_US = 10_000_000
"""Sparse events would otherwise make one packet worth hours of rows."""
_SMALLEST_PACKET = 2**16
"""In events, for files: their own packets may be so small that Python takes most of the time."""
_REPLAYED_PACKET_US = 5000
_MAX_LIVE_SKEW_US = 10_000_000
_LIVE_TRIGGERS_EVERY_S = 0.25


class TrackStream:
    """The rows of a source's track, packet by packet. It can be read once.

    Args:
        source: As for `stream_events`.
        right: The right eye's source, which makes `source` the left eye's.
        eye: "left" or "right", unless the camera's name says; or "both", for two cameras in a file.
        camera: As for `stream_events`; for two eyes, "LEFT,RIGHT" unless their names say.
        real_time: Replay a file at the speed at which it was recorded.
        options: Those of `stream_events` and of `Tracker`.

    Attributes:
        dtype: The rows' type.
        info: The track's record, which is complete once the rows have ended.
        events: How many have been tracked so far.
        arrived_s: When the latest of them came, by `time.monotonic`.
    """

    def __init__(
        self,
        source: Source,
        right: Source | None = None,
        *,
        eye: str | None = None,
        camera: str | None = None,
        real_time: bool = False,
        **options: Any,
    ) -> None:
        reading = {key: options.pop(key) for key in _READING_OPTIONS if key in options}
        self.live, self._real_time = is_live(source), real_time
        if self.live and options.get("offline"):
            raise InputError("--offline uses later events, so it needs a file")
        self._eyes = [
            _Eye(stream, name, options)
            for stream, name in _open(source, right, eye, camera, reading)
        ]
        self.streams = [each.stream for each in self._eyes]
        self._pairing = Pairing() if len(self._eyes) == 2 else None
        self.dtype = BINOCULAR_ROW if self._pairing else ROW
        self.events, self.arrived_s, self._triggers_noted = 0, 0.0, 0
        self.info = self._eyes[0].info
        if self._pairing:
            made_by = self._eyes[0].tracker.info.items()
            self.info = {key: value for key, value in made_by if key not in ("width", "height")}
            self.info["eyes"] = {each.info["eye"]: each.info for each in self._eyes}

    def stop(self) -> None:
        """End live streams, after the events that have already arrived."""
        for stream in self.streams:
            stream.stop()

    def warnings(self) -> list[str]:
        """What was wrong with the sources, so far."""
        found = [f"{s.name}: {fault}" for s in self.streams for fault in s.faults.describe()]
        if self._pairing and self._pairing.late:
            found.append(f"rows that came too late, and are `lost`: {self._pairing.late:,}")
        return list(dict.fromkeys(found))

    def __iter__(self) -> Iterator[NDArray[np.void]]:
        ended: list[int] = []
        triggers_due_s = 0.0
        try:
            for index, packet, silent in self._arrivals():
                self.arrived_s, eye = time.monotonic(), self._eyes[index]
                if packet is None:
                    ended.append(index)
                    rows = eye.tracker.finish()
                else:
                    rows = eye.feed(packet, None if eye.events else self._start_us(packet, ended))
                    self.events += len(packet)
                if self.live and self.arrived_s > triggers_due_s:
                    self._note_triggers()
                    triggers_due_s = self.arrived_s + _LIVE_TRIGGERS_EVERY_S
                if self._pairing:
                    self._pairing.add(EYES[index], rows)
                    yield from self._pairing.complete([EYES[i] for i in (*ended, *silent)])
                else:
                    yield rows
        finally:
            self.stop()
            self._note_triggers()
            for eye in self._eyes:
                eye.complete_record()

    def _arrivals(self) -> Iterator[together.Arrival]:
        replayed = self._real_time and not self.live
        span_us = _REPLAYED_PACKET_US if replayed else _LONGEST_PACKET_US
        fewest = 1 if self.live else _SMALLEST_PACKET
        packets = [no_longer_than(at_least(stream, fewest), span_us) for stream in self.streams]
        if self.live and self._pairing:
            return together.as_they_come(packets)
        arrivals = together.in_order(packets)
        return together.in_real_time(arrivals) if replayed else arrivals

    def _start_us(self, packet: Events, ended: list[int]) -> int | None:
        """When the other eye's clock began to tick, if it has, for an eye's first packet."""
        other = next((eye for eye in self._eyes if eye.events), None)
        if other is None:
            return None
        skew_us = int(packet.t_us[0]) - other.last_us
        if ended or (self.live and abs(skew_us) > _MAX_LIVE_SKEW_US):
            raise InputError(
                f"the two eyes are not on one clock: their events are {abs(skew_us) / 1e6:,.3f} s "
                "apart; synchronise the cameras, or track each eye alone"
            )
        return other.info["first_t_us"]

    def _note_triggers(self) -> None:
        cameras = [stream.triggers for stream in self.streams]
        if (count := sum(map(len, cameras))) > self._triggers_noted:
            self.info["triggers"], self._triggers_noted = triggers.as_text(cameras), count


class _Eye:
    """One camera with its tracker. Its record has no folders, which may say who was recorded."""

    def __init__(self, stream: EventStream, eye: str | None, options: dict[str, Any]) -> None:
        self.stream, self.tracker = stream, Tracker(stream.width, stream.height, **options)
        source = stream.format if is_live(stream.name) else Path(stream.name).name
        self.info = {"source": source, "camera": stream.camera, "eye": eye, **self.tracker.info}
        self.events = self.last_us = 0
        self._start_us = np.iinfo(np.int64).min

    def feed(self, packet: Events, start_us: int | None) -> NDArray[np.void]:
        """Track a packet. With `start_us`, the ticks count from then."""
        self.info.setdefault("first_t_us", int(packet.t_us[0]))
        self.events, self.last_us = self.events + len(packet), int(packet.t_us[-1])
        if start_us is not None:
            self._start_us = start_us
            # A tracker's clock starts at its first event, and one event alone shows nothing.
            self.tracker.feed(
                Events([start_us], *packet[:1].columns[1:], packet.width, packet.height)
            )
        if packet.t_us[0] < self._start_us:  # One live camera was a little ahead of the other.
            packet = packet[int(np.searchsorted(packet.t_us, self._start_us)) :]
        return self.tracker.feed(packet)

    def complete_record(self) -> None:
        faults = asdict(self.stream.faults)
        self.info.update(last_t_us=self.last_us, events=self.events, faults=faults)


def _open(
    source: Source, right: Source | None, eye: str | None, camera: str | None, reading: dict
) -> list[tuple[EventStream, str | None]]:
    """Each camera's events, and the eye that it sees."""
    if eye not in (None, *EYES, "both"):
        raise InputError(f"the eye is left, right or both, not {eye!r}")
    if right is None and eye != "both":
        stream = stream_events(source, camera=camera, **reading)
        return [(stream, eye or eye_named_in(stream.camera))]
    if eye in EYES:
        raise InputError(f"--right makes a track of both eyes; leave out --eye {eye}")
    if is_live(source) != is_live(right or source):
        raise InputError("the two eyes must both be live, or both be files")
    if is_live(source) and right in (None, source):
        raise InputError("a live source has one camera; give the right eye's with --right")
    cameras = camera.split(",") if camera else [None, None] if right else EYES
    if len(cameras) != 2:
        raise InputError("two eyes need two cameras, as in --camera LEFT,RIGHT")
    sources = (source, right or source)
    streams = [stream_events(s, camera=c, **reading) for s, c in zip(sources, cameras, strict=True)]
    one_file = not is_live(source) and Path(sources[0]).samefile(sources[1])
    if one_file and streams[0].camera == streams[1].camera:
        raise InputError(f"{source}: gives the same camera for both eyes; see --camera and --right")
    return list(zip(streams, EYES, strict=True))


def track_recording(source: Source, right: Source | None = None, **options: Any) -> pd.DataFrame:
    """The track of a file, as `evpupil track` makes it, with its record and triggers in `attrs`.

    Takes the arguments of `TrackStream`, and warns of any faults that were repaired.
    """
    import pandas as pd  # Slow to import, and a live stream does without it.

    stream = TrackStream(source, right, **options)
    track = pd.DataFrame(np.concatenate([np.empty(0, stream.dtype), *stream]))
    track.attrs.update(stream.info.items())
    for warning in stream.warnings():
        warnings.warn(warning, stacklevel=2)
    return track
