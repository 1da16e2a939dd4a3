"""The one reader of text tables: events, tracks, labels and targets, as people save them.

Arrow parses each chunk. One that it cannot take is tidied and tried again, and only then read
line by line, so a blemish costs time in proportion to its own chunk.
"""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.csv

from evpupil.errors import InputError
from evpupil.io import arrow

CHUNK_CHARACTERS = 2**20
SPACES = " "
"""As a separator, any run of spaces and tabs."""

# A spreadsheet's #N/A or #VALUE! is a bad cell, which must not pass for a comment.
_COMMENT = re.compile(r'^[ \t"]*(?!#N/A|#[A-Z/0]+[!?])[#%].*| # [^,;\t|\n]*$', re.MULTILINE)
_DECIMAL_COMMA = r"(?<![\d.,])(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+)(?![\d.,])"
_WORDS = dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null", "none", "-")) | {
    "true": 1,
    "false": 0,
}


def first_lines(path: Path) -> list[str]:
    """Enough of a file to hold its titles, its header and its first row."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(2**18).split("\n")[:1000]


def separator_of(line: str) -> str:
    """The comma comes last because, beside any other separator, it is a decimal mark."""
    return next((mark for mark in ";\t|," if mark in line.strip()), SPACES)


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without quotes, padding or empty cells on the right."""
    if separator == SPACES:
        # A unit in brackets belongs to the name before it.
        line = " ".join(re.sub(r"\s+(?=[(\[])", "", line).split())
    cells = next(csv.reader([line[: 2**17]], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def uncommented(text: str) -> str:
    """With comments emptied, so that lines keep their numbers."""
    return _COMMENT.sub("", text) if "#" in text or "%" in text else text


def _refuse(message: str, is_last: bool) -> NoReturn:
    raise InputError(message + "; is the file cut off?" * is_last)


@dataclass
class Rows:
    """The rows of a table, from the line with the index `start` on.

    Attributes:
        names: A name for every column.
        positions: The columns to read. They hold numbers, unless they are in `text`.
        filled: The columns in which no cell may be empty.
        words: Cells, in lower case, that stand for a number, such as "closed" for 1.
        on_fault: Told of each unreadable row, and whether the file ends inside it. Unless it
            raises, the row is skipped.
        whole_lines: Leave out a last line that has no line end.
        decimal: The decimal mark. It becomes a comma at the first that cannot mark thousands.
    """

    path: Path
    start: int
    separator: str
    names: Sequence[str]
    positions: Sequence[int]
    text: Collection[int] = ()
    filled: Collection[int] = ()
    words: Mapping[str, float] = field(default_factory=dict)
    on_fault: Callable[[str, bool], None] = _refuse
    whole_lines: bool = False
    decimal: str = "."

    def __iter__(self) -> Iterator[list[pa.ChunkedArray]]:
        """The columns at `positions`, a chunk at a time. Empty cells are null."""
        number = self.start + 1
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            next(islice(file, self.start, self.start), None)
            while chunk := file.read(CHUNK_CHARACTERS) + (rest := file.readline(2**22)):
                if len(rest) == 2**22:
                    raise InputError("is not a table: it has a line of several megabytes")
                chunk = uncommented(chunk[: chunk.rfind("\n") + 1] if self.whole_lines else chunk)
                # Only a column that must be filled makes Arrow notice a row of bare separators.
                yield (self._at_once(chunk) if self.filled else None) or self._untidy(chunk, number)
                number += int(np.count_nonzero(np.frombuffer(chunk.encode(), np.uint8) == 10))

    def _at_once(self, chunk: str) -> list[pa.ChunkedArray] | None:
        try:
            columns = pyarrow.csv.read_csv(
                pa.py_buffer(chunk.encode()),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=2**25, autogenerate_column_names=True
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(
                    column_types={f"f{i}": pa.string() for i in self.text},
                    null_values=[""] * (self.separator != SPACES),
                    decimal_point=self.decimal,
                ),
            ).columns
        except pa.ArrowInvalid:
            return None
        count = len(self.names)
        if len(columns) < count or any(extra.type != pa.null() for extra in columns[count:]):
            return None
        numbers = (i for i in self.positions if i not in self.text)
        if all(arrow.is_finite(columns[i], nulls=i not in self.filled) for i in numbers):
            return [columns[i] for i in self.positions]
        return None

    def _untidy(self, chunk: str, number: int) -> list[pa.ChunkedArray]:
        if re.search('"' * (self.separator == ",") + _DECIMAL_COMMA, chunk[: 2**16]):
            self.decimal = ","
        chunk = chunk.replace("\u2212", "-")
        if "(" in chunk:  # Rows printed as Python's tuples.
            chunk = re.sub(r"(?m)^ *\((.*)\) *$", r"\1", chunk)
        if self.separator == SPACES:
            chunk = "\n".join(" ".join(line.split()) for line in chunk.split("\n"))
        without_empty_rows = re.sub(r"\n[ \t;|,]+(?=\n)", "", f"\n{chunk}\n")
        return self._at_once(without_empty_rows) or self._by_line(chunk.split("\n"), number)

    def _by_line(self, lines: list[str], first: int) -> list[pa.ChunkedArray]:
        rows = []
        for number, line in enumerate(lines, first):
            try:
                if len(cells := split(line, self.separator)) > len(self.names):
                    raise ValueError(f" has more fields than the {len(self.names)} columns")
                if cells:
                    cells += [""] * len(self.names)
                    rows.append([self._value(i, cells[i]) for i in self.positions])
            except ValueError as error:
                self.on_fault(f"line {number}{error}", number == first + len(lines) - 1)
        return [pa.chunked_array([[row[i] for row in rows]]) for i in range(len(self.positions))]

    def _value(self, position: int, cell: str) -> str | float | None:
        if position in self.text:
            return cell
        word = cell.lower().replace(self.decimal, ".")
        if word in self.words:
            return self.words[word]
        try:
            value = _WORDS[word] if word in _WORDS else float(word)
            if value is None and position not in self.filled:
                return None
            if value is not None and math.isfinite(value):
                return int(word) if word.isdecimal() and value < 2**53 else float(value)
        except ValueError:
            pass
        reason = "not a number"
        if re.fullmatch(r"-?\d+(,\d{3})+", cell):
            reason = "whose comma may mark decimals or thousands; write 1.5 or 1500"
        problem = f"{cell[:40]!r}, {reason}" if cell else "empty"
        raise ValueError(f": {self.names[position]} is {problem}")
