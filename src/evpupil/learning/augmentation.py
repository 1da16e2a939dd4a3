"""Random augmentation. Events and ellipses are moved, not images, so nothing is blurred.

Ellipses are (batch, 5), in the order and units of `evpupil.Ellipse`.
"""

import math

import torch
from torch import Tensor

from evpupil.learning.thesis.batches import EventBatch

MAX_ZOOM = 1.35
MAX_TURN_DEG = 20
MAX_NOISE_SHARE = 0.3
"""Of a full window's events."""


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """Random numbers with the shape and device of `like`."""
    return torch.empty_like(like, dtype=torch.float32).uniform_(low, high)


def augmented(events: EventBatch, ellipses: Tensor) -> tuple[EventBatch, Tensor]:
    """Each sample mirrored, turned and zoomed about its pupil, at random."""
    x, y, major, minor, angle_deg = ellipses[:, :, None].unbind(1)
    zoom = MAX_ZOOM ** uniform(x, -1, 1)
    turn_deg = uniform(x, -MAX_TURN_DEG, MAX_TURN_DEG)
    mirror = torch.where(uniform(x, 0, 1) < 0.5, -1.0, 1.0)
    cos, sin = zoom * turn_deg.deg2rad().cos(), zoom * turn_deg.deg2rad().sin()
    # An event lies anywhere in its pixel; otherwise zooming in would leave a grid of gaps.
    dx = mirror * (events.x + uniform(events.x, -0.5, 0.5) - x)
    dy = events.y + uniform(events.y, -0.5, 0.5) - y
    moved = events._replace(
        x=(x + cos * dx - sin * dy).round().int(), y=(y + sin * dx + cos * dy).round().int()
    )
    return moved, torch.cat([x, y, zoom * major, zoom * minor, mirror * angle_deg + turn_deg], 1)


def with_noise(events: EventBatch, width: int, height: int) -> EventBatch:
    """Each window with its own amount of events at random places and ages, in added columns."""
    window = events.x.shape[1]
    like = events.x[:, : math.ceil(MAX_NOISE_SHARE * window)]
    noise = (torch.randint_like(like, high) for high in (width, height, 2, window))
    present = uniform(like, 0, 1) < uniform(like[:, :1], 0, 1) ** 2
    return EventBatch(*(torch.cat(pair, 1) for pair in zip(events, (*noise, present), strict=True)))


def crop_corners(
    centres: Tensor, crop_px: int, width: int, height: int, on_pupil_share: float = 0.8
) -> Tensor:
    """The top left corners (batch, 2) of squares on the sensor, a share of them around a pupil.

    The others teach what a pupil is not. Many touch the border, where a headset's rim is as dark.
    """
    room = centres.new_tensor([width - crop_px, height - crop_px]).clamp(min=0)
    around = centres - crop_px * uniform(centres, 0.2, 0.8)
    on_pupil = uniform(centres[:, :1], 0, 1) < on_pupil_share
    corners = torch.where(on_pupil, around, uniform(centres, -0.3, 1.3) * room)
    return corners.clamp(min=0).minimum(room).round().int()
