"""Events in Parquet: anyone's table, and our own compact form with look-up by time."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io import arrow
from evpupil.io.columns import normalise
from evpupil.io.events.packets import at_least
from evpupil.io.events.source import BLOCK_EVENTS, Faults, Options, Source
from evpupil.io.events.stated import StatedLayout, stated_size
from evpupil.io.naming import naming

FORMAT_VERSION = 1
_KEY = b"evpupil.events"
_SCHEMA = pa.schema(
    {"t_us": pa.int64(), "x": pa.uint16(), "y": pa.uint16(), "polarity": pa.uint8()}
)


def open_parquet(path: Path, options: Options, faults: Faults) -> Source:
    """Any table with columns for time, x, y and polarity."""
    try:
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20)
    except pa.ArrowInvalid:
        raise InputError("lacks Parquet's index: it is cut off, or in another format") from None
    names = file.schema_arrow.names
    metadata = (file.schema_arrow.metadata or {}).items()
    stated = {normalise(key.decode("utf-8", "replace")): value for key, value in metadata}
    layout = StatedLayout(names, len(names), options, stated)
    chosen = [names[position] for position in layout.positions]
    batches = file.iter_batches(BLOCK_EVENTS, columns=chosen, use_threads=False)
    blocks = ([arrow.to_numpy(batch[name]) for name in chosen] for batch in batches)
    size = _own_size(file) or stated_size(stated)
    return Source("Parquet", size, layout.decode(blocks), file.metadata.num_rows)


def write_events(path: str | os.PathLike[str], packets: Events | Iterable[Events]) -> int:
    """Write events, or packets in order of time as they come. Returns the number of events."""
    packets = iter([packets] if isinstance(packets, Events) else packets)
    first = next(packets, None)
    if first is None:
        raise InputError(f"there are no events to write to {path}")
    info = {"format_version": FORMAT_VERSION, "width": first.width, "height": first.height}
    settings: dict[str, Any] = {
        "schema": _SCHEMA.with_metadata({_KEY: json.dumps(info)}),
        "compression": "zstd",
        "use_dictionary": ["x", "y", "polarity"],
        "column_encoding": {"t_us": "DELTA_BINARY_PACKED"},
        "write_statistics": ["t_us"],
    }
    count = 0
    with atomic_path(path) as partial, pq.ParquetWriter(partial, **settings) as writer:
        for group in _row_groups(chain([first], packets)):
            writer.write_table(arrow.to_table(dict(zip(_SCHEMA.names, group.columns, strict=True))))
            count += len(group)
    return count


class EventFile:
    """Windows of a file from `write_events`, decoding only the row groups that they touch.

    The last few groups are kept, so windows are cheapest when asked for in order of time.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with naming(path):
            self._file = pq.ParquetFile(path)
            size = _own_size(self._file)
            if size is None:
                raise InputError("was not written by evpupil.io.write_events")
        self.width, self.height = size
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        times = [group.column(0).statistics for group in groups]
        self._starts_us = np.array([t.min_raw for t in times], np.int64)
        self._ends_us = np.array([t.max_raw for t in times], np.int64)
        self._group = lru_cache(maxsize=4)(self._read_group)

    def __len__(self) -> int:
        return self._file.metadata.num_rows

    def __iter__(self) -> Iterator[Events]:
        return map(self._read_group, range(self._file.num_row_groups))

    @property
    def first_t_us(self) -> int:
        return int(self._starts_us[0])

    @property
    def last_t_us(self) -> int:
        return int(self._ends_us[-1])

    def window(self, t_us: int, count: int) -> Events:
        """The last `count` events at or before `t_us`, or as many as there are."""
        parts: list[Events] = []
        index = int(np.searchsorted(self._starts_us, t_us, side="right")) - 1
        while index >= 0 and count > 0:
            parts.insert(0, self._group(index).window(t_us, count))
            index, count = index - 1, count - len(parts[0])
        return self._join(parts)

    def between(self, start_us: int, stop_us: int) -> Events:
        """The events from `start_us` up to, but not including, `stop_us`."""
        touched = np.flatnonzero((self._ends_us >= start_us) & (self._starts_us < stop_us))
        groups = map(self._group, touched.tolist())
        return self._join([g[slice(*np.searchsorted(g.t_us, [start_us, stop_us]))] for g in groups])

    def _read_group(self, index: int) -> Events:
        table = self._file.read_row_group(index, use_threads=False)
        t_us, x, y, polarity = map(arrow.to_numpy, table.columns)
        return Events(t_us, x, y, polarity, self.width, self.height)

    def _join(self, parts: list[Events]) -> Events:
        return Events.concatenate(parts or [Events([], [], [], [], self.width, self.height)])


def _own_size(file: pq.ParquetFile) -> tuple[int, int] | None:
    metadata = file.schema_arrow.metadata or {}
    if _KEY not in metadata:
        return None
    info = json.loads(metadata[_KEY])
    if info["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"holds events in format {info['format_version']}, and this evpupil reads format "
            f"{FORMAT_VERSION}; extract them again"
        )
    return info["width"], info["height"]


def _row_groups(packets: Iterable[Events]) -> Iterator[Events]:
    """Equal groups, so that the file is the same however its events were cut into packets."""
    waiting: list[Events] = []
    for packet in at_least(packets, BLOCK_EVENTS):
        events = Events.concatenate([*waiting, packet])
        whole = len(events) - len(events) % BLOCK_EVENTS
        yield from (events[at : at + BLOCK_EVENTS] for at in range(0, whole, BLOCK_EVENTS))
        waiting = [events[whole:]]
    yield from filter(None, waiting)
