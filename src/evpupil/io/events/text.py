"""Events as text: EV-Eye's events.txt, Metavision's and faery's csv, and any other table."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import pyarrow.csv

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io import arrow
from evpupil.io.columns import EVENT_NAMES, Layout, find_columns, names_events
from evpupil.io.events.source import DAVIS346, Block, Faults, Options, Source, too_many
from evpupil.io.rows import SPACES, Rows, first_lines, separator_of, split, uncommented

_NUMBER = re.compile(r"[-+\u2212]?[\d.,]*\d\.?(e[-+]?\d+)?|true|false", re.IGNORECASE)
_METAVISION_SIZE = re.compile(r"^% ?geometry:? ?(\d+)[,x](\d+)", re.MULTILINE)
_FAERY_SIZE = re.compile(r"\bx@(\d+)\W+y@(\d+)")


def open_text(path: Path, options: Options, faults: Faults) -> Source:
    """Any separator, an optional header, and any title or comment lines."""
    lines = first_lines(path)
    start, names = _find_first_event(lines)
    separator, preamble = _separator_of(lines[start]), "\n".join(lines[:start])
    first = split(uncommented(lines[start]), separator)
    count = len(names or first)
    name, unit = "text", None
    if stated := _METAVISION_SIZE.search(preamble):
        name, unit, names = "Metavision csv", "us", names or list("xypt")
    elif stated := _FAERY_SIZE.search(preamble):
        name, unit = "faery csv", "us"
    elif path.name.lower() == "events.txt" and re.fullmatch(r"[12]\d{15}", first[0]):
        name, unit = "EV-Eye text", "us"
    layout = Layout(names, count, options, unit)
    # Rows just above that are numbers but for one cell are faults to count, not titles.
    while start and _numbers_in(lines[start - 1]) >= 3:
        start -= 1
    names = list(options.columns or names or "txyp")
    rows = Rows(path, start, separator, names, layout.positions, filled=layout.positions)
    blocks = layout.decode(_blocks(rows, faults))
    head = list(islice(blocks, 1))
    size = (int(stated[1]), int(stated[2])) if stated else None
    # Other datasets use the name too, but with narrower sensors and clocks that start at 0.
    if (
        not size
        and path.name.lower() == "events.txt"
        and (unit or (head and head[0][1].max() >= 320))
    ):
        name, size = "EV-Eye text", options.size or DAVIS346
    expected = path.stat().st_size * len(lines) // len("\n".join(lines))
    return Source(name, size, chain(head, blocks), expected)


def write_events_txt(path: str | os.PathLike[str], events: Events) -> None:
    """Write EV-Eye's format: `t x y p`, with no header."""
    table = arrow.to_table(dict(zip("txyp", events.columns, strict=True)))
    with atomic_path(path) as partial:
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
        pyarrow.csv.write_csv(table, partial, options)


def _blocks(rows: Rows, faults: Faults) -> Iterator[Block]:
    first_fault, events = "", 0

    def skip(message: str, is_last: bool) -> None:
        nonlocal first_fault
        first_fault = first_fault or message
        faults.cut_off |= is_last
        faults.unreadable_rows += not is_last

    rows.on_fault = skip
    for columns in rows:
        events += len(columns[0])
        if too_many(faults.unreadable_rows, events):
            raise InputError(f"too many rows are unreadable; {first_fault}")
        if len(columns[0]):
            yield [arrow.to_numpy(column) for column in columns]
    if first_fault and not events:
        raise InputError(first_fault)


def _find_first_event(lines: list[str]) -> tuple[int, list[str] | None]:
    """The index of the first row of events, and the header above it if there is one."""
    header: list[str] | None = None
    for index, line in enumerate(lines):
        if (numbers := _numbers_in(line)) >= 4:
            count = len(split(uncommented(line), _separator_of(line)))
            if header and (names_events(header) or len(header) == count):
                return index, header
            if numbers == count:
                return index, None
        elif not (header and names_events(header)):
            names = split(re.sub(r"^[#% ]+|@\d+", "", line), _separator_of(line))
            if len(names) >= 4 and find_columns(names, EVENT_NAMES).count(None) <= 2:
                header = names
    for number, line in enumerate(lines, 1):
        if (cells := split(uncommented(line), _separator_of(line))) and cells != header:
            raise InputError(
                f"line {number} holds no time, x, y and polarity in UTF-8 text: {line[:60]!r}"
            )
    raise InputError("holds no events")


def _separator_of(line: str) -> str:
    """Events have no empty cells, so tabs in runs, or mixed with spaces, are only alignment."""
    separator = separator_of(line := uncommented(line) or line)
    return SPACES if separator == "\t" and re.search(r"\t\t|\d +\d", line.strip()) else separator


def _numbers_in(line: str) -> int:
    cells = split(uncommented(line), _separator_of(line))
    return sum(bool(_NUMBER.fullmatch(cell[:99])) for cell in cells)
