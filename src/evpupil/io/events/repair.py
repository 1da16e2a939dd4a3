"""The one rule for each fault that recordings have, whatever their format.

The repairs do not depend on how a recording is cut into blocks.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.io.events.source import Block, Faults, too_many

JUMP_US = 1_000_000
"""Time that steps further than this is a gap or a clock fault, not mere disorder."""

HALF_WRAP_US = 2**31


def repair(blocks: Iterable[Block], size: tuple[int, int], faults: Faults) -> Iterator[Events]:
    """Packets that lie on the sensor and whose times never decrease; none is empty."""
    return _in_order(_on_one_clock(_on_sensor(blocks, size, faults), faults), faults)


def on_sensor(block: Block, size: tuple[int, int]) -> NDArray[np.bool_]:
    """Which events have a position and a polarity that the sensor could have given."""
    _, x, y, polarity = block
    inside = (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])
    return inside & (polarity >= -1) & (polarity <= 1)


def _on_sensor(blocks: Iterable[Block], size: tuple[int, int], faults: Faults) -> Iterator[Events]:
    total = 0
    for block in blocks:
        # Fields of records are strided, and several times faster to check once copied.
        block = [np.ascontiguousarray(column) for column in block]
        keep = on_sensor(block, size)
        total += len(keep)
        if not keep.all():
            faults.out_of_range += len(keep) - int(np.count_nonzero(keep))
            if too_many(faults.out_of_range, total):
                x, y, polarity = (column[np.argmin(keep)] for column in block[1:])
                raise InputError(
                    f"{faults.out_of_range:,} of the first {total:,} events do not fit a "
                    f"{size[0]}x{size[1]} sensor with polarity 0/1 or -1/+1, such as x={x}, "
                    f"y={y}, polarity={polarity}; check --size and --columns"
                )
            block = [column[keep] for column in block]
        if len(block[0]):
            yield Events(block[0], block[1], block[2], block[3], *size)


def _on_one_clock(packets: Iterable[Events], faults: Faults) -> Iterator[Events]:
    """Undo wraps and lone wild times. An event that jumps waits for the next, which tells which."""
    clock = _Clock(faults)
    waiting: Events | None = None
    for packet in packets:
        if waiting:
            packet = Events.concatenate([waiting, packet])
        settled = clock.settle(packet, final=False)
        waiting = packet[len(settled) :]
        if settled:
            yield settled
    if waiting:
        yield clock.settle(waiting, final=True)


class _Clock:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._offset_us = 0
        self._last_us: int | None = None

    def settle(self, packet: Events, final: bool) -> Events:
        """The packet with corrected times, less any events at its end that must wait."""
        t = packet.t_us + self._offset_us
        if self._last_us is None:
            if len(t) < 3 and not final:
                return packet[:0]
            self._last_us = _first_time(t)
        for i in np.flatnonzero(np.abs(np.diff(t, prepend=self._last_us)) > JUMP_US):
            before = int(t[i - 1]) if i else self._last_us
            if abs(t[i] - before) <= JUMP_US:
                continue  # The step back from an outlier that has just been corrected.
            if i == len(t) - 1 and not final:
                t = t[:-1]
                break
            self._correct(t[i:], before)
        if len(t):
            self._last_us = int(t[-1])
        settled = packet[: len(t)]
        settled.t_us = t
        return settled

    def _correct(self, t: NDArray[np.int64], before: int) -> None:
        """Deal, in place, with the jump from `before` to `t[0]`. A jump forwards may be a gap."""
        step = int(t[0]) - before
        wraps = -2 * HALF_WRAP_US - JUMP_US <= step < -HALF_WRAP_US - JUMP_US
        if len(t) > 1:
            lone = abs(t[1] - before) <= JUMP_US
        else:
            lone = _is_half_wrap(step) or (step < 0 and not wraps)
        if lone:
            rest = step - round(step / HALF_WRAP_US) * HALF_WRAP_US
            t[0] = before + rest if abs(rest) <= JUMP_US < abs(step - rest) else before
            self._faults.clock_outliers += 1
        elif wraps:
            t += 2 * HALF_WRAP_US
            self._offset_us += 2 * HALF_WRAP_US
            self._faults.clock_wraps += 1
        elif step < 0:
            raise InputError(
                f"time goes back from {before} to {t[0]} us and stays there; sort the events "
                "by time or, if the camera was restarted, split the recording there"
            )


def _first_time(t: NDArray[np.int64]) -> int:
    """When the recording starts, even if its very first event is the one stamped 2^31 us off."""
    first = int(t[0])
    if len(t) > 2 and _is_half_wrap(t[1] - first) and _is_half_wrap(t[2] - first):
        return int(t[1])
    return first


def _is_half_wrap(step: int) -> bool:
    return abs(abs(step) - HALF_WRAP_US) <= JUMP_US


def _in_order(packets: Iterable[Events], faults: Faults) -> Iterator[Events]:
    latest, total = np.iinfo(np.int64).min, 0
    for packet in packets:
        t = packet.t_us
        total += len(t)
        if t[0] < latest or (t[1:] < t[:-1]).any():
            packet.t_us = np.maximum(np.maximum.accumulate(t), latest)
            faults.late += int(np.count_nonzero(packet.t_us != t))
            if faults.late > max(1000, 0.9 * total):
                raise InputError("the events are not in order of time; sort them")
        latest = packet.t_us[-1]
        yield packet
