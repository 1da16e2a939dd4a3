"""Events in .npy and .npz files, read in blocks and never unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.columns import names_events, normalise
from evpupil.io.events.source import (
    BLOCK_EVENTS,
    Block,
    Faults,
    Options,
    Source,
    choose_camera,
    is_column,
)
from evpupil.io.events.stated import MAX_VALUE_ITEMS, Stated, StatedLayout, stated_size

MAX_COLUMNS = 16
"""A plain array wider than this is not a table of events."""


def open_npy(path: Path, options: Options, faults: Faults) -> Source:
    """A record array with named fields, or a plain array with one row or column per event."""
    return Source("NumPy", None, _Array(lambda: path.open("rb"), faults).table(options, {}))


def open_npz(path: Path, options: Options, faults: Faults) -> Source:
    """One array per column, or one table as in .npy; with any size, unit and offset."""
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError("is not a whole .npz: it is cut off, or in another format") from None
    members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    arrays = {key: _Array(partial(archive.open, name), faults) for key, name in members.items()}
    stated = {
        normalise(key): next(array.runs(1))
        for key, array in arrays.items()
        if 0 < array.size <= MAX_VALUE_ITEMS and not array.dtype.hasobject
    }
    size = stated_size(stated)
    tables = {key: array for key, array in arrays.items() if array.is_table}
    columns = {key: array for key, array in arrays.items() if is_column(array.shape)}
    if tables and not names_events(list(columns)):
        name = choose_camera(tables, options.camera)
        camera = name if len(tables) > 1 else None
        return Source("NumPy archive", size, tables[name].table(options, stated), camera=camera)
    layout = StatedLayout(list(columns), len(columns), options, stated)
    chosen = [list(columns.values())[position] for position in layout.positions]
    if len({array.size for array in chosen}) > 1:
        raise InputError("its time, x, y and polarity arrays differ in length")
    blocks = zip(*(array.runs(array.size) for array in chosen), strict=True)
    return Source("NumPy archive", size, layout.decode(blocks), chosen[0].size)


class _Array:
    """An array in .npy format, behind a function that opens its file afresh."""

    def __init__(self, open_file: Callable[[], IO[bytes]], faults: Faults) -> None:
        self._open, self._faults = open_file, faults
        with open_file() as file:
            first = npy.read_magic(file) == (1, 0)
            header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            self.shape, self._fortran, self.dtype = header(file)
            self._start = file.tell()
        self.size = math.prod(self.shape)

    @property
    def is_table(self) -> bool:
        if self.dtype.names:
            return len(self.shape) == 1
        return len(self.shape) == 2 and any(4 <= n <= MAX_COLUMNS for n in self.shape)

    def table(self, options: Options, stated: Stated) -> Iterator[Block]:
        """The events in an array that holds all their columns."""
        if not self.is_table:
            raise InputError(f"holds {self.dtype} {self.shape}, not a table of numbers")
        if names := self.dtype.names:
            layout = StatedLayout(names, len(names), options, stated)
            runs = self.runs(self.shape[0])
            return layout.decode([run[names[i]] for i in layout.positions] for run in runs)
        transposed = not 4 <= self.shape[1] <= MAX_COLUMNS
        rows, width = self.shape[::-1] if transposed else self.shape
        layout = StatedLayout(None, width, options, stated)
        if self._fortran == transposed:
            runs = self.runs(rows * width, width=width)
            return layout.decode([run[i::width] for i in layout.positions] for run in runs)
        columns = (self.runs(rows, skip=i * rows) for i in layout.positions)
        return layout.decode(_whole_events(block) for block in zip(*columns, strict=False))

    def runs(self, count: int, skip: int = 0, width: int = 1) -> Iterator[NDArray]:
        """`count` items after the first `skip`, in blocks of whole rows of `width` items."""
        if self.dtype.hasobject:
            raise InputError("holds pickled objects, which are never loaded; save plain arrays")
        item = self.dtype.itemsize
        with self._open() as file:
            file.seek(self._start + skip * item)
            for done in range(0, count, BLOCK_EVENTS * width):
                wanted = min(BLOCK_EVENTS * width, count - done) * item
                data = file.read(wanted)
                self._faults.cut_off |= len(data) < wanted
                yield np.frombuffer(data, self.dtype, len(data) // (item * width) * width)
                if len(data) < wanted:
                    return


def _whole_events(block: Block) -> Block:
    """A file that stores column after column loses the end of the last one when it is cut."""
    whole = min(map(len, block))
    return [column[:whole] for column in block]
