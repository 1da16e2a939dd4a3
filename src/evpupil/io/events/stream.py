"""One way in for every recording: `read_events` and `stream_events`."""

import os
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.events import Events, check_sensor
from evpupil.io.events.repair import repair
from evpupil.io.events.source import MAX_EVENTS, TRIGGER, Faults, Options, Source
from evpupil.io.naming import naming

READERS = {
    ".aedat4": "aedat4.open_aedat4",
    ".aedat": "aedat4.open_aedat4",
    ".raw": "prophesee.open_raw",
    ".dat": "prophesee.open_dat",
    ".aerdat": "aerdat.open_aerdat",
    ".txt": "text.open_text",
    ".csv": "text.open_text",
    ".tsv": "text.open_text",
    ".h5": "hdf5.open_hdf5",
    ".hdf5": "hdf5.open_hdf5",
    ".mat": "hdf5.open_hdf5",
    ".npy": "arrays.open_npy",
    ".npz": "arrays.open_npz",
    ".parquet": "parquet.open_parquet",
}
"""By suffix. Named rather than imported, so that only the needed library loads."""

LIVE_PREFIXES = ("tcp://", "usb://")


class EventStream(Iterator[Events]):
    """Packets of `Events` whose times never decrease. It can be read once.

    Attributes:
        width, height: The sensor's size.
        format: The format's name, for people.
        camera: The camera's name or serial number, or None if the source gives none.
        faults: What has been repaired so far.
        expected: Roughly how many events there are, or None.
        stop: A function that ends a live stream, after the events that have already arrived.
    """

    def __init__(self, name: str, source: Source, faults: Faults) -> None:
        if source.size is None:
            raise InputError("does not give its sensor's size; add it, as in --size 346x260")
        check_sensor(*source.size)
        if (source.expected or 0) > MAX_EVENTS:
            raise InputError(f"declares {source.expected:,} events; the limit is {MAX_EVENTS:,}")
        self.name, self.format, self.faults = name, source.format, faults
        self.width, self.height = source.size
        self.expected, self.stop = source.expected, source.stop
        self.camera, self._triggers = source.camera, source.triggers
        self._packets = self._checked(repair(source.blocks, source.size, faults))

    @property
    def triggers(self) -> NDArray:
        """The external triggers read so far: records of `t_us`, `channel` and `value`.

        They are on the events' clock. `value` is 1 for a rising edge and 0 for a falling one.
        """
        return np.concatenate([np.empty(0, TRIGGER), *self._triggers])

    def __next__(self) -> Events:
        return next(self._packets)

    def _checked(self, packets: Iterator[Events]) -> Iterator[Events]:
        with naming(self.name):
            first = next(packets, None)
            if first is None:
                raise InputError("; ".join(["holds no events", *self.faults.describe()]))
            yield first
            yield from packets


def is_live(source: str | os.PathLike[str]) -> bool:
    """Whether a source names a camera or a network stream, rather than a file."""
    return str(source).startswith(LIVE_PREFIXES)


def stream_events(
    source: str | os.PathLike[str],
    size: tuple[int, int] | None = None,
    *,
    camera: str | None = None,
    columns: Sequence[str] | None = None,
    time_unit: str | None = None,
) -> EventStream:
    """Read a recording packet by packet, in memory that does not grow with its length.

    Args:
        source: A file; `tcp://HOST:PORT` for a DV network stream; or `usb://`, with an optional
            serial number, for an iniVation camera.
        size: The sensor's width and height, where the file does not give them.
        camera: The name, or part of the name, of one of several cameras in the file.
        columns: A name for each column in order, such as `("x", "y", "p", "t")`; "_" skips one.
        time_unit: "s", "ms", "us" or "ns", where the file leaves it open.

    Raises:
        InputError: At once or while reading, if the source is unreadable, ambiguous or empty.
    """
    columns = columns.split(",") if isinstance(columns, str) else columns
    options, faults = Options(size, camera, columns, time_unit), Faults()
    with naming(source):
        module, function = _reader_for(source).split(".")
        reader = getattr(import_module(f"evpupil.io.events.{module}"), function)
        opened = reader(source if is_live(source) else Path(source), options, faults)
        if size and opened.size and tuple(size) != opened.size:
            stated, given = ("x".join(map(str, pair)) for pair in (opened.size, size))
            raise InputError(f"comes from a {stated} sensor, not {given}; leave out --size")
        return EventStream(str(source), opened._replace(size=opened.size or size), faults)


def read_events(
    source: str | os.PathLike[str],
    size: tuple[int, int] | None = None,
    *,
    camera: str | None = None,
    columns: Sequence[str] | None = None,
    time_unit: str | None = None,
) -> Events:
    """Read a whole recording, at 13 bytes an event. Takes the arguments of `stream_events`.

    Warns of any faults that were repaired.
    """
    stream = stream_events(source, size, camera=camera, columns=columns, time_unit=time_unit)
    events = Events.concatenate(list(stream))
    if faults := stream.faults.describe():
        warnings.warn(f"{source}: {'; '.join(faults)}", stacklevel=2)
    return events


def _reader_for(source: str | os.PathLike[str]) -> str:
    if is_live(source):
        return "live.open_live"
    path = Path(source)
    if path.is_dir():
        raise InputError("is a folder; name a recording in it (`evpupil inspect` lists them)")
    if not path.exists():
        raise InputError("does not exist")
    if path.suffix.lower() not in READERS:
        raise InputError(f"is not a kind of file that evpupil reads: {', '.join(READERS)}")
    if path.stat().st_size == 0:
        raise InputError("holds no events: it is empty")
    return READERS[path.suffix.lower()]
