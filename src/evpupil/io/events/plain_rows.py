"""A compiled reader for the one kind of text that comes by the gigabyte: rows of whole numbers."""

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled

_ZERO, _RETURN, _NEWLINE = b"0\r\n"
_MOST_DIGITS = 18


@compiled(nogil=True)
def plain_rows(text: NDArray[np.uint8], separator: int, count: int) -> NDArray[np.int64] | None:
    """The columns (count, rows), or None unless every line is just `count` runs of digits."""
    columns = np.empty((count, np.count_nonzero(text == _NEWLINE) + 1), np.int64)
    row = column = value = digits = 0
    for i, code in enumerate(text):
        if 0 <= code - _ZERO <= 9:
            value, digits = 10 * value + (code - _ZERO), digits + 1
        elif (
            code == (_NEWLINE if column == count - 1 else separator) and 0 < digits <= _MOST_DIGITS
        ):
            columns[column, row], value, digits = value, 0, 0
            row, column = (row + 1, 0) if code == _NEWLINE else (row, column + 1)
        elif not (code == _RETURN and i + 1 < len(text) and text[i + 1] == _NEWLINE):
            return None
    return None if column or digits else columns[:, :row]
