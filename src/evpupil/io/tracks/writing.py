"""Writing a track, whole or as its rows come."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.metadata import version
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io import arrow
from evpupil.io.tracks.files import (
    FORMAT_VERSION,
    RECORD_KEY,
    TEXT_DECIMALS,
    check_track_path,
    is_csv,
    side_file,
)
from evpupil.tracks import ROW

if TYPE_CHECKING:
    import pandas as pd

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
            if is_csv(self.path):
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
            if is_csv(self.path):
                with atomic_path(side_file(self.path)) as partial:
                    partial.write_text(record)
            else:
                self._writer.add_key_value_metadata({RECORD_KEY: record})

    def _table(self) -> pyarrow.Table:
        """Take the waiting rows."""
        rows, self._waiting = np.frombuffer(self._waiting, self._dtype), bytearray()
        columns = {name: rows[name] for name in self._dtype.names or ()}
        return arrow.to_table(rounded(columns) if is_csv(self.path) else columns)


def rounded(columns: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """Columns as they are written in text, with `TEXT_DECIMALS` decimals."""
    short = {k: v.round(TEXT_DECIMALS) if v.dtype.kind == "f" else v for k, v in columns.items()}
    return short | {"angle_deg": short["angle_deg"] % 180}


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
