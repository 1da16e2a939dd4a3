"""Small tables that people type or export from a spreadsheet: labels and gaze targets."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.columns import TIME_NAMES, UNITS_US, chosen_unit, find_columns, to_microseconds
from evpupil.io.lines import COMMENT_MARKS, is_remark, separator_of, split, to_number
from evpupil.io.naming import naming

MAX_TABLE_BYTES = 2**28
_MAX_TITLE_LINES = 100
_EMPTY = dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null", "none", "-"), math.nan)

Names = Mapping[str, Sequence[str]]
"""For each column of the result, the headers that it may have, best first, in lower case."""
Words = Mapping[str, float]
"""Cells, in lower case, that stand for a number, such as "closed" for 1."""


def read_table(
    path: str | os.PathLike[str],
    columns: Names,
    optional: Names | None = None,
    words: Words | None = None,
) -> pd.DataFrame:
    """The named columns as float64, with NaN for empty cells, indexed from 0.

    The header may follow title lines, and is matched without regard to case or punctuation.
    `attrs["headers"]` gives the header that each column was found under.
    """
    with naming(path):
        if Path(path).stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"is over {MAX_TABLE_BYTES >> 20} MB, too large for such a table")
        lines = Path(path).read_text("utf-8-sig", "replace").split("\n")
        start, header = _find_header(lines, columns)
        separator = separator_of(lines[start])
        rows = {
            number: split(line, separator)
            for number, line in enumerate(lines[start + 1 :], start + 2)
            if not is_remark(line)
        }
        if not rows:
            raise InputError("has a header but no rows")
        for number, fields in rows.items():
            if any(fields[len(header) :]):
                raise InputError(f"line {number} has more fields than the header")
        wanted = {**columns, **(optional or {})}
        positions = dict(zip(wanted, find_columns(header, wanted.values()), strict=True))
        found = {name: i for name, i in positions.items() if i is not None}
        words = {**_EMPTY, **(words or {})}
        table = pd.DataFrame(
            {name: _numbers(rows, i, header[i], words) for name, i in found.items()}
        )
    table.attrs["headers"] = {name: header[i] for name, i in found.items()}
    return table


def read_timed_table(
    path: str | os.PathLike[str],
    columns: Names,
    optional: Names | None = None,
    time_unit: str | None = None,
    span_us: int | None = None,
    words: Words | None = None,
) -> pd.DataFrame:
    """As `read_table`, with a time column that becomes int64 `t_us`.

    The unit is `time_unit`, or else the header's. Failing both, it is the one in which the times
    are Unix times, or in which the table lasts about as long as `span_us`, the length of the
    recording that it goes with.
    """
    table = read_table(path, {"t_us": tuple(TIME_NAMES), **columns}, optional, words)
    t, header = table["t_us"].to_numpy(), table.attrs["headers"]["t_us"]
    with naming(path):
        if np.isnan(t).any():
            raise InputError(f"row {np.argmax(np.isnan(t)) + 1} under the header has no time")
        unit = chosen_unit(header, time_unit) or _fitting_unit(t, header, span_us)
        table["t_us"] = to_microseconds(t, unit)
    return table


def _find_header(lines: list[str], columns: Names) -> tuple[int, list[str]]:
    fewest = list(columns)
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        header = split(line.lstrip(COMMENT_MARKS + " "), separator_of(line))
        positions = find_columns(header, columns.values())
        missing = [name for name, i in zip(columns, positions, strict=True) if i is None]
        if not missing:
            return index, header
        fewest = min(fewest, missing, key=len)
    names = ", ".join(columns[name][0] for name in fewest)
    raise InputError(f"needs a header line, in UTF-8 text, that names these columns too: {names}")


def _numbers(
    rows: dict[int, list[str]], position: int, header: str, words: Words
) -> NDArray[np.float64]:
    cells = {number: "".join(fields[position : position + 1]) for number, fields in rows.items()}
    commas = {number: cell for number, cell in cells.items() if "," in cell}
    if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas.values()):
        number, cell = next(iter(commas.items()))
        raise InputError(
            f"line {number}: the comma in {header} = {cell} may mark decimals or thousands; "
            "write decimals with a point, and thousands without a mark"
        )
    values = []
    for number, cell in cells.items():
        try:
            values.append(words[cell.lower()] if cell.lower() in words else float(to_number(cell)))
            if math.isinf(values[-1]):
                raise ValueError(cell)
        except ValueError, OverflowError:
            raise InputError(f"line {number}: {header} is {cell[:40]!r}, not a number") from None
    return np.array(values)


def _fitting_unit(t: NDArray[np.float64], header: str, span_us: int | None) -> str:
    for unit, scale in UNITS_US.items():
        if span_us and span_us / 30 <= np.ptp(t) * scale <= span_us * 3:
            return unit
    # Seconds are left out: that many microseconds is only half an hour.
    for unit in ("us", "ns"):
        if 1e15 < t[0] * UNITS_US[unit] < 4e15:
            return unit
    raise InputError(
        f"cannot tell the unit of {header}, which runs from {t.min():.16g} to {t.max():.16g}; "
        "give it with --time-unit (s, ms, us or ns), or name the column t_s, t_ms or t_us"
    )
