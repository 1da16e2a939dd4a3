"""Writing a track, whole or as its rows come."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io import arrow
from evpupil.io.tracks.eyes import STATE_COLUMNS
from evpupil.io.tracks.files import (
    FORMAT_VERSION,
    RECORD_KEY,
    TEXT_DECIMALS,
    check_track_path,
    is_csv,
    side_file,
)
from evpupil.io.tracks.rows import RowCheck
from evpupil.tracks import ROW

if TYPE_CHECKING:
    import pandas as pd

PARQUET_OPTIONS: dict[str, Any] = {"compression": "zstd", "use_dictionary": list(STATE_COLUMNS)}
_BATCH_ROWS = 2**15


class TrackWriter:
    """Writes rows as they come. The file appears when the `with` block ends without error.

    Args:
        info: What made the track. It may be added to, as `.info`, until the block ends.
        dtype: The rows' type, which may have more columns than `tracks.ROW`.

    Attributes:
        rows: How many have been written.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        info: Mapping[str, Any] | None = None,
        dtype: np.dtype = ROW,
    ) -> None:
        self.path = check_track_path(path)
        self._check = RowCheck(dtype)
        versions = {"format_version": FORMAT_VERSION, "evpupil_version": version("evpupil")}
        self.info = {**(info or {}), **versions}
        self.rows, self._waiting, self._open = 0, bytearray(), False

    def __enter__(self) -> Self:
        schema = self._table().schema
        with ExitStack() as stack:
            partial = stack.enter_context(atomic_path(self.path))
            if is_csv(self.path):
                file = stack.enter_context(partial.open("wb"))
                writer = pyarrow.csv.CSVWriter(file, schema, write_options=csv_options(header=True))
            else:
                writer = pq.ParquetWriter(partial, schema, **PARQUET_OPTIONS)
            self._writer = stack.enter_context(writer)
            self._files = stack.pop_all()
        self._open = True
        return self

    def write(self, rows: NDArray[np.void]) -> None:
        """Add rows. They are held until there are enough to encode efficiently."""
        self._hold(rows)
        if len(self._waiting) >= _BATCH_ROWS * self._check.dtype.itemsize:
            self._writer.write_table(self._table())

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._open = False
        if error is not None:
            self._files.__exit__(kind, error, traceback)
            return
        with self._files:
            self._writer.write_table(self._table())
            record = self._record()
            if is_csv(self.path):
                with atomic_path(side_file(self.path)) as partial:
                    partial.write_text(record)
            else:
                self._writer.add_key_value_metadata({RECORD_KEY: record})

    def _hold(self, rows: NDArray[np.void]) -> None:
        if not self._open:
            raise InputError("a writer takes rows only inside its `with` block")
        self._check(rows)
        self._waiting += rows.astype(self._check.dtype, copy=False).tobytes()
        self.rows += len(rows)

    def _record(self, unfinished: bool = False) -> str:
        info = self.info | {"unfinished": True}  # A copy, as another thread may add to it.
        if not unfinished:
            del info["unfinished"]
        return json.dumps(info, indent=2) + "\n"

    def _table(self) -> pyarrow.Table:
        """Take the waiting rows."""
        rows, self._waiting = np.frombuffer(self._waiting, self._check.dtype), bytearray()
        columns = {name: rows[name] for name in self._check.names}
        return arrow.to_table(rounded(columns) if is_csv(self.path) else columns)


def csv_options(header: bool) -> pyarrow.csv.WriteOptions:
    """Nothing in a track needs quotes."""
    return pyarrow.csv.WriteOptions(
        include_header=header, quoting_style="none", quoting_header="none"
    )


def rounded(columns: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """Columns as they are written in text, with `TEXT_DECIMALS` decimals."""
    short = {k: v.round(TEXT_DECIMALS) if v.dtype.kind == "f" else v for k, v in columns.items()}
    return short | {k: v % 180 for k, v in short.items() if k.endswith("angle_deg")}


def write_track(
    path: str | os.PathLike[str],
    track: pd.DataFrame | NDArray[np.void],
    info: Mapping[str, Any] | None = None,
) -> None:
    """Write a whole track. Its record is a DataFrame's `attrs`, with `info` laid over them."""
    if not isinstance(track, np.ndarray):
        info = {str(key): value for key, value in track.attrs.items()} | dict(info or {})
        states = dict.fromkeys(STATE_COLUMNS, ROW["state"])
        track = np.asarray(track.to_records(index=False, column_dtypes=states))
    with TrackWriter(path, info, track.dtype) as writer:
        writer.write(track)
