"""Tables and arrays that pass between the stages: written whole, and marked with a version."""

import os
import zipfile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path

FORMAT_VERSION = 1
_KEY = "evpupil_samples"


def write_table(path: str | os.PathLike[str], table: pd.DataFrame) -> None:
    """Write a table as Parquet."""
    marked = table.copy(deep=False)
    marked.attrs = {_KEY: FORMAT_VERSION}
    with atomic_path(path) as partial:
        marked.to_parquet(partial, index=False)


def read_table(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read what `write_table` wrote."""
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise _unreadable(path) from error
    _check_version(path, table.attrs.pop(_KEY, None))
    return table


def write_arrays(path: str | os.PathLike[str], **arrays: Any) -> None:
    """Write named arrays as npz, uncompressed: packed events shrink too little to pay."""
    arrays[_KEY] = FORMAT_VERSION
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def read_arrays(path: str | os.PathLike[str]) -> dict[str, NDArray]:
    """Read what `write_arrays` wrote."""
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise _unreadable(path) from error
    _check_version(path, arrays.pop(_KEY, None))
    return arrays


def _unreadable(path: str | os.PathLike[str]) -> InputError:
    return InputError(f"{path} is missing or damaged; run the stage that makes it again")


def _check_version(path: str | os.PathLike[str], version: object) -> None:
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, but this evpupil reads format {FORMAT_VERSION}; "
            "run the stage that makes it again"
        )
