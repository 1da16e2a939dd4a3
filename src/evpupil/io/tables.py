"""Text tables with a header, read whole and by the names of their columns."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evpupil.errors import InputError
from evpupil.io.columns import TIME_NAMES, chosen_unit, find_columns
from evpupil.io.naming import naming
from evpupil.io.rows import Rows, first_lines, separator_of, split, uncommented
from evpupil.io.time_units import table_unit, to_microseconds

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 2**28

type Names = Mapping[str, Sequence[str]]
"""For each column of the result, the headers that it may have, best first, in lower case."""


def read_table(
    path: str | os.PathLike[str],
    columns: Names,
    optional: Names | None = None,
    words: Mapping[str, float] | None = None,
    *,
    text: Collection[str] = (),
    filled: Collection[str] | bool = (),
    header: Sequence[str] | None = None,
) -> pd.DataFrame:
    """The named columns as float64, with NaN for empty cells, indexed from 0.

    The header may follow title lines, and is matched without regard to case or punctuation.
    `attrs["headers"]` gives the header that each column was found under.

    Args:
        words: Cells, in lower case, that stand for a number, such as "closed" for 1.
        text: The columns to keep as strings.
        filled: The columns in which no cell may be empty, or True for all.
        header: The columns' names, for a file that has none.
    """
    with naming(path):
        if (path := Path(path)).stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"is over {MAX_TABLE_BYTES >> 20} MB, too large for such a table")
        if header:
            start, separator = 0, separator_of(uncommented("\n".join(first_lines(path))))
        else:
            start, separator, header = find_header(path, columns)
        wanted = {**columns, **(optional or {})}
        positions = zip(wanted, find_columns(header, wanted.values()), strict=True)
        found = {name: i for name, i in positions if i is not None}
        strings = [i for name, i in found.items() if name in text]
        full = [i for name, i in found.items() if filled is True or name in (filled or ())]
        rows = Rows(path, start, separator, header, [*found.values()], strings, full, words or {})
        if (table := to_frame(rows, found, text)).empty:
            raise InputError("has no rows")
        for name in found.keys() - set(text):
            _check_points(table[name].dropna().to_numpy(), header[found[name]])
    table.attrs["headers"] = {name: header[i] for name, i in found.items()}
    return table


def read_timed_table(
    path: str | os.PathLike[str],
    columns: Names,
    optional: Names | None = None,
    time_unit: str | None = None,
    span_us: int | None = None,
    words: Mapping[str, float] | None = None,
    least_us: int = 1_000_000,
) -> pd.DataFrame:
    """As `read_table`, with a time column that becomes int64 `t_us`.

    The unit is `time_unit`, or else the header's. Failing both, it must be evident from `span_us`,
    the length of the recording, and `least_us`, the least that such a table lasts.
    """
    columns = {"t_us": tuple(TIME_NAMES), **columns}
    table = read_table(path, columns, optional, words, filled=["t_us"])
    t, header = table["t_us"].to_numpy(), table.attrs["headers"]["t_us"]
    with naming(path):
        unit = chosen_unit(header, time_unit) or table_unit(t, header, span_us, least_us)
        table["t_us"] = to_microseconds(t, unit)
    return table


def find_header(path: Path, columns: Names) -> tuple[int, str, list[str]]:
    """The index of the line below the one that names `columns`; the separator; and all names."""
    fewest = list(columns)
    for number, line in enumerate(first_lines(path), 1):
        header = split(line.lstrip("#% "), separator_of(line))
        positions = find_columns(header, columns.values())
        missing = [name for name, i in zip(columns, positions, strict=True) if i is None]
        if not missing:
            return number, separator_of(line), header
        fewest = min(fewest, missing, key=len)
    names = ", ".join(columns[name][0] for name in fewest)
    raise InputError(f"needs a header line, in UTF-8 text, that names these columns too: {names}")


def to_frame(
    blocks: Iterable[list[pa.ChunkedArray]], names: Collection[str], text: Collection[str]
) -> pd.DataFrame:
    """Blocks of `Rows`, with numbers as float64 and text without its padding."""
    import pandas as pd

    # A bytearray grows in place, so the table is never held twice.
    parts: list[Any] = [[] if name in text else bytearray() for name in names]
    for block in blocks:
        for part, column in zip(parts, block, strict=True):
            if isinstance(part, list):
                part += pc.utf8_trim_whitespace(column.cast(pa.large_string())).chunks
            else:
                part += column.cast(pa.float64(), safe=False).to_numpy().data
    columns = (
        pa.chunked_array(part, pa.large_string()).to_pandas()
        if isinstance(part, list)
        else np.frombuffer(part)
        for part in parts
    )
    return pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    return table.replace(r"^(?=['=+@\t\r-])", "'", regex=True)


def _check_points(values: np.ndarray, header: str) -> None:
    """Among 200 and 960, a lone 1.720 is more likely 1720 with its thousands marked."""
    small = values[values % 1 != 0]
    others = values[(values % 1 == 0) & (values >= 10)]
    like_thousands = (small > 1) & (small < 10) & (small.round(3) == small)
    if (
        len(small)
        and like_thousands.all()
        and len(others)
        and 100 <= others.min() <= others.max() < 1000
    ):
        raise InputError(
            f"the point in {header} = {small[0]:.3f} may mark decimals or thousands; "
            "write thousands without a mark"
        )
