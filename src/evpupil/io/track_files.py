"""Tracks as csv or Parquet, with a record of what made them.

Parquet holds the record inside. A csv stays a plain table that any program opens, and has the
record beside it, in NAME.csv.json.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io import arrow
from evpupil.io.columns import normalise
from evpupil.io.lines import is_remark, separator_of, split
from evpupil.io.source import naming
from evpupil.tracks import ROW, STATES

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
SUFFIXES = (".csv", ".parquet")
TEXT_DECIMALS = 4
_KEY = b"evpupil.track"
_BATCH_ROWS = 2**15


class TrackWriter:
    """Writes rows as they come. The file appears when the `with` block ends without error.

    Args:
        info: What made the track. It may be added to, as `.info`, until the block ends.
        dtype: The rows' type, which may have more columns than `tracks.ROW`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        info: Mapping[str, Any] | None = None,
        dtype: np.dtype = ROW,
    ) -> None:
        self.path = check_track_path(path)
        if words := [name for name in dtype.names or () if dtype[name].hasobject]:
            raise InputError(f"a track's added columns must hold numbers, unlike {words[0]}")
        versions = {"format_version": FORMAT_VERSION, "evpupil_version": version("evpupil")}
        self.info = {**(info or {}), **versions}
        self._dtype = dtype
        self._waiting = bytearray()

    def __enter__(self) -> Self:
        schema = self._table().schema
        with ExitStack() as stack:
            partial = stack.enter_context(atomic_path(self.path))
            if _is_csv(self.path):
                file = stack.enter_context(partial.open("wb"))
                options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
                writer = pyarrow.csv.CSVWriter(file, schema, write_options=options)
            else:
                writer = pq.ParquetWriter(
                    partial, schema, compression="zstd", use_dictionary=["state"]
                )
            self._writer = stack.enter_context(writer)
            self._files = stack.pop_all()
        return self

    def write(self, rows: NDArray[np.void]) -> None:
        """Add rows. They are held until there are enough to encode efficiently."""
        if rows.dtype.names != self._dtype.names:
            raise InputError(
                f"the rows have the columns {rows.dtype.names}, but the writer was made for "
                f"{self._dtype.names}; give it the rows' dtype"
            )
        self._waiting += rows.astype(self._dtype, copy=False).tobytes()
        if len(self._waiting) >= _BATCH_ROWS * self._dtype.itemsize:
            self._writer.write_table(self._table())

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is not None:
            self._files.__exit__(kind, error, traceback)
            return
        with self._files:
            self._writer.write_table(self._table())
            record = json.dumps(self.info, indent=2) + "\n"
            if _is_csv(self.path):
                with atomic_path(side_file(self.path)) as partial:
                    partial.write_text(record)
            else:
                self._writer.add_key_value_metadata({_KEY: record})

    def _table(self) -> pyarrow.Table:
        """Take the waiting rows."""
        rows, self._waiting = np.frombuffer(self._waiting, self._dtype), bytearray()
        columns = {name: rows[name] for name in self._dtype.names or ()}
        return arrow.to_table(rounded(columns) if _is_csv(self.path) else columns)


def rounded(columns: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """Columns as they are written in text, with `TEXT_DECIMALS` decimals."""
    short = {k: v.round(TEXT_DECIMALS) if v.dtype.kind == "f" else v for k, v in columns.items()}
    return short | {"angle_deg": short["angle_deg"] % 180}


def check_track_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a name that does not say which format to use."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a track's name must end in {' or '.join(SUFFIXES)}")
    return Path(path)


def side_file(path: Path) -> Path:
    """Where a csv track's record lies."""
    return path.with_name(path.name + ".json")


def write_track(
    path: str | os.PathLike[str],
    track: pd.DataFrame | NDArray[np.void],
    info: Mapping[str, Any] | None = None,
) -> None:
    """Write a whole track. Its record is a DataFrame's `attrs`, with `info` laid over them."""
    if not isinstance(track, np.ndarray):
        info = {str(key): value for key, value in track.attrs.items()} | dict(info or {})
        track = np.asarray(track.to_records(index=False, column_dtypes={"state": ROW["state"]}))
    with TrackWriter(path, info, track.dtype) as writer:
        writer.write(track)


def read_track(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A track, with the record of what made it in `attrs` (empty if its side file is gone)."""
    import pandas as pd

    path = check_track_path(path)
    info = read_track_info(path)
    with naming(path):
        track = _read_csv(path) if _is_csv(path) else pd.read_parquet(path)
        _check(track)
    track = track.astype({name: ROW[name] for name in ROW.names or () if name != "state"})
    track.attrs.update(info.items())
    return track


def is_track(path: Path) -> bool:
    """Whether an existing file holds pupils, by its header or its record, and so not events."""
    try:
        with path.open("rb") as file:
            return file.read(16) == b"t_us,x_px,y_px,m" or bool(read_track_info(path))
    except InputError:
        return False


def read_track_info(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The record of what made a track, without its rows."""
    path = check_track_path(path)
    with naming(path):
        if not path.exists():
            raise InputError("does not exist")
        if _is_csv(path):
            record = side_file(path).read_bytes() if side_file(path).exists() else "{}"
        else:
            record = (pq.read_metadata(path).metadata or {}).get(_KEY, "{}")
        try:
            info = json.loads(record)
        except ValueError:
            where = side_file(path) if _is_csv(path) else "its metadata"
            raise InputError(f"the record of what made it, in {where}, is damaged") from None
        if info and info.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"is a track in format {info.get('format_version')}, and this evpupil reads "
                f"format {FORMAT_VERSION}"
            )
    return info


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _read_csv(path: Path) -> pd.DataFrame:
    """Our csv, also after a spreadsheet has saved it its own way."""
    import pandas as pd

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.readlines(2**16)
    start = next((i for i, line in enumerate(lines) if "x_px" in normalise(line)), None)
    if start is None:
        raise InputError("is not a track from evpupil: it has no column x_px")
    separator = separator_of(lines[start])
    commas = separator != "," and any("," in line for line in lines[start:] if not is_remark(line))
    track = pd.read_csv(
        path,
        sep=separator,
        skiprows=start + 1,
        names=[normalise(name) or i for i, name in enumerate(split(lines[start], separator))],
        index_col=False,
        decimal="," if commas else ".",
        comment="#",
        skipinitialspace=True,
        encoding_errors="replace",
    )
    named = [name for name in track.columns if isinstance(name, str)]
    track = track[named].dropna(how="all").reset_index(drop=True)
    if "state" in track:
        track["state"] = track["state"].astype(str).str.strip()
    return track


def _check(track: pd.DataFrame) -> None:
    if missing := [name for name in ROW.names or () if name not in track]:
        raise InputError(f"is not a track from evpupil: it has no column {', '.join(missing)}")
    if not track["state"].isin(STATES).all():
        row = int(np.argmin(track["state"].isin(STATES)))
        raise InputError(
            f"row {row + 1} has the state {track['state'].iloc[row]!r}, not one of "
            + ", ".join(STATES)
            + "; is it cut off?" * (row == len(track) - 1)
        )
    for name in ROW.names or ():
        if name != "state" and len(track) and track[name].dtype.kind not in "iuf":
            raise InputError(f"its column {name} holds something other than numbers")
    if not track["t_us"].is_monotonic_increasing:
        raise InputError("its rows are not in order of t_us")
    times = track["t_us"]
    if len(track) > 100 and times.dtype.kind == "f" and times.nunique() < len(track) / 2:
        raise InputError("its times have lost their last digits, as a spreadsheet's do")
