"""The store: sequences of events in shards, and an index with a row for each label.

A row names its window, a stretch of one sequence that ends at the label's time. Rows share the
events that their windows have in common, and shards are mapped into memory, never loaded.
docs/samples.md gives the files.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import MAX_SIDE_PX, Events
from evpupil.samples.storage import map_array, read_table, stack, write_array, write_table

INDEX = "index.parquet"
FORMAT_VERSION = 2
SHARD_EVENTS = 5_000_000
COLUMNS = (
    *("dataset", "recording", "participant", "frame", "t_us", "split"),
    *(*Ellipse._fields, "confidence"),
)
"""What the workflow's stages put in the index. Other writers may choose other columns."""

PLACE = (
    *("width", "height", "shard", "times", "t0_us"),
    *("sequence", "sequence_start", "start", "count"),
)
"""The columns that the store adds. `start` and `sequence_start` are positions in the shard."""

_BITS = (MAX_SIDE_PX - 1).bit_length()
Row = Mapping[str, Any]


def pack(events: Events) -> NDArray[np.int32]:
    """Each event's place and polarity in one integer."""
    x, y, polarity = (column.astype(np.int32) for column in events.columns[1:])
    return x | y << _BITS | polarity << 2 * _BITS


def unpack[Integers: Any](packed: Integers) -> tuple[Integers, Integers, Integers]:
    """The x, y and polarity of packed events, as NumPy arrays or as PyTorch tensors."""
    return packed & (MAX_SIDE_PX - 1), (packed >> _BITS) & (MAX_SIDE_PX - 1), packed >> 2 * _BITS


def write_samples(
    folder: str | os.PathLike[str],
    sequences: Iterable[tuple[Events, Row | Sequence[Row]]],
    settings: Mapping[str, Any] | None = None,
    timed: bool = True,
) -> None:
    """Write sequences of events, each with its labels, holding one shard at a time.

    The index is written last, so a folder without one is known to be unfinished.

    Args:
        sequences: Each has one row or several, in order of time. A row picks its window out of the
            sequence by `start` and `count`, or else takes all of it.
        settings: What the build was run with, as plain JSON values by section.
        timed: False if the source has no times, so that `t_us` only counts the events.
    """
    folder = Path(folder)
    for stale in (folder / INDEX, *folder.glob("shard-[0-9]*.np[yz]")):
        stale.unlink(missing_ok=True)
    tables, remaining = [], enumerate(sequences)
    for number in count():
        shard, times = (f"shard-{number:04d}.{part}.npy" for part in ("events", "times"))
        size, packed, offsets, labels = 0, [], [], []
        for sequence, (events, rows) in remaining:
            t0_us = int(events.t_us.min()) if len(events) else 0
            shared = events.width, events.height, shard, times if timed else None, t0_us, sequence
            for row in [rows] if isinstance(rows, Mapping) else rows:
                start, length = row.get("start", 0), row.get("count", len(events))
                if not 0 <= start <= start + length <= len(events):
                    raise ValueError(f"{length} events from {start} lie outside {events}")
                place = zip(PLACE, (*shared, size, size + start, length), strict=True)
                labels.append({**row, **dict(place)})
            packed.append(pack(events))
            offset = events.t_us - t0_us  # Four bytes hold 71 minutes.
            offsets.append(offset.astype(np.uint32) if offset.max(initial=0) < 2**32 else offset)
            if (size := size + len(events)) >= SHARD_EVENTS:
                break
        if not packed:
            break
        write_array(folder / shard, np.concatenate(packed))
        if timed:
            write_array(folder / times, np.concatenate(offsets))
        tables.append(pd.DataFrame(labels))
    index = stack(tables, COLUMNS + PLACE)
    write_table(folder / INDEX, index, FORMAT_VERSION, settings=dict(settings or {}))


def read_folder(folder: str | os.PathLike[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """One folder's index, with `shard` and `times` as usable paths, and the build's settings."""
    folder = Path(folder).absolute()
    index = read_table(folder / INDEX, FORMAT_VERSION)
    settings = index.attrs.pop("settings", {})
    if "sequence" not in index:  # Format 1 has no times, and does not say which rows share events.
        rows = np.arange(len(index))
        index = index.assign(times=None, t0_us=0, sequence=rows, sequence_start=index["start"])
    if "user" in index and "participant" not in index:
        index["participant"] = index["user"].astype(str)
    for column in ("shard", "times"):
        paths = {name: str(folder / name) for name in index[column].dropna().unique()}
        index[column] = index[column].map(paths).astype(str)
    return index, settings


def read_index(folders: Iterable[str | os.PathLike[str]]) -> pd.DataFrame:
    """The joined indices of one or more folders."""
    return join_indices(index for index, _ in map(read_folder, folders))


def join_indices(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One index below the other, with `sequence` counting on through them all."""
    indices, sequences = [], 0
    for index in parts:
        indices.append(index.assign(sequence=index["sequence"] + sequences))
        sequences += int(np.max(index["sequence"].to_numpy(), initial=-1)) + 1
    return stack(indices, COLUMNS + PLACE)


class Window(NamedTuple):
    """One row's stretch of the mapped files, of which nothing has been read yet."""

    packed: NDArray[np.int32]
    times: NDArray | None
    t0_us: np.int64
    width: int
    height: int

    def events(self) -> Events:
        """Where the store has no times, `t_us` counts the events from 0."""
        t_us = np.arange(len(self.packed)) if self.times is None else self.times + self.t0_us
        return Events(t_us, *unpack(self.packed), self.width, self.height)


class Windows:
    """The events of any rows of an index, in the rows' order, read from disk as they are used.

    Row i is `packed[shard[i]][starts[i] : stops[i]]`. The same stretch of `times[shard[i]]`, plus
    `t0_us[i]`, holds its times. The arrays are read-only, and a compiled kernel takes them as
    `numba.typed.List(windows.packed)`. A pickle holds the files' names, not their contents.
    """

    def __init__(self, index: pd.DataFrame) -> None:
        self.shard, _ = pd.factorize(index["shard"])
        self.starts, self.t0_us = (index[name].to_numpy(np.int64) for name in ("start", "t0_us"))
        self.stops = self.starts + index["count"].to_numpy(np.int64)
        self._sensors = index[["width", "height"]].to_numpy(np.int32)
        shards = index.assign(stop=self.stops).groupby("shard", sort=False)
        self._files = list(shards.agg({"times": "first", "stop": "max"}).itertuples(name=None))
        self._map()

    def _map(self) -> None:
        self.packed: list[NDArray[np.int32]] = [map_array(path, n) for path, _, n in self._files]
        self.times = [None if pd.isna(path) else map_array(path, n) for _, path, n in self._files]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"packed": None, "times": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._map()

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Events]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, row: int) -> Events:
        return self.window(row).events()

    def window(self, row: int) -> Window:
        shard, span = self.shard[row], slice(self.starts[row], self.stops[row])
        times = None if (all_times := self.times[shard]) is None else all_times[span]
        return Window(
            self.packed[shard][span], times, self.t0_us[row], *self._sensors[row].tolist()
        )

    def newest(self, rows: NDArray, limit: int) -> NDArray[np.int32]:
        """These rows' packed events as (rows, limit), newest first, and -1 where they run out."""
        batch = np.full((len(rows), limit), -1, np.int32)
        for line, row in zip(batch, rows, strict=True):
            window = self.window(row).packed[::-1][:limit]
            line[: len(window)] = window
        return batch
