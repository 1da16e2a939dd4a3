"""Events in .npy and .npz files, read in blocks and never unpickled."""

import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.columns import Layout, names_events
from evpupil.io.events.source import BLOCK_EVENTS, Block, Faults, Options, Source, choose_camera

MAX_COLUMNS = 16
"""A plain array wider than this is not a table of events."""


def open_npy(path: Path, options: Options, faults: Faults) -> Source:
    """A record array with named fields, or a plain array with one row or column per event."""
    return Source("NumPy", None, _Array(lambda: path.open("rb"), faults).table(options))


def open_npz(path: Path, options: Options, faults: Faults) -> Source:
    """One array per column, or one table as in .npy; with optional `width` and `height`."""
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise InputError("is not a whole .npz: it is cut off, or in another format") from None
    members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    arrays = {key: _Array(partial(archive.open, name), faults) for key, name in members.items()}
    size = None
    if {"width", "height"} <= arrays.keys():
        width, height = (int(next(arrays[key].runs(1))[0]) for key in ("width", "height"))
        size = (width, height)
    tables = {key: array for key, array in arrays.items() if array.is_table}
    columns = {key: array for key, array in arrays.items() if len(array.shape) == 1}
    if tables and not names_events(list(columns)):
        name = choose_camera(tables, options.camera)
        camera = name if len(tables) > 1 else None
        return Source("NumPy archive", size, tables[name].table(options), camera=camera)
    layout = Layout(list(columns), len(columns), options)
    chosen = [list(columns.values())[position] for position in layout.positions]
    if len({array.shape for array in chosen}) > 1:
        raise InputError("its time, x, y and polarity arrays differ in length")
    blocks = zip(*(array.runs(array.shape[0]) for array in chosen), strict=True)
    return Source("NumPy archive", size, layout.decode(blocks))


class _Array:
    """An array in .npy format, behind a function that opens its file afresh."""

    def __init__(self, open_file: Callable[[], IO[bytes]], faults: Faults) -> None:
        self._open, self._faults = open_file, faults
        with open_file() as file:
            first = npy.read_magic(file) == (1, 0)
            header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            self.shape, self._fortran, self._dtype = header(file)
            self._start = file.tell()

    @property
    def is_table(self) -> bool:
        if self._dtype.names:
            return len(self.shape) == 1
        return len(self.shape) == 2 and any(4 <= n <= MAX_COLUMNS for n in self.shape)

    def table(self, options: Options) -> Iterator[Block]:
        """The events in an array that holds all their columns."""
        if not self.is_table:
            raise InputError(f"holds {self._dtype} {self.shape}, not a table of numbers")
        if names := self._dtype.names:
            layout = Layout(names, len(names), options)
            runs = self.runs(self.shape[0])
            return layout.decode([run[names[i]] for i in layout.positions] for run in runs)
        transposed = not 4 <= self.shape[1] <= MAX_COLUMNS
        rows, width = self.shape[::-1] if transposed else self.shape
        layout = Layout(None, width, options)
        if self._fortran == transposed:
            runs = self.runs(rows * width, width=width)
            return layout.decode([run[i::width] for i in layout.positions] for run in runs)
        columns = (self.runs(rows, skip=i * rows) for i in layout.positions)
        return layout.decode(_whole_events(block) for block in zip(*columns, strict=False))

    def runs(self, count: int, skip: int = 0, width: int = 1) -> Iterator[NDArray]:
        """`count` items after the first `skip`, in blocks of whole rows of `width` items."""
        if self._dtype.hasobject:
            raise InputError("holds pickled objects, which are never loaded; save plain arrays")
        item = self._dtype.itemsize
        with self._open() as file:
            file.seek(self._start + skip * item)
            for done in range(0, count, BLOCK_EVENTS * width):
                wanted = min(BLOCK_EVENTS * width, count - done) * item
                data = file.read(wanted)
                self._faults.cut_off |= len(data) < wanted
                yield np.frombuffer(data, self._dtype, len(data) // (item * width) * width)
                if len(data) < wanted:
                    return


def _whole_events(block: Block) -> Block:
    """A file that stores column after column loses the end of the last one when it is cut."""
    whole = min(map(len, block))
    return [column[:whole] for column in block]
