"""Decoding Prophesee's EVT 2, 2.1 and 3, as OpenEB defines them.

Each word's top four bits give its type. An event holds only the low bits of its time, and takes
the rest from the last time-high word, so one wild word would misplace many events. The file is
therefore read twice over: its time-highs pass through the common clock a little ahead of the
decoder, which uses the corrected values.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.io.events.clock import MAX_WRAP_GAP_US, Clock, Times
from evpupil.io.events.repair import settle
from evpupil.io.events.source import TRIGGER, Block, Faults, read_records


class Encoding(NamedTuple):
    """A word's `head` has its type; EVT 2.1's `mask` has a bit for each of 32 pixels in a row."""

    name: str
    word: np.dtype
    high_bits: int
    low_bits: int
    events_per_word: int


EVT2 = Encoding("EVT 2", np.dtype([("head", "<u4")]), 28, 6, 1)
EVT21 = Encoding("EVT 2.1", np.dtype([("mask", "<u4"), ("head", "<u4")]), 28, 6, 32)
EVT21_LEGACY = EVT21._replace(word=np.dtype([("head", "<u4"), ("mask", "<u4")]))
EVT3 = Encoding("EVT 3", np.dtype([("head", "<u2")]), 12, 12, 12)

_TIME_HIGH, _TRIGGER = 0x8, 0xA
_ROW, _OTHER_ROW, _COLUMN, _VECTOR_START, _VECTOR_12, _VECTOR_8, _TIME_LOW = range(7)

_TRIGGER_MARK = 2
"""Among the decoded events, a trigger has its channel as x, and this plus its value as polarity."""

_NOT_YET = -1
_signed: Callable[[Any], Any] = np.int64
"""Numba makes a float of any sum of signed and unsigned."""

_Out = tuple[NDArray, ...]
"""Room for times, x, y and polarity."""


def decode(
    path: Path, start: int, t0_us: int, encoding: Encoding, faults: Faults, triggers: list[NDArray]
) -> Iterator[Block]:
    """The events in the words from byte `start` on. Triggers are added to `triggers`."""
    ahead = _time_highs(read_records(path, encoding.word, Faults(), start), encoding, faults)
    highs = np.empty(0, np.int64)
    state = np.full(7, _NOT_YET, np.int64)
    room = 0
    for words in read_records(path, encoding.word, faults, start):
        heads = words["head"].copy()
        count = np.count_nonzero(_is_high(heads, encoding))
        while len(highs) <= count:
            highs = np.concatenate([highs, next(ahead)])
        if not room:
            room = max(len(words), 1) * encoding.events_per_word
            out = tuple(np.empty(room, kind) for kind in ("i8", "u2", "u2", "u1"))
        if encoding is EVT3:
            found = _decode_3(heads, highs, state, out)
        else:
            masks = words["mask"].copy() if "mask" in (words.dtype.names or ()) else None
            found = _decode_2(heads, masks, highs, state, out)
        highs = highs[count:]
        t, x, y, polarity = out[0][:found] + t0_us, *(column[:found].copy() for column in out[1:])
        if (marked := polarity >= _TRIGGER_MARK).any():
            edges = t[marked], x[marked], polarity[marked] - _TRIGGER_MARK
            triggers.append(np.asarray(np.rec.fromarrays(edges, TRIGGER), TRIGGER))
            t, x, y, polarity = (column[~marked] for column in (t, x, y, polarity))
        yield t, x, y, polarity


def _is_high(heads: NDArray, encoding: Encoding) -> NDArray[np.bool_]:
    return heads >> encoding.high_bits == _TIME_HIGH


def _time_highs(blocks: Iterator[NDArray], encoding: Encoding, faults: Faults) -> Iterator[Times]:
    """The corrected time of each time-high word, and then a 0 for the last to look ahead to."""
    period_us = 1 << encoding.high_bits + encoding.low_bits
    clock = Clock(period_us)
    latest, offset_us = np.iinfo(np.int64).min, None
    for words in chain(blocks, [None]):
        stated = None
        if words is not None:
            is_high = _is_high(words["head"], encoding)
            stated = words["head"].compress(is_high).astype(np.int64)
            stated <<= encoding.low_bits
            stated &= period_us - 1
            if offset_us is None:
                lead_in = max(int(np.argmin(np.append(is_high, False))) - 1, 0)
                offset_us, stated = _wrapped_us(stated[: lead_in + 1], period_us), stated[lead_in:]
                yield np.zeros(lead_in, np.int64)
            stated += offset_us
        if len(t := settle(clock, stated, faults)):
            if t[0] < latest or (t[1:] < t[:-1]).any():
                rising = np.maximum.accumulate(t).clip(min=latest)
                faults.clock_outliers += int(np.count_nonzero(rising != t))
                t = rising
            latest = t[-1]
            yield t
    yield np.zeros(1, np.int64)


def _wrapped_us(lead_in: Times, period_us: int) -> int:
    """Converters count up to their first event, wraps and all, in a run of time-highs alone."""
    steps = np.diff(lead_in)
    is_counting = (steps % period_us <= MAX_WRAP_GAP_US).all()
    return period_us * int(np.count_nonzero(steps < 0)) if is_counting else 0


@compiled(nogil=True)
def _decode_2(heads: NDArray, masks: NDArray | None, highs: Times, state: Times, out: _Out) -> int:
    """EVT 2, or 2.1 if there are `masks`. Returns how much of `out` it filled."""
    t, x, y, polarity = out
    high, following, base, low = state[:4]
    count = used = 0
    for i in range(len(heads)):
        word = _signed(heads[i])
        kind = word >> 28
        if kind == _TIME_HIGH:
            high, base, low = _at_high(highs[used], high, base, low)
            used += 1
            following = highs[used]
        elif high != _NOT_YET and (kind <= 1 or kind == _TRIGGER):
            base, low = _at_low(word >> 22 & 63, 64, base, low, following)
            column, mask = word >> 11 & 2047, 1 if masks is None else _signed(masks[i])
            if kind == _TRIGGER:
                column, mask, kind = word >> 8 & 31, 1, _TRIGGER_MARK + (word & 1)
            while mask:
                t[count], x[count], y[count] = base + low, column, word & 2047
                polarity[count] = kind
                count += mask & 1
                column, mask = column + 1, mask >> 1
    state[0], state[1], state[2], state[3] = high, following, base, low
    return count


@compiled(nogil=True)
def _decode_3(words: NDArray, highs: Times, state: Times, out: _Out) -> int:
    """EVT 3, whose words each change one part of the state. Returns how much of `out` it filled."""
    t, x, y, polarity = out
    high, following, base, low, row, column, sign = state
    count = used = 0
    for i in range(len(words)):
        kind, value = _signed(words[i]) >> 12, _signed(words[i]) & 4095
        if kind == _TIME_HIGH:
            high, base, low = _at_high(highs[used], high, base, low)
            used += 1
            following = highs[used]
        elif high == _NOT_YET:
            continue
        elif kind == _COLUMN:
            t[count], x[count], y[count] = base + low, value & 2047, row
            polarity[count] = value >> 11
            count += row != _NOT_YET
        elif kind == _ROW:
            row = value & 2047
        elif kind == _TIME_LOW:
            base, low = _at_low(value, 4096, base, low, following)
        elif kind == _VECTOR_START:
            column, sign = value & 2047, value >> 11
        elif _VECTOR_12 <= kind <= _VECTOR_8 and column != _NOT_YET:
            width = 12 if kind == _VECTOR_12 else 8
            for bit in range(width if row != _NOT_YET else 0):
                t[count], x[count], y[count], polarity[count] = base + low, column + bit, row, sign
                count += value >> bit & 1
            column = min(column + width, 2**15)
        elif kind == _TRIGGER:
            t[count], x[count] = base + low, value >> 8
            polarity[count] = _TRIGGER_MARK + (value & 1)
            count += 1
        elif kind == _OTHER_ROW:  # Of exposure measurements, on sensors that make them.
            row = _NOT_YET
    state[0], state[1], state[2], state[3] = high, following, base, low
    state[4], state[5], state[6] = row, column, sign
    return count


@compiled(inline="always")
def _at_high(new: int, high: int, base: int, low: int) -> tuple[int, int, int]:
    """Sensors repeat a time-high, and a repeat changes nothing."""
    return (high, base, low) if new == high else (new, new, 0)


@compiled(inline="always")
def _at_low(new: int, unit: int, base: int, low: int, following: int) -> tuple[int, int]:
    """Low bits that start again carry into a time-high that was lost or wild, if there is one."""
    carries = new < low - unit // 2 and base + unit < following
    return base + unit * carries, new
