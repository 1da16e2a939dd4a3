"""Cutting a stream of events by time."""

from collections.abc import Iterable, Iterator

import numpy as np

from evpupil.events import Events


def no_longer_than(packets: Iterable[Events], span_us: int) -> Iterator[Events]:
    """The same events in packets that each span less than `span_us`. None is held back."""
    for packet in packets:
        while len(packet):
            end = int(np.searchsorted(packet.t_us, packet.t_us[0] + span_us))
            yield packet[:end]
            packet = packet[end:]


def at_least(packets: Iterable[Events], count: int) -> Iterator[Events]:
    """The same events in packets of `count` or more, but for the last."""
    parts: list[Events] = []
    held = 0
    for packet in packets:
        parts.append(packet)
        if (held := held + len(packet)) >= count:
            yield Events.concatenate(parts) if len(parts) > 1 else packet
            parts, held = [], 0
    if parts:
        yield Events.concatenate(parts)


def in_periods(packets: Iterable[Events], period_us: int) -> Iterator[tuple[int, Events]]:
    """The end and the events of each period that has any, counting from the first event."""
    parts: list[Events] = []
    end_us = 0
    for packet in packets:
        while len(packet):
            if not parts:
                end_us = int(packet.t_us[0]) + period_us
            elif packet.t_us[0] >= end_us:
                yield end_us, Events.concatenate(parts)
                parts = []
                end_us += (int(packet.t_us[0] - end_us) // period_us + 1) * period_us
            cut = int(np.searchsorted(packet.t_us, end_us))
            parts.append(packet[:cut])
            packet = packet[cut:]
    if parts:
        yield end_us, Events.concatenate(parts)
