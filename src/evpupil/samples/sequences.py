"""Cutting a recording into the sequences that its labels need."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from evpupil.events import Events
from evpupil.samples.shards import SHARD_EVENTS, Row
from evpupil.tracking.default.denoise import Denoiser


def denoised_stream(packets: Iterable[Events]) -> Iterator[Events]:
    """What the default tracker keeps of each packet."""
    denoiser = None
    for packet in packets:
        denoiser = denoiser or Denoiser(packet.width, packet.height)
        yield packet[denoiser.keep(packet)]


def shared_windows(
    packets: Iterable[Events], rows: Iterable[Row], count: int, join_us: int = 0
) -> Iterator[tuple[Events, list[dict[str, Any]]]]:
    """Sequences for `write_samples`, in which each row has the last `count` events up to its time.

    Windows that touch share a sequence. One that outgrows a shard is cut, which bounds the memory.

    Args:
        packets: A recording's events, which are read once.
        rows: Its labels, by rising `t_us`. They come back with `start` and `count`.
        join_us: Labels this close in time also share a sequence, with every event between them.
    """
    packets = iter(packets)
    if (held := next(packets, None)) is None:
        return
    labels: list[dict[str, Any]] = []  # Of the sequence `held[:end]`.
    end = 0
    for row in rows:
        near = bool(labels) and row["t_us"] - labels[-1]["t_us"] <= join_us
        while True:
            stop = int(np.searchsorted(held.t_us, row["t_us"], side="right"))
            start = max(stop - count, 0)
            if labels and (end >= SHARD_EVENTS or (start > end and not near)):
                yield held[:end], labels
                labels = []
            if not labels:
                held, start, stop = held[start:], 0, stop - start
            if stop < len(held) or (packet := next(packets, None)) is None:
                break
            held = Events.concatenate([held, packet])
        labels.append({**row, "start": start, "count": stop - start})
        end = stop
    if labels:
        yield held[:end], labels
