"""What every format's reader takes and gives.

A reader is a function `open_FORMAT(path, options, faults) -> Source`. It only decodes: repairs
and checks are the same for all formats, and are applied by `EventStream`.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError

BLOCK_EVENTS = 2**17
"""Events decoded at a time: enough to hide Python's overhead, few enough to stay in cache."""

MAX_EVENTS = 10**11
"""Three weeks of a near-eye DAVIS346, or three hours at ten million events a second."""

DAVIS346 = (346, 260)

Block = Sequence[NDArray]
"""Times in microseconds, x, y and polarity, as the file has them."""

TRIGGER = np.dtype([("t_us", "<i8"), ("channel", "u1"), ("value", "u1")])
"""An edge on one of the camera's inputs: `value` is 1 if it rose and 0 if it fell."""


class Options(NamedTuple):
    """What the user has said about a recording. See `stream_events`."""

    size: tuple[int, int] | None = None
    camera: str | None = None
    columns: Sequence[str] | None = None
    time_unit: str | None = None


class Source(NamedTuple):
    """An opened recording.

    Attributes:
        size: None if neither the recording nor its dataset's format gives one.
        expected: Roughly how many events there are, where that is known without reading them.
        stop: Ends a live source.
        camera: Its name or serial number, or the name of the group that holds its events.
        triggers: Arrays of `TRIGGER` on the events' clock. The reader adds to them as it goes.
    """

    format: str
    size: tuple[int, int] | None
    blocks: Iterator[Block]
    expected: int | None = None
    stop: Callable[[], None] = lambda: None
    camera: str | None = None
    triggers: Sequence[NDArray] = ()


@dataclass
class Faults:
    """What was wrong with a recording. Complete once its last packet has been read."""

    out_of_range: int = 0
    late: int = 0
    clock_wraps: int = 0
    clock_outliers: int = 0
    unreadable_rows: int = 0
    cut_off: bool = False
    dropouts: int = 0

    def describe(self) -> list[str]:
        """One phrase for each kind of fault found, with what was done about it."""
        counts = {
            "events outside the sensor, dropped": self.out_of_range,
            "events out of order, given the latest time so far": self.late,
            "wraps of the 32-bit clock, unwrapped": self.clock_wraps,
            "wild time stamps, corrected": self.clock_outliers,
            "unreadable rows, skipped": self.unreadable_rows,
            "dropouts, in which a busy stream has no events": self.dropouts,
        }
        found = [f"{phrase}: {count:,}" for phrase, count in counts.items() if count]
        return found + ["cut off; every whole event before the cut was read"] * self.cut_off


def too_many(bad: int, total: int) -> bool:
    """Whether faults are so common that the file is being misread, rather than blemished."""
    return bad > max(50, total / 100)


def choose_camera(cameras: Collection[str], wanted: str | None) -> str:
    """The name that is, or alone contains, `wanted`. One camera needs no choosing."""
    if not cameras:
        raise InputError("holds no stream of events")
    if wanted and wanted in cameras:
        return wanted
    matches = [name for name in cameras if (wanted or "").lower() in name.lower()]
    if len(matches) != 1:
        raise InputError(f"holds events from {', '.join(cameras)}; choose one with --camera")
    return matches[0]


def is_column(shape: tuple[int, ...] | None) -> bool:
    """Whether an array is (n,), (n, 1) or (1, n)."""
    return shape is not None and (len(shape) == 1 or (len(shape) == 2 and 1 in shape))


def read_records(path: Path, dtype: np.dtype, faults: Faults, start: int = 0) -> Iterator[NDArray]:
    """Blocks of the fixed-size records that fill a file from byte `start` on."""
    with path.open("rb") as file:
        file.seek(start)
        while data := file.read(BLOCK_EVENTS * dtype.itemsize):
            count, left_over = divmod(len(data), dtype.itemsize)
            faults.cut_off = left_over > 0
            yield np.frombuffer(data, dtype, count)
