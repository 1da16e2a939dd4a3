"""Tables and arrays that pass between the stages: written whole, and marked with a version."""

import mmap
import os
import struct
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path

_KEY = "evpupil_samples"
# Or each mapped file would hold a descriptor, of which a process may have as few as 256.
_NO_DESCRIPTOR: dict[str, Any] = {"trackfd": False} if os.name == "posix" else {}


def stack(tables: Iterable[pd.DataFrame], columns: Sequence[str] = ()) -> pd.DataFrame:
    """One table below the other, or else just `columns`. Empty ones would spoil the types."""
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=list(columns))


def write_table(
    path: str | os.PathLike[str], table: pd.DataFrame, version: int = 1, **attrs: Any
) -> None:
    """Write a table as Parquet, with any JSON values as its `attrs`."""
    marked = table.copy(deep=False)
    marked.attrs = dict([(_KEY, version), *attrs.items()])
    with atomic_path(path) as partial:
        marked.to_parquet(partial, index=False)


def read_table(path: str | os.PathLike[str], newest: int = 1) -> pd.DataFrame:
    """Read what `write_table` wrote, in any format up to the `newest`."""
    with _reading(path):
        table = pd.read_parquet(path)
    _check_version(path, table.attrs.pop(_KEY, None), newest)
    return table


def write_arrays(path: str | os.PathLike[str], **arrays: Any) -> None:
    """Write named arrays as npz."""
    arrays[_KEY] = 1
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def read_arrays(path: str | os.PathLike[str]) -> dict[str, NDArray]:
    """Read what `write_arrays` wrote."""
    with _reading(path), np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    _check_version(path, arrays.pop(_KEY, None), 1)
    return arrays


def write_array(path: str | os.PathLike[str], array: NDArray) -> None:
    """Write one array as npy."""
    with atomic_path(path) as partial:
        np.save(partial, array)


def map_array(path: str, at_least: int) -> NDArray:
    """The integers of an npy file, or the first array of an uncompressed npz, mapped read-only."""
    with _reading(path), Path(path).open("rb") as file:
        if path.endswith(".npz"):  # A zip member's header ends with the lengths of two fields.
            file.seek(sum(struct.unpack("<26xHH", file.read(30))), os.SEEK_CUR)
        np.lib.format.read_magic(file)
        (length,), _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "iu" or length < at_least:
            raise ValueError(f"{length} values of {dtype}, where {at_least} integers are needed")
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ, **_NO_DESCRIPTOR)
        return np.frombuffer(memory, dtype, length, file.tell())


@contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, struct.error) as error:
        message = f"{path} is missing or damaged; run the stage that makes it again"
        raise InputError(message) from error


def _check_version(path: str | os.PathLike[str], version: Any, newest: int) -> None:
    if version not in range(1, newest + 1):
        raise InputError(
            f"{path} has format {version}, but this evpupil reads formats up to {newest}; "
            "upgrade evpupil, or run the stage that makes it again"
        )
