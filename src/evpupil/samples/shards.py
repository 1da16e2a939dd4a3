"""Samples on disk: a Parquet index, and npz shards that hold each sample's events.

An event takes four bytes. A sample keeps its events in order of arrival, so an event's age is its
distance from the sample's end, and any surface can be drawn from it later.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import MAX_SIDE_PX, Events
from evpupil.samples.storage import read_arrays, read_table, write_arrays, write_table

INDEX = "index.parquet"
SHARD_EVENTS = 5_000_000
COLUMNS = ("dataset", "recording", "user", "frame", "t_us", "split", *Ellipse._fields, "confidence")
"""What the workflow's stages put in the index. Other writers may choose other columns."""

_PLACE = ("width", "height", "shard", "start", "count")
_BITS = (MAX_SIDE_PX - 1).bit_length()
Row = Mapping[str, Any]


class Windows(NamedTuple):
    """Many samples' events: sample i is `packed[starts[i] : stops[i]]`."""

    packed: NDArray[np.int32]
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]


def pack(events: Events) -> NDArray[np.int32]:
    """Each event's place and polarity in one integer."""
    x, y, polarity = (column.astype(np.int32) for column in events.columns[1:])
    return x | y << _BITS | polarity << 2 * _BITS


def unpack[Integers: Any](packed: Integers) -> tuple[Integers, Integers, Integers]:
    """The x, y and polarity of packed events, as NumPy arrays or as PyTorch tensors."""
    return packed & (MAX_SIDE_PX - 1), (packed >> _BITS) & (MAX_SIDE_PX - 1), packed >> 2 * _BITS


def write_samples(
    folder: str | os.PathLike[str], samples: Iterable[tuple[Events, Row | Sequence[Row]]]
) -> None:
    """Write windows of events, each with its row of the index, holding one shard at a time.

    Events may instead come with several rows, each of which picks its window out of them by
    `start` and `count`; windows that overlap are so stored once. The index is written last, so a
    folder without one is known to be unfinished.
    """
    folder = Path(folder)
    for stale in (folder / INDEX, *folder.glob("shard-[0-9]*.npz")):
        stale.unlink(missing_ok=True)
    index, remaining = [], iter(samples)
    for number in count():
        name, size, clips = f"shard-{number:04d}.npz", 0, []
        for events, rows in remaining:
            for row in [rows] if isinstance(rows, Mapping) else rows:
                start, length = size + row.get("start", 0), row.get("count", len(events))
                place = (events.width, events.height, name, start, length)
                index.append({**row, **dict(zip(_PLACE, place, strict=True))})
            clips.append(pack(events))
            if (size := size + len(events)) >= SHARD_EVENTS:
                break
        if not clips:
            break
        write_arrays(folder / name, events=np.concatenate(clips))
    write_table(folder / INDEX, pd.DataFrame(index, columns=None if index else [*COLUMNS, *_PLACE]))


def read_index(folders: Iterable[str | os.PathLike[str]]) -> pd.DataFrame:
    """The joined indices of one or more folders of samples, with `shard` as a usable path."""
    indices = []
    for folder in map(Path, folders):
        index = read_table(folder / INDEX)
        index["shard"] = [str(folder / name) for name in index["shard"]]
        indices.append(index)
    # An empty table has no column types, and would turn the others' into objects.
    return pd.concat([index for index in indices if len(index)] or indices, ignore_index=True)


def load_windows(index: pd.DataFrame) -> Windows:
    """The events of any rows of an index, with `starts` and `stops` in the rows' order."""
    starts, counts = (np.array(index[name], np.int64) for name in ("start", "count"))
    shards = index.groupby("shard").indices
    spans = [(starts[rows].min(), (starts[rows] + counts[rows]).max()) for rows in shards.values()]
    packed, filled = np.empty(sum(stop - start for start, stop in spans), np.int32), 0
    for (shard, rows), (start, stop) in zip(shards.items(), spans, strict=True):
        packed[filled : filled + stop - start] = read_arrays(str(shard))["events"][start:stop]
        starts[rows] += filled - start
        filled += stop - start
    return Windows(packed, starts, starts + counts)


def iter_events(index: pd.DataFrame) -> Iterator[Events]:
    """The events of each row in turn. Samples keep no times, so `t_us` counts from 0.

    One shard is held at a time, so rows in the index's own order are read quickest.
    """
    for shard, places in groupby(index[list(_PLACE)].to_numpy(object), lambda place: place[2]):
        packed = read_arrays(shard)["events"]
        for width, height, _, start, length in places:
            yield Events(np.arange(length), *unpack(packed[start : start + length]), width, height)
