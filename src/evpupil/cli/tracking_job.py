"""Tracking one recording or live session into a file, for `evpupil track`."""

import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.cli import shared
from evpupil.cli.outputs import protect_track, source_digest
from evpupil.errors import InputError
from evpupil.io.events.stream import is_live
from evpupil.io.tracks.eyes import EYES, STATE_COLUMNS
from evpupil.io.tracks.files import side_file
from evpupil.io.tracks.live import LiveTrackWriter
from evpupil.io.tracks.lsl import Outlet
from evpupil.io.tracks.writing import TrackWriter
from evpupil.tracking.api import Tracker
from evpupil.tracking.streams import TrackStream
from evpupil.tracks import STATES

if TYPE_CHECKING:
    from evpupil.gaze.calibration import Calibration
    from evpupil.gaze.calibration.stream import GazeStream

_LOW_CONFIDENCE = 0.5


class Outcome(NamedTuple):
    summary: str
    warnings: list[str]


@dataclass
class TrackingJob:
    """The command's options. Creating it checks them, so that many files fail once, not each.

    Attributes:
        source_options, tracker_options: For `TrackStream`.
        named_by_user: Whether the user named the output, and so may mean to replace another track.
    """

    source_options: dict[str, Any] = field(default_factory=dict)
    tracker_options: dict[str, Any] = field(default_factory=dict)
    calibration_path: Path | None = None
    bridge_blinks: bool = False
    lsl_name: str | None = None
    named_by_user: bool = True

    def __post_init__(self) -> None:
        Tracker(346, 260, **self.tracker_options)
        self._calibration: Calibration | None = None
        if self.calibration_path:
            from evpupil.gaze import calibration

            self._calibration = calibration.Calibration.load(self.calibration_path)
        elif self.bridge_blinks:
            raise InputError("--bridge-blinks fills in gaze, so it needs --calibration")

    def run(self, source: str, output: Path) -> Outcome:
        """Track a source into an output.

        A file that fails leaves no track. A live stream cannot be read again, so whatever ends
        it, its track so far is kept.
        """
        if is_live(source) and self.named_by_user and output.exists():
            raise InputError(f"{output} exists, and a live session never replaces a file")
        options = self.source_options | self.tracker_options
        stream = TrackStream(source, real_time=bool(self.lsl_name), **options)
        gaze = self._gaze(stream.info)
        dtype = gaze(np.empty(0, stream.dtype)).dtype if gaze else stream.dtype
        if stream.live:
            output = output if self.named_by_user else _unused(output)
        else:
            parts = [part for each in stream.streams for part in (Path(each.name), each.camera)]
            stream.info["source_digest"] = source_digest(*parts)
        self._protect(output, stream)
        writer = (LiveTrackWriter if stream.live else TrackWriter)(output, stream.info, dtype)
        outlet = Outlet(self.lsl_name, dtype, writer.info) if self.lsl_name else None
        states = {name: Counter[str]() for name in dtype.names or () if name in STATE_COLUMNS}
        try:
            with _stopping_on_signals(stream, output), writer, _progress(stream, writer) as note:
                for rows in _with_gaze(stream, gaze) if gaze else stream:
                    if outlet:
                        outlet.write(rows, time.monotonic() - stream.arrived_s)
                    writer.write(rows)
                    for name, counts in states.items():
                        counts.update(_counts(rows, name))
                    note()
                if not stream.live:
                    self._protect(output, stream)  # Another call may have got there meanwhile.
        except Exception as error:
            if stream.live and writer.rows:
                reason = shared.explain(error)
                raise InputError(f"{reason}; the track until then is in {output}") from error
            raise
        return _outcome(stream, output, states)

    def _gaze(self, info: dict[str, Any]) -> GazeStream | None:
        """What adds gaze to a stream's rows, if anything does. It goes into the record too."""
        if not (calibration := self._calibration):
            return None
        from evpupil.gaze.bridge import BlinkBridge

        calibration = calibration.for_source(info)
        info["calibration"] = calibration.record(self.bridge_blinks)
        return calibration.stream(BlinkBridge() if self.bridge_blinks else None)

    def _protect(self, output: Path, stream: TrackStream) -> None:
        inputs = [Path(each.name) for each in stream.streams]
        inputs += filter(None, [self.tracker_options.get("model"), self.calibration_path])
        source = None if self.named_by_user else stream.info.get("source_digest")
        protect_track(output, *inputs, source=source)


def _with_gaze(stream: TrackStream, gaze: GazeStream) -> Iterator[NDArray]:
    """Pupils that belie the calibration refuse a file, at its end, but never end a live stream."""
    if stream.live:
        yield from map(gaze, stream)
        return
    for rows in stream:
        gaze.compare(rows)
        yield gaze.extend(rows)
    if gaze.doubt:
        raise InputError(gaze.doubt)


def _counts(rows: NDArray, state_column: str) -> dict[str, int]:
    """One eye's rows in each state, and those with a pupil that are `unsure` of it."""
    prefix = state_column.removesuffix("state")
    unsure = (rows[f"{prefix}confidence"] < _LOW_CONFIDENCE) & np.isfinite(rows[f"{prefix}x_px"])
    masks = {state: rows[state_column] == state for state in STATES} | {"unsure": unsure}
    return {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}


def _unused(path: Path) -> Path:
    """`live_pupil.csv`, or else `live_2_pupil.csv` and so on."""
    paths = (path.with_name(path.name.replace("_", f"_{n}_" if n > 1 else "_")) for n in count(1))
    return next(path for path in paths if not (path.exists() or side_file(path).exists()))


@contextmanager
def _progress(stream: TrackStream, writer: TrackWriter) -> Iterator[Callable[[], None]]:
    """Gives a function that brings the progress bar and the writer's record up to date."""
    expected = [each.expected or 0 for each in stream.streams]
    with shared.progress(sum(expected) if all(expected) else None) as show:

        def note() -> None:
            show(stream.events)
            writer.info.update(stream.info)

        try:
            yield note
        finally:
            note()


@contextmanager
def _stopping_on_signals(stream: TrackStream, output: Path) -> Iterator[None]:
    """Make Ctrl-C, `kill` and a closed terminal the ordinary end of a live stream."""
    if not stream.live:
        yield
        return
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [signal.Signals[name] for name in names]
    before = [signal.signal(number, lambda *_: stream.stop()) for number in numbers]
    cameras = " and ".join(each.format for each in stream.streams)
    shared.say(f"tracking {cameras} into {output}; stop with Ctrl-C")
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _outcome(stream: TrackStream, output: Path, states: dict[str, Counter[str]]) -> Outcome:
    records = list(stream.info.get("eyes", {"": stream.info}).values())
    span_us = max(r["last_t_us"] for r in records) - min(r["first_t_us"] for r in records)
    events = f"{stream.events:,} events over {span_us / 1e6:,.3f} s"
    sensors = " and ".join(dict.fromkeys(f"{r['width']}x{r['height']}" for r in records))
    rows = sum(next(iter(states.values()))[state] for state in STATES)
    summary, warnings = f"{output}: {rows:,} rows from {events} at {sensors}", stream.warnings()
    if not rows:
        reason = f"{events} are too few or too brief to track; the track has no rows"
        return Outcome(summary, [*warnings, f"{stream.streams[0].name}: {reason}"])
    labels = [f"{eye} eye: " for eye in EYES] if len(records) == 2 else [""]
    for each, label, counts in zip(stream.streams, labels, states.values(), strict=True):
        found = counts["detected"] + counts["tracked"]
        shares = {"pupil": found, "blink": counts["blink"], "lost": counts["lost"]}
        summary += f"; {label}" + ", ".join(f"{name} {n / rows:.0%}" for name, n in shares.items())
        if not found:
            warnings.append(f"{each.name}: {label}no pupil was found")
        elif counts["unsure"] > found / 2:
            warnings.append(
                f"{each.name}: {label}confidence is under {_LOW_CONFIDENCE} for "
                f"{counts['unsure'] / found:.0%} of the pupils, so the track may be poor; look at "
                "it with `evpupil video`, and check the focus and the infrared light. "
                "`evpupil adapt` fits the tracker to a rig that it does not suit"
            )
    return Outcome(summary, warnings)
