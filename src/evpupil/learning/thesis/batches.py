"""Batches built on the training device from sparse samples, so nothing dense is stored or moved."""

from typing import NamedTuple

import torch
from torch import Tensor

from evpupil.samples.shards import Windows, unpack


class EventBatch(NamedTuple):
    """Windows of events, each field (batch, limit). Column j holds the event of age j."""

    x: Tensor
    y: Tensor
    polarity: Tensor
    age: Tensor
    valid: Tensor  # False beyond the start of a short window.


class DeviceWindows:
    """The events of all samples, held on one device."""

    def __init__(self, windows: Windows, device: torch.device) -> None:
        self._packed, self._starts, self._stops = (torch.from_numpy(a).to(device) for a in windows)

    def take(self, rows: Tensor, limit: int) -> EventBatch:
        """The newest `limit` events of each of these samples, newest first."""
        age = torch.arange(limit, device=rows.device).expand(len(rows), limit)
        positions = self._stops[rows, None] - 1 - age
        valid = positions >= self._starts[rows, None]
        return EventBatch(*unpack(self._packed[positions.clamp(min=0)]), age, valid)


def surfaces(events: EventBatch, table: Tensor, width: int, height: int) -> Tensor:
    """The SITS of each window, as (batch, 2, height, width) laid out channels-last.

    Args:
        table: The value for each age: `evpupil.tracking.sits.decay_table`. Events off the sensor
            are left out.
    """
    x, y, polarity, age, valid = events
    valid = valid & (x >= 0) & (x < width) & (y >= 0) & (y < height)
    cells = ((y.long() * width + x) * 2 + polarity) * valid
    flat = table.new_zeros(len(x), height * width * 2)
    flat.scatter_reduce_(1, cells, table[age] * valid, "amax")  # The newest event is the largest.
    return flat.view(len(x), height, width, 2).permute(0, 3, 1, 2)
