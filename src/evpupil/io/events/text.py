"""Events as text: EV-Eye's events.txt, and csv in the many ways that people save it.

Arrow parses each chunk. One that it cannot take is tidied and tried again, and only then read
line by line, so a blemish costs time in proportion to its own chunk. In a long file, chunks of
nothing but whole numbers go to `plain_rows` instead.
"""

import math
import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io import arrow
from evpupil.io.columns import EVENT_NAMES, Layout, find_columns, names_events
from evpupil.io.events.source import DAVIS346, Block, Faults, Options, Source, too_many
from evpupil.io.lines import (
    COMMENT,
    COMMENT_MARKS,
    SPACES,
    is_remark,
    separator_of,
    split,
    to_number,
)

CHUNK_BYTES = 2**22
COMPILED_AFTER_EVENTS = 2_000_000
"""Only in a longer file does `plain_rows` repay the time that Numba takes to load."""
_HEAD_BYTES = 2**18
_MAX_PREAMBLE_LINES = 1000


def open_text(path: Path, options: Options, faults: Faults) -> Source:
    """Any separator, an optional header, and any title or comment lines."""
    with path.open("rb") as file:
        lines = file.read(_HEAD_BYTES).splitlines(keepends=True)
    head = [line.decode("utf-8-sig", "replace") for line in lines[:_MAX_PREAMBLE_LINES]]
    index, names = _find_first_event(head)
    separator = _separator_of(head[index])
    count = len(names or _filled(split(head[index], separator)))
    layout = Layout(names, count, options)
    # Rows just above that are numbers but for one cell are faults to count, not titles.
    start = index
    while start and sum(map(_is_number, split(head[start - 1], separator))) >= 3:
        start -= 1
    chunks = _chunks(path, sum(map(len, lines[:start])))
    parser = _Parser(separator, layout.positions, count, faults)
    blocks = layout.decode(parser.parse(chunks, start + 1))
    first = list(islice(blocks, 1))
    expected = path.stat().st_size * len(lines) // sum(map(len, lines))
    if first and _is_ev_eye(path, first[0]):
        return Source("EV-Eye text", options.size or DAVIS346, chain(first, blocks), expected)
    return Source("text", None, chain(first, blocks), expected)


def write_events_txt(path: str | os.PathLike[str], events: Events) -> None:
    """Write EV-Eye's format: `t x y p`, with no header."""
    table = arrow.to_table(dict(zip("txyp", events.columns, strict=True)))
    with atomic_path(path) as partial:
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
        pyarrow.csv.write_csv(table, partial, options)


def _is_ev_eye(path: Path, block: Block) -> bool:
    """Other datasets use the name too, but with narrower sensors and clocks that start at 0."""
    return path.name.lower() == "events.txt" and (block[0][0] > 10**15 or block[1].max() >= 320)


def _chunks(path: Path, start: int) -> Iterator[bytes]:
    """Runs of whole lines. A last line without an ending comes alone: it may have been cut."""
    rest = b""
    with path.open("rb") as file:
        file.seek(start)
        while data := file.read(CHUNK_BYTES):
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
            if end:
                yield rest + memoryview(data)[:end]
                rest = data[end:]
            elif len(rest := rest + data) > CHUNK_BYTES:
                raise InputError("is not a table of events: it has a line of several megabytes")
    if rest:
        yield rest


def _find_first_event(lines: list[str]) -> tuple[int, list[str] | None]:
    """The index of the first row of events, and the header above it if there is one."""
    header: list[str] | None = None
    for index, line in enumerate(lines):
        fields = _filled(split(line.lstrip(COMMENT_MARKS + " "), _separator_of(line)))
        if not is_remark(line) and sum(map(_is_number, fields)) >= 4:
            if header and (names_events(header) or len(header) == len(fields)):
                return index, header
            if all(map(_is_number, fields)):
                return index, None
        elif len(fields) >= 4 and not (header and names_events(header)):
            known = sum(position is not None for position in find_columns(fields, EVENT_NAMES))
            header = fields if known >= 2 else header
    for number, line in enumerate(lines, 1):
        if not is_remark(line) and not names_events(split(line, _separator_of(line))):
            raise InputError(_not_an_event(number, line))
    raise InputError("holds no events")


def _separator_of(line: str) -> str:
    """Events have no empty cells, so tabs in runs, or mixed with spaces, are only alignment."""
    separator = separator_of(line)
    return SPACES if separator == "\t" and re.search(r"\t\t|\d +\d", line.strip()) else separator


def _filled(fields: list[str]) -> list[str]:
    """Without the empty columns that spreadsheets add on the right."""
    return fields[: max((i + 1 for i, field in enumerate(fields) if field), default=0)]


def _is_number(field: str) -> bool:
    try:
        return math.isfinite(to_number(field))
    except ValueError, OverflowError:
        return False


def _not_an_event(number: int, line: str) -> str:
    return f"line {number} holds no time, x, y and polarity in UTF-8 text: {line.strip()[:60]!r}"


class _Parser:
    def __init__(self, separator: str, positions: list[int], count: int, faults: Faults) -> None:
        self._separator, self._positions, self._count = separator, positions, count
        self._faults = faults
        self._untidy = False
        self._first_fault = ""

    def parse(self, chunks: Iterator[bytes], line_number: int) -> Iterator[Block]:
        """The chosen columns of each chunk, the first of which starts at `line_number`."""
        events = 0
        for chunk in chunks:
            block = self._plain(chunk) if events >= COMPILED_AFTER_EVENTS else None
            if block is None and not self._untidy:
                block = self._with_arrow(chunk)
            if block is None:
                self._untidy = True
                block = self._with_arrow(self._tidy(chunk)) or self._by_line(chunk, line_number)
            line_number += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == chunk[-1]))
            if too_many(self._faults.unreadable_rows, line_number):
                raise InputError(f"too many rows are unreadable; {self._first_fault}")
            events += len(block[0])
            yield block
        if self._first_fault and not events:
            raise InputError(self._first_fault)

    def _plain(self, chunk: bytes) -> Block | None:
        from evpupil.io.events.plain_rows import plain_rows

        columns = plain_rows(np.frombuffer(chunk, np.uint8), ord(self._separator), self._count)
        return None if columns is None else [columns[position] for position in self._positions]

    def _with_arrow(self, chunk: bytes) -> Block | None:
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(chunk),
                pyarrow.csv.ReadOptions(
                    autogenerate_column_names=True, use_threads=False, block_size=len(chunk) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self._separator),
                pyarrow.csv.ConvertOptions(null_values=[""]),  # The usual list costs 15% more time.
            )
        except pa.ArrowInvalid:
            return None
        filled = [i for i, column in enumerate(table.columns) if column.null_count < len(column)]
        if not filled or filled[-1] != self._count - 1:
            return None
        columns = [table.column(position) for position in self._positions]
        if not all(map(arrow.is_numeric, columns)):
            return None
        block = [arrow.to_numpy(column) for column in columns]
        return block if all(np.isfinite(column).all() for column in block) else None

    def _tidy(self, chunk: bytes) -> bytes:
        """Without comments, decimal commas or padding."""
        if any(mark.encode() in chunk for mark in COMMENT_MARKS):
            chunk = re.sub(COMMENT.encode(), b"", chunk)
        if self._separator != ",":
            chunk = chunk.replace(b",", b".")
        if self._separator != SPACES:
            return chunk.replace(b" ", b"")
        codes = np.frombuffer(b"\n" + chunk.replace(b"\t", b" "), np.uint8)
        padding = (codes[1:] == ord(" ")) & (codes[:-1] <= ord(" "))
        return codes[1:][~padding].tobytes()

    def _by_line(self, chunk: bytes, line_number: int) -> Block:
        rows = []
        for number, raw in enumerate(chunk.splitlines(keepends=True), line_number):
            line = raw.decode("utf-8-sig", "replace")
            if is_remark(line):
                continue
            fields = _filled(split(line.partition("#")[0], self._separator))
            if len(fields) == self._count and all(_is_number(fields[i]) for i in self._positions):
                rows.append([to_number(fields[i]) for i in self._positions])
            elif not line.endswith(("\n", "\r")):
                self._faults.cut_off = True
            else:
                self._faults.unreadable_rows += 1
                self._first_fault = self._first_fault or _not_an_event(number, line)
        return [np.array([row[i] for row in rows]) for i in range(4)]
