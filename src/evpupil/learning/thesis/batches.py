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


def read_batch(windows: Windows, rows: Tensor, limit: int) -> EventBatch:
    """The newest `limit` events of each of these samples, on the device of `rows`."""
    packed = torch.from_numpy(windows.newest(rows.cpu().numpy(), limit)).to(rows.device)
    age = torch.arange(limit, device=rows.device).expand(len(rows), limit)
    return EventBatch(*unpack(packed.clamp(min=0)), age, packed >= 0)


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
