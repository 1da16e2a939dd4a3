"""Writing a live track, which cannot be made again, so that it is on disk as it goes.

A csv grows by whole lines. A Parquet file opens only once it is closed, so until the session ends
it is a folder of small whole files, which Parquet readers take for one table.
"""

import os
import shutil
import threading
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path, sync
from evpupil.io.tracks.files import RECORD_KEY, is_csv, side_file
from evpupil.io.tracks.writing import PARQUET_OPTIONS, TrackWriter, csv_options

SAVE_EVERY_S = 0.4
_PARTS_PER_ROW_GROUP = 80


class LiveTrackWriter(TrackWriter):
    """A `TrackWriter` that keeps its rows however the program ends, and never replaces a file.

    Its record says `live`, and also `unfinished` until the `with` block has ended. Rows are saved
    on a thread of their own, so a slow disk does not delay the tracker.
    """

    def __enter__(self) -> Self:
        self.info["live"] = True
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.path.touch(exist_ok=False) if is_csv(self.path) else self.path.mkdir()
        except FileExistsError:
            raise InputError(
                f"{self.path} exists, and a live session never replaces a file"
            ) from None
        self._lock, self._ending = threading.Lock(), threading.Event()
        self._failure: Exception | None = None
        self._saves, self._saved_record = 0, ""
        self._save()
        self._saver = threading.Thread(target=self._keep_saving, daemon=True)
        self._saver.start()
        self._open = True
        return self

    def write(self, rows: NDArray[np.void]) -> None:
        """Add rows. Raises what stopped the earlier ones from being saved, such as a full disk."""
        if self._failure:
            raise self._failure
        with self._lock:
            self._hold(rows)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._open = False
        self._ending.set()
        self._saver.join()
        if self._failure:
            raise self._failure
        if error is not None and not self.rows:
            self.path.unlink() if is_csv(self.path) else shutil.rmtree(self.path)
            side_file(self.path).unlink()
        elif is_csv(self.path):
            self._save_record(self._record())
        else:
            self._join_parts()

    def _keep_saving(self) -> None:
        try:
            while not self._ending.wait(SAVE_EVERY_S):
                self._save()
            self._save()
        except Exception as error:  # Raised again on the thread that writes.
            self._failure = error

    def _save(self) -> None:
        with self._lock:
            table = self._table()
        if len(table) or not self._saves:
            self._add_lines(table) if is_csv(self.path) else self._add_part(table)
            self._saves += 1
        self._save_record(self._record(unfinished=True))

    def _save_record(self, record: str) -> None:
        if record != self._saved_record:
            with atomic_path(side_file(self.path), durable=True) as partial:
                partial.write_text(record)
            self._saved_record = record

    def _add_lines(self, table: pa.Table) -> None:
        size = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                pyarrow.csv.write_csv(table, file, csv_options(header=not size))
            sync(self.path)
        except OSError:
            with suppress(OSError):
                os.truncate(self.path, size)  # Half a line would trouble other programs.
            raise

    def _add_part(self, table: pa.Table) -> None:
        with atomic_path(self.path / f"part-{self._saves:09}.parquet", durable=True) as partial:
            pq.write_table(table, partial, **PARQUET_OPTIONS)

    def _join_parts(self) -> None:
        """The parts go only once the whole file is safely there."""
        parts: list[Path] = sorted(self.path.glob("part-*.parquet"))
        with atomic_path(self.path) as partial:
            with pq.ParquetWriter(partial, self._table().schema, **PARQUET_OPTIONS) as writer:
                for group in batched(parts, _PARTS_PER_ROW_GROUP, strict=False):
                    tables = [pq.ParquetFile(part).read(use_threads=False) for part in group]
                    writer.write_table(pa.concat_tables(tables))
                writer.add_key_value_metadata({RECORD_KEY: self._record()})
            sync(partial)
            folder = self.path.rename(partial.with_suffix(".parts"))
        shutil.rmtree(folder)
        side_file(self.path).unlink()
