"""Telling which column is which, for formats that leave it open."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from evpupil.errors import InputError
from evpupil.io.events.source import Block, Options
from evpupil.io.time_units import SAMPLE_EVENTS, UNITS_US, event_unit, to_microseconds

_UNIT_WORDS = {
    "s": ("s", "sec", "secs", "seconds"),
    "ms": ("ms", "msec", "milliseconds"),
    "us": ("us", "usec", "microseconds"),
    "ns": ("ns", "nsec", "nanoseconds"),
}
_TIME_WORDS = ("t", "ts", "time", "times", "timestamp", "timestamps", "time_stamp")

TIME_NAMES: dict[str, str | None] = {
    f"{time}_{word}": unit
    for time in _TIME_WORDS
    for unit, words in _UNIT_WORDS.items()
    for word in words
} | dict.fromkeys(_TIME_WORDS)
"""The names of a time column, with the unit that each states."""

EVENT_NAMES = (
    tuple(TIME_NAMES),
    ("x", "xs", "x_px", "col", "column"),
    ("y", "ys", "y_px", "row"),
    ("p", "ps", "pol", "polarity", "polarities", "on"),
)


def normalise(name: str) -> str:
    """A column's name without case or punctuation: "Time (µs)" is "time_us"."""
    return "_".join(re.findall("[a-z0-9]+", re.sub("[\u00b5\u03bc\ufffd]", "u", name.lower())))


def find_columns(names: Sequence[str], wanted: Iterable[Sequence[str]]) -> list[int | None]:
    """For each wanted column, the position of the earliest of its accepted names."""
    names = [normalise(name) for name in names]
    found = [next((name for name in accepted if name in names), None) for accepted in wanted]
    for name in found:
        if name and names.count(name) > 1:
            raise InputError(f"has more than one column named {name}")
    return [None if name is None else names.index(name) for name in found]


def names_events(names: Sequence[str]) -> bool:
    """Whether these names include a time, x, y and polarity."""
    return None not in find_columns(names, EVENT_NAMES)


class Layout:
    """Where a table keeps time, x, y and polarity.

    Args:
        names: The columns' names, if the file has any.
        count: How many columns there are.
        unit: The unit of time, if the format has one. The user's and the column's come first.
    """

    def __init__(
        self, names: Sequence[str] | None, count: int, options: Options, unit: str | None = None
    ) -> None:
        names = options.columns or names
        self._assumed = names is None
        if names is None:
            names = ("t", "x", "y", "p")
        if len(names) != count or not names_events(names):
            have = f"{count} unnamed columns" if self._assumed else f"columns {', '.join(names)}"
            raise InputError(
                f"cannot find time, x, y and polarity in {have}; name all {count} in order with "
                "--columns, such as x,y,p,t, writing _ for any other"
            )
        self.positions = [i for i in find_columns(names, EVENT_NAMES) if i is not None]
        self._unit = chosen_unit(names[self.positions[0]], options.time_unit) or unit

    def decode(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Put times in microseconds, given blocks of the columns at `positions`."""
        blocks = (block for block in map(_checked, blocks) if len(block[0]))
        head = []
        for block in blocks:
            head.append(block)
            if self._unit or sum(len(block[0]) for block in head) >= SAMPLE_EVENTS:
                break
        if not head:
            return
        if self._assumed:
            _check_usual_order(head[0])
        if not (unit := self._unit):
            t, x, y = (np.concatenate([block[i] for block in head]) for i in range(3))
            unit = event_unit(t, x * np.float64(2**16) + y)
        for block in chain(head, blocks):
            yield (to_microseconds(block[0], unit), *block[1:])


def chosen_unit(name: str, option: str | None) -> str | None:
    """The unit that the user gave, or else the one in the time column's name."""
    if option is not None and option not in UNITS_US:
        raise InputError(f"--time-unit must be one of {', '.join(UNITS_US)}, not {option!r}")
    return option or TIME_NAMES[normalise(name)]


def _checked(block: Block) -> Block:
    if len({len(column) for column in block}) > 1:
        raise InputError("its time, x, y and polarity columns differ in length")
    if any(column.dtype.kind not in "biuf" for column in block):
        raise InputError("time, x, y and polarity must all be plain numbers")
    return block


def _check_usual_order(block: Block) -> None:
    t, polarity = block[0].astype(np.float64), block[3]
    falling = np.count_nonzero(t[1:] < t[:-1])
    if falling > max(2, len(t) / 4) or np.isin(polarity, (-1, 0, 1)).mean() < 0.5:
        raise InputError(
            "its columns have no names and do not look like time, x, y, polarity; "
            "give their order with --columns, such as x,y,p,t"
        )
