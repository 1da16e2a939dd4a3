"""Telling which column is which, and what unit times are in, for formats that leave it open."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.events.source import Block, Options

UNITS_US = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}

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

_USUAL_EVENTS_PER_S = (100, 2e7)
_RATE_SAMPLE = 1000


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
    """

    def __init__(self, names: Sequence[str] | None, count: int, options: Options) -> None:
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
        self._unit = chosen_unit(names[self.positions[0]], options.time_unit)

    def decode(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Put times in microseconds, given blocks of the columns at `positions`."""
        for block in blocks:
            if len({len(column) for column in block}) > 1:
                raise InputError("its time, x, y and polarity columns differ in length")
            if any(column.dtype.kind not in "biuf" for column in block):
                raise InputError("time, x, y and polarity must all be plain numbers")
            if not len(block[0]):
                continue
            if self._assumed:
                _check_usual_order(block)
                self._assumed = False
            self._unit = self._unit or _evident_unit(block[0])
            yield (to_microseconds(block[0], self._unit), *block[1:])


def chosen_unit(name: str, option: str | None) -> str | None:
    """The unit that the user gave, or else the one in the time column's name."""
    if option is not None and option not in UNITS_US:
        raise InputError(f"--time-unit must be one of {', '.join(UNITS_US)}, not {option!r}")
    return option or TIME_NAMES[normalise(name)]


def to_microseconds(t: NDArray, unit: str) -> NDArray[np.int64]:
    """Times rounded to whole microseconds. Unix times in seconds keep every microsecond."""
    if not max(abs(float(t.min())), abs(float(t.max()))) * UNITS_US[unit] < 2**62:
        raise InputError(f"its times, from {t.min()} to {t.max()}, cannot be in {unit}")
    if t.dtype.kind == "f":
        return np.rint(t.astype(np.float64) * UNITS_US[unit]).astype(np.int64)
    t = t.astype(np.int64, copy=False)
    return (t + 500) // 1000 if unit == "ns" else t * int(UNITS_US[unit])


def _check_usual_order(block: Block) -> None:
    t, polarity = block[0].astype(np.float64), block[3]
    falling = np.count_nonzero(t[1:] < t[:-1])
    if falling > max(2, len(t) / 4) or np.isin(polarity, (-1, 0, 1)).mean() < 0.5:
        raise InputError(
            "its columns have no names and do not look like time, x, y, polarity; "
            "give their order with --columns, such as x,y,p,t"
        )


def _evident_unit(t: NDArray) -> str:
    """The only unit that suits both the times' precision and a camera's event rate."""
    # Converting a unit leaves noise in the last bits, as in 9 * 0.001 = 0.009000000000000001.
    noise = 2 * np.finfo(t.dtype).eps if t.dtype.kind == "f" else 0
    t = t[np.isfinite(t)].astype(np.float64)
    # Cameras count microseconds, so milliseconds have no fourth decimal and nanoseconds end in 000.
    if not np.allclose(t, np.rint(t), noise, 1e-7):
        units = ["s", "ms"] if np.allclose(t, np.round(t, 3), noise, 1e-7) else ["s"]
    else:
        units = ["ns" if len(t) and np.median(t) > 1e17 else "us"]
    if len(t) > _RATE_SAMPLE and t.min() < t.max():
        span = np.median(np.abs(t[_RATE_SAMPLE:] - t[:-_RATE_SAMPLE])) / _RATE_SAMPLE / 1e6
        low, high = _USUAL_EVENTS_PER_S
        units = [unit for unit in units if 1 / high <= span * UNITS_US[unit] <= 1 / low]
        if units == ["us"] and span * UNITS_US["ns"] >= 1 / high and not (np.rint(t) % 1000).any():
            units.append("ns")
    if len(units) != 1:
        raise InputError(
            f"cannot tell the unit of times that run from {t[0]:.16g} to {t[-1]:.16g} over "
            f"{len(t):,} events; give it with --time-unit (s, ms, us or ns)"
        )
    return units[0]
