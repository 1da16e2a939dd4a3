"""Reading one or two streams side by side."""

import heapq
import math
import queue
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evpupil.events import Events

SILENCE_S = 0.5
"""How long one live camera may send nothing before the other goes on without it."""


class Arrival(NamedTuple):
    """A stream's next packet, or None at its end.

    Attributes:
        silent: The live streams that have sent nothing for `SILENCE_S`.
    """

    stream: int
    packet: Events | None
    silent: tuple[int, ...] = ()


def in_order(streams: Sequence[Iterable[Events]]) -> Iterator[Arrival]:
    """The packets of recordings, by the time at which each starts."""

    def timed(index: int) -> Iterator[tuple[int, Arrival]]:
        last_us = 0
        for packet in streams[index]:
            yield int(packet.t_us[0]), Arrival(index, packet)
            last_us = int(packet.t_us[-1])
        yield last_us, Arrival(index, None)

    merged = heapq.merge(*map(timed, range(len(streams))), key=lambda pair: pair[0])
    return (arrival for _, arrival in merged)


def in_real_time(arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
    """Each packet no sooner than a camera would have given it."""
    offset_s = None
    for arrival in arrivals:
        if arrival.packet is not None:
            due_s = arrival.packet.t_us[-1] / 1e6
            offset_s = time.monotonic() - due_s if offset_s is None else offset_s
            time.sleep(max(due_s + offset_s - time.monotonic(), 0))
        yield arrival


def as_they_come(streams: Sequence[Iterable[Events]]) -> Iterator[Arrival]:
    """The packets of live streams, each read on a thread so that none waits for another."""
    # Short, so that a backlog stays with its stream, which limits it.
    arrivals: queue.Queue[Arrival | Exception] = queue.Queue(8)
    waiting_since = [time.monotonic()] * len(streams)

    def read(index: int) -> None:
        try:
            for packet in streams[index]:
                waiting_since[index] = math.inf
                arrivals.put(Arrival(index, packet))
                waiting_since[index] = time.monotonic()
            arrivals.put(Arrival(index, None))
        except Exception as error:  # Raised again on the thread that reads.
            arrivals.put(error)

    for index in range(len(streams)):
        threading.Thread(target=read, args=[index], daemon=True).start()
    running = len(streams)
    while running:
        if isinstance(arrival := arrivals.get(), Exception):
            raise arrival
        running -= arrival.packet is None
        deadline = time.monotonic() - SILENCE_S if arrivals.empty() else -math.inf
        silent = tuple(index for index, since in enumerate(waiting_since) if since < deadline)
        yield arrival._replace(silent=silent)
