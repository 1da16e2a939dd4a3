"""Between NumPy and Arrow without pandas.

pyarrow's own conversions import it, which would double the command's start-up time.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evpupil.errors import InputError


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray:
    """A column of numbers or booleans, as a read-only view where that is possible."""
    if column.null_count or not _is_numeric(column.type):
        raise InputError(f"has a column of {column.type} that is not numbers throughout")
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return np.from_dlpack(column.cast(pa.uint8()) if pa.types.is_boolean(column.type) else column)


def is_finite(column: pa.ChunkedArray, nulls: bool) -> bool:
    """Whether every row holds a finite number or a boolean, or, if `nulls` are allowed, nothing."""
    if column.null_count:
        return nulls and (column.type == pa.null() or is_finite(column.drop_null(), False))
    return _is_numeric(column.type) and bool(np.isfinite(to_numpy(column)).all())


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def to_table(columns: Mapping[str, NDArray]) -> pa.Table:
    """A table of numbers and short ASCII words, in which NaN becomes null."""
    return pa.table([_to_array(values) for values in columns.values()], names=list(columns))


def _to_array(values: NDArray) -> pa.Array:
    values = np.ascontiguousarray(values)
    if values.dtype.kind == "U":
        letters = values.view(np.uint32).reshape(len(values), values.itemsize // 4).astype(np.uint8)
        offsets = np.append(0, np.cumsum(np.strings.str_len(values))).astype(np.int32)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters[letters > 0])]
        return pa.Array.from_buffers(pa.string(), len(values), buffers)
    if values.dtype.kind == "b":
        return _to_array(values.view(np.uint8)).cast(pa.bool_())
    valid = None
    if values.dtype.kind == "f":
        valid = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(values)])
