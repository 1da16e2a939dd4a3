"""What a file states beside its events: the sensor's size, and its times' unit and offset."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evpupil.io.columns import TIME_NAMES, Layout, normalise
from evpupil.io.events.source import Block, Options
from evpupil.io.time_units import to_microseconds

MAX_VALUE_ITEMS = 3
"""An array with more is data, not a statement about the data."""

Stated = Mapping[str, Any]
"""Header fields, attributes or small arrays, by their `normalise`d names."""

_UNIT_KEYS = ("time_unit", "time_units", "t_unit", "timestamp_unit", "unit", "units")
_OFFSET_KEY = re.compile(r"(t0|(?:t|ts|time|timestamp)_offset)(_[a-z]+|)")


def stated_size(stated: Stated) -> tuple[int, int] | None:
    if "width" in stated and "height" in stated:
        return int(value_of(stated["width"])), int(value_of(stated["height"]))
    if sides := re.fullmatch(r"(\d+) *x *(\d+)", str(value_of(stated.get("geometry", "")))):
        return int(sides[1]), int(sides[2])
    return None


def value_of(value: Any) -> Any:
    """A plain number or string, from however it was wrapped."""
    item = np.ravel(value)[:1].tolist()[0]
    return item.decode("utf-8", "replace") if isinstance(item, bytes) else item


class StatedLayout(Layout):
    """A layout whose times follow the unit and the offset that the file states.

    Args:
        unit: The format's own unit, if it has one.
    """

    def __init__(
        self,
        names: Sequence[str] | None,
        count: int,
        options: Options,
        stated: Stated,
        unit: str | None = None,
    ) -> None:
        words = (normalise(str(value_of(stated[key]))) for key in _UNIT_KEYS if key in stated)
        units = (TIME_NAMES.get(re.sub("second$", "seconds", f"t_{word}")) for word in words)
        super().__init__(names, count, options, next(filter(None, units), unit))
        self._stated = stated

    def decode(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """An offset is in the unit of the times, unless its name has one, as in `t_offset_us`."""
        for key in sorted(self._stated, reverse=True):
            name = _OFFSET_KEY.fullmatch(key)
            if not name or f"t{name[2]}" not in TIME_NAMES:
                continue
            if (offset := _number(self._stated[key])) is None:
                continue
            if unit := TIME_NAMES[f"t{name[2]}"]:
                offset_us = to_microseconds(np.array([offset]), unit)[0]
                return _shifted(super().decode(blocks), offset_us, name[1] == "t0")
            return super().decode(_shifted(blocks, offset, name[1] == "t0"))
        return super().decode(blocks)


def _number(value: Any) -> np.number | None:
    """None for anything else, such as a date."""
    text = str(value_of(value))
    if re.fullmatch(r"-?\d+", text):
        return np.int64(text)
    return np.float64(text) if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", text) else None


def _shifted(blocks: Iterable[Block], offset: np.number, is_start: bool) -> Iterator[Block]:
    """Some files give as `t0` the first of times that already include it."""
    for t, *others in blocks:
        if is_start and len(t):
            offset, is_start = offset * (np.median(t[:64]) < offset), False
        wide = t.astype(np.int64) if t.dtype.kind == "u" else t
        yield wide + offset, *others
