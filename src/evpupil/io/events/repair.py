"""The one rule for each fault that recordings have, whatever their format.

The repairs do not depend on how a recording is cut into blocks.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.io.events.clock import Clock, Times
from evpupil.io.events.source import Block, Faults, too_many
from evpupil.silences import Dropouts

WRAP_US = 2**32
"""Where the clocks of most formats, and of tables exported from them, wrap."""

_MAX_TIME_US = 2**60
"""A stamp too wild for `Events` to hold is brought within this, for the clock to correct."""

_UNSORTED = "the events are not in order of time; sort them"


def repair(blocks: Iterable[Block], size: tuple[int, int], faults: Faults) -> Iterator[Events]:
    """Packets that lie on the sensor and whose times never decrease; none is empty."""
    packets = _on_one_clock(_on_sensor(blocks, size, faults), faults)
    return _noting_dropouts(_in_order(packets, faults), faults)


def settle(clock: Clock, t_us: Times | None, faults: Faults) -> Times:
    """The times that `clock` has settled, counting the wild ones. None ends the stream."""
    known = clock.outliers
    t = clock.settle(np.empty(0, np.int64), final=True) if t_us is None else clock.settle(t_us)
    faults.clock_outliers += clock.outliers - known
    if clock.outliers > max(1000, clock.settled / 10):
        raise InputError(_UNSORTED)
    return t


def on_sensor(block: Block, size: tuple[int, int]) -> NDArray[np.bool_]:
    """Which events have a position and a polarity that the sensor could have given."""
    _, x, y, polarity = block
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    return inside & (polarity >= -1) & (polarity <= 1)


def _on_sensor(blocks: Iterable[Block], size: tuple[int, int], faults: Faults) -> Iterator[Events]:
    total = 0
    for block in blocks:
        # Fields of records are strided, and several times faster to check once copied.
        t, x, y, polarity = map(np.ascontiguousarray, block)
        total += len(t)
        try:
            packet = Events(t, x, y, polarity, *size)
        except InputError:
            packet = _those_on_sensor((t, x, y, polarity), size, total, faults)
        if packet:
            yield packet


def _those_on_sensor(block: Block, size: tuple[int, int], total: int, faults: Faults) -> Events:
    keep = on_sensor(block, size)
    faults.out_of_range += len(keep) - int(np.count_nonzero(keep))
    if not keep.all() and too_many(faults.out_of_range, total):
        x, y, polarity = (column[np.argmin(keep)] for column in block[1:])
        raise InputError(
            f"{faults.out_of_range:,} of the first {total:,} events do not fit a "
            f"{size[0]}x{size[1]} sensor with polarity 0/1 or -1/+1, such as x={x}, "
            f"y={y}, polarity={polarity}; check --size and --columns"
        )
    t, x, y, polarity = (column[keep] for column in block)
    return Events(t.astype(np.int64).clip(-_MAX_TIME_US, _MAX_TIME_US), x, y, polarity, *size)


def _on_one_clock(packets: Iterable[Events], faults: Faults) -> Iterator[Events]:
    """Undo wraps and wild times. Events wait here for as long as the clock holds their times."""
    clock = Clock(WRAP_US)
    waiting: Events | None = None
    for packet in chain(packets, [None]):
        t = settle(clock, packet.t_us if packet else None, faults)
        faults.clock_wraps = clock.wraps
        if parts := [part for part in (waiting, packet) if part]:
            joined = Events.concatenate(parts) if len(parts) > 1 else parts[0]
            settled, waiting = joined[: len(t)], joined[len(t) :]
            settled.t_us = t
            if settled:
                yield settled


def _in_order(packets: Iterable[Events], faults: Faults) -> Iterator[Events]:
    latest, total = np.iinfo(np.int64).min, 0
    for packet in packets:
        t = packet.t_us
        total += len(t)
        if t[0] < latest or (t[1:] < t[:-1]).any():
            packet.t_us = np.maximum(np.maximum.accumulate(t), latest)
            faults.late += int(np.count_nonzero(packet.t_us != t))
            if faults.late > max(1000, 0.9 * total):
                raise InputError(_UNSORTED)
        latest = packet.t_us[-1]
        yield packet


def _noting_dropouts(packets: Iterable[Events], faults: Faults) -> Iterator[Events]:
    dropouts, unsettled = Dropouts(), np.empty(0, np.int64)
    for packet in packets:
        t = np.concatenate([unsettled, packet.t_us]) if len(unsettled) else packet.t_us
        found, settled = dropouts.find(t)
        faults.dropouts += len(found)
        unsettled = t[settled:]
        yield packet
