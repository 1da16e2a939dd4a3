"""Reading a track and its record, also after a spreadsheet has saved it."""

import json
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.columns import find_columns, normalise
from evpupil.io.naming import naming
from evpupil.io.rows import Rows
from evpupil.io.tables import find_header, to_frame
from evpupil.io.tracks.eyes import BINOCULAR_ROW, PREFIXES, STATE_COLUMNS, is_binocular
from evpupil.io.tracks.files import (
    FORMAT_VERSION,
    RECORD_KEY,
    check_track_path,
    is_csv,
    side_file,
)
from evpupil.tracks import ROW, STATES

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = ("t_us", "_px", "_deg", "_mm", "confidence")
"""How the names of evpupil's own columns of numbers end."""


def read_track(
    path: str | os.PathLike[str], columns: Collection[str] | None = None
) -> pd.DataFrame:
    """A track, with the record of what made it in `attrs` (empty if its side file is gone).

    Warns if its rows cover less than its record says, or if its recording was never closed.

    Args:
        columns: Keep only these, where the track has them, and the time and the state. A name
            without `left_` or `right_` also keeps that column of both eyes.
    """
    (track,) = _checked_frames(path, columns, whole=True)
    return track


def track_batches(
    path: str | os.PathLike[str], columns: Collection[str] | None = None
) -> Iterator[pd.DataFrame]:
    """As `read_track`, in one or more runs of about 100,000 rows, each indexed from 0."""
    return _checked_frames(path, columns, whole=False)


def joined(batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Batches of numbers and states as one track, in half the memory: float32 and categories."""
    import pandas as pd

    states, record = pd.CategoricalDtype(list(STATES)), {}
    parts: dict[str, list[NDArray]] = {}
    for batch in batches:
        record, batch.attrs = batch.attrs, {}  # Or each column would copy the record.
        for name in batch.columns:
            column = batch[name].astype(states).cat.codes if name in STATE_COLUMNS else batch[name]
            kind = np.float32 if column.dtype.kind == "f" else None
            parts.setdefault(name, []).append(np.array(column, kind))
    table: dict[str, Any] = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    pa.default_memory_pool().release_unused()
    for name in table.keys() & STATE_COLUMNS:
        table[name] = pd.Categorical.from_codes(table[name], dtype=states)
    track = pd.DataFrame(table, copy=False)
    track.attrs = record
    return track


def is_track(path: Path) -> bool:
    """Whether an existing path holds pupils, by its header or its record, and so not events."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                if file.read(16) in (b"t_us,x_px,y_px,m", b"t_us,left_x_px,l"):
                    return True
        return bool(read_track_info(path))
    except InputError:
        return False


def read_track_info(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The record of what made a track, without its rows."""
    path = check_track_path(path)
    with naming(path):
        if not path.exists():
            raise InputError("does not exist")
        if beside := is_csv(path) or path.is_dir():
            record = side_file(path).read_bytes() if side_file(path).exists() else "{}"
        else:
            record = (pq.read_metadata(path).metadata or {}).get(RECORD_KEY, "{}")
        try:
            info = json.loads(record)
        except ValueError:
            where = side_file(path) if beside else "its metadata"
            raise InputError(f"the record of what made it, in {where}, is damaged") from None
        if info and info.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"is a track in format {info.get('format_version')}, and this evpupil reads "
                f"format {FORMAT_VERSION}"
            )
    return info


def recorded_span(record: Mapping[Any, Any]) -> tuple[int, int] | None:
    """The times of the first and the last event of either eye, if the record gives them."""
    parts = (record, *record.get("eyes", {}).values())
    if known := [part for part in parts if {"first_t_us", "last_t_us"} <= part.keys()]:
        return min(part["first_t_us"] for part in known), max(part["last_t_us"] for part in known)
    return None


def _checked_frames(
    path: str | os.PathLike[str], columns: Collection[str] | None, whole: bool
) -> Iterator[pd.DataFrame]:
    path = check_track_path(path)
    info = read_track_info(path)
    if is_csv(path):
        frames = _csv_frames(path, columns, whole, info.get("unfinished", False))
    else:
        frames = _parquet_frames(path, columns, whole)
    times: list[NDArray[np.int64]] = []
    with naming(path):
        for track in frames:
            _check(track, sum(map(len, times)))
            kinds = {name: float for name in track.columns if name.endswith(_NUMBERS)}
            track = track.astype(kinds | {"t_us": np.int64})
            track.attrs.update(info.items())
            times.append(track["t_us"].to_numpy())
            yield track
        _check_times(t_us := np.concatenate(times))
    if fault := _shortfall(t_us, info):
        warnings.warn(f"{path}: {fault}", stacklevel=3)


def _chosen(names: list[str], columns: Collection[str] | None) -> list[str]:
    required = (BINOCULAR_ROW if is_binocular(names) else ROW).names or ()
    if missing := [name for name in required if name not in names]:
        raise InputError(f"is not a track from evpupil: it has no column {', '.join(missing)}")
    wanted = {"t_us", "state", *(names if columns is None else columns)} - {""}
    wanted |= {prefix + name for prefix in PREFIXES for name in wanted}
    return [name for name in names if name in wanted]


def _parquet_frames(
    path: Path, columns: Collection[str] | None, whole: bool
) -> Iterator[pd.DataFrame]:
    import pandas as pd

    dataset = pq.ParquetDataset(path)
    names = _chosen(dataset.schema.names, columns)
    if whole or not any(part.count_rows() for part in dataset.fragments):
        # A column at a time, so that the table is never held twice.
        table = {name: dataset.read([name]).column(0).to_pandas().copy() for name in names}
        yield pd.DataFrame(table, copy=False)
        return
    for file in dataset.files:
        for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(2**17, columns=names):
            yield batch.to_pandas()


def _csv_frames(
    path: Path, columns: Collection[str] | None, whole: bool, unfinished: bool
) -> Iterator[pd.DataFrame]:
    import pandas as pd

    start, separator, header = find_header(path, {"t_us": ["t_us"], "x_px": ["x_px", "left_x_px"]})
    names = _chosen([normalise(name) for name in header], columns)
    at = dict(zip(names, cast("list[int]", find_columns(header, zip(names))), strict=True))
    text = {name: i for name, i in at.items() if not name.endswith(_NUMBERS)}
    rows = Rows(path, start, separator, header, [*at.values()], [*text.values()], [at["t_us"]])
    rows.whole_lines = unfinished
    blocks = iter(rows)
    for index in count():
        track = to_frame(islice(blocks, None if whole else 16), names, text)
        if index and track.empty:
            return
        for name in (name for name in text if name.endswith("state")):
            track[name] = track[name].str.lower()
        # Any other column may hold numbers, booleans or a user's notes.
        for name in (name for name in text if not name.endswith("state")):
            cells = track[name].str.lower().str.replace(rows.decimal, ".")
            with suppress(ValueError):
                flags = cells.isin(["true", "false"]).all()
                track[name] = cells == "true" if flags else pd.to_numeric(cells)
        yield track


def _shortfall(t_us: NDArray[np.int64], info: dict[str, Any]) -> str | None:
    if info.get("unfinished"):
        return "its recording was never closed, so the track's last second may be missing"
    if not (span := recorded_span(info)):
        return None
    first, last = span
    steps = np.diff(t_us) if len(t_us) > 1 else np.zeros(1)
    # Without a fixed rate, rows come only as often as events do.
    rate_hz = info.get("rate_hz")
    slack_us = 2 * (max(1e6 / rate_hz, np.median(steps)) if rate_hz else max(1e6, steps.max()))
    end = t_us[-1] if len(t_us) else first
    if end < last - slack_us:
        return (
            f"the track ends before its record does, after {(end - first) / 1e6:.3f} of "
            f"{(last - first) / 1e6:.3f} s; unless you shortened it, copy or track it again"
        )
    if rate_hz and len(t_us) and t_us[0] > first + slack_us:
        return f"the track starts {(t_us[0] - first) / 1e6:.3f} s after its record does"
    return None


def _check(track: pd.DataFrame, rows_before: int) -> None:
    for name in [prefix + "state" for prefix in (PREFIXES if is_binocular(track) else [""])]:
        if not (known := track[name].isin(STATES)).all():
            row = int(np.argmin(known))
            raise InputError(
                f"row {rows_before + row + 1} has the state {track[name].iloc[row]!r}, not one of "
                + ", ".join(STATES)
                + "; is it cut off?" * (row == len(track) - 1)
            )
    for name in track.columns:
        if name.endswith(_NUMBERS) and len(track) and track[name].dtype.kind not in "iuf":
            raise InputError(f"its column {name} holds something other than numbers")


def _check_times(t: NDArray[np.int64]) -> None:
    if (t[1:] < t[:-1]).any():
        raise InputError("its rows are not in order of t_us")
    if len(t) > 100 and np.mean(t[1:] == t[:-1]) > 0.5 and not (t % 1000).any():
        raise InputError("its times have lost their last digits, as a spreadsheet's do")
