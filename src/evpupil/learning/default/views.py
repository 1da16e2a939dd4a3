"""Random views of samples, as the tracker would meet them, built on the training device."""

import math
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from evpupil.ellipse import Ellipse
from evpupil.learning.batches import DeviceWindows
from evpupil.samples.shards import load_windows
from evpupil.tracking.default.detector import OTHER, QUIET, SCENES
from evpupil.tracking.default.view import BANDS, CHANNELS, PUPILS_ACROSS, SIDE, SPAN

WHOLE_SHARE = 0.3
"""The share of views that take in the whole sensor. The rest are close to the pupil."""


class Views(NamedTuple):
    """A batch, with its truth in cells from each view's centre."""

    counts: Tensor  # (batch, CHANNELS, SIDE, SIDE)
    ellipse: Tensor  # (batch, 5), as in `Sighting`; meaningless unless the scene is an eye.
    visible: Tensor  # NaN where it is not known.
    scene: Tensor  # Indices into `SCENES`.
    cell_px: Tensor
    close: Tensor  # False for a view of the whole sensor.


class ViewMaker:
    """Draws the rows of a samples index, which has the columns `scene` and `visible`."""

    def __init__(self, index: pd.DataFrame, device: torch.device) -> None:
        def column(*names: str) -> Tensor:
            return torch.tensor(index[list(names)].to_numpy("float32"), device=device)

        self._windows = DeviceWindows(load_windows(index), device)
        self._sensor, self._visible = column("width", "height"), column("visible")[:, 0]
        # Scenes without an eye get a made-up pupil, to have a place and a size to look at.
        self._ellipse = column(*Ellipse._fields)
        nowhere = self._ellipse[:, 0].isnan()
        made_up = torch.rand_like(self._ellipse) * self._sensor[:, [0, 1, 0, 0, 0]]
        made_up[:, 2:] = made_up[:, 2:3] / 6 + 15
        self._ellipse[nowhere] = made_up[nowhere]
        self._scene = torch.tensor(index["scene"].map(SCENES.index).to_numpy(), device=device)
        self._ages = torch.cat([torch.arange(*band) for band in BANDS]).to(device)

    def __call__(self, rows: Tensor, disturb: bool = True) -> Views:
        """One view of each row. `disturb` thins the events and adds noise."""
        random = _Random(len(rows), rows.device)
        sensor, scene = self._sensor[rows], self._scene[rows]
        if disturb:
            x, y, polarity, valid, drowned = self._disturbed(rows, sensor, random)
            scene = scene.masked_fill(drowned, QUIET)
        else:
            x, y, polarity, _, valid = self._windows.at(rows, self._ages.expand(len(rows), -1))

        pupil_x, pupil_y, major, minor, angle = self._ellipse[rows].split(1, dim=1)
        close = ~random.chance(WHOLE_SHARE)
        reach = major * random.log_uniform(0.03, 0.7) * (1 + 3 * random.chance(0.06))
        near = torch.cat([pupil_x, pupil_y], 1) + reach * random.normal(2)
        zoom = (random.normal() * random.log_uniform(0.1, 0.45)).exp()
        centre = torch.where(close, near, sensor * (0.5 + 0.1 * random.normal(2)))
        whole_px = sensor.amax(1, keepdim=True) * random.log_uniform(0.75, 1.7)
        cell = (torch.where(close, major * PUPILS_ACROSS * zoom, whole_px) / SIDE).clamp(min=1)
        # Cameras are mostly upright, but are also mounted sideways or upside down.
        turn = random.normal() * torch.where(random.chance(0.25), 10, 0.2) * random.chance(0.8)
        mirror = 1 - 2 * random.chance(0.5)
        cos, sin = turn.cos() / cell, turn.sin() / cell

        def place(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            dx, dy = mirror * (x - centre[:, :1]), y - centre[:, 1:]
            return cos * dx - sin * dy, sin * dx + cos * dy

        twice_angle, stretch = 2 * (mirror * angle.deg2rad() + turn), (major / minor).log() / 2
        size = ((major * minor).sqrt() / cell).log()
        shape = size, stretch * twice_angle.cos(), stretch * twice_angle.sin()
        ellipse = torch.cat([*place(pupil_x, pupil_y), *shape], dim=1)
        missed = (ellipse[:, :2].abs().amax(1) > SIDE / 2) & (scene < QUIET)
        counts = count_events(*place(x, y), polarity, valid)
        scene = scene.masked_fill(missed, OTHER)
        return Views(counts, ellipse, self._visible[rows], scene, cell[:, 0], close[:, 0])

    def _disturbed(self, rows: Tensor, sensor: Tensor, random: "_Random") -> tuple[Tensor, ...]:
        """The events at each age, had the sensor been less sensitive, noisier, or started later.

        The last result marks windows that a still eye has left to noise alone.
        """
        still = random.log_uniform(200, 4 * SPAN) * random.chance(0.12)
        noise_share = random.log_uniform(0.01, 0.8) * random.chance(0.35)
        thinning = random.log_uniform(1, 4) ** random.chance(0.3)
        depth = torch.where(random.chance(0.25), random.log_uniform(300, SPAN), SPAN)
        ages = ((self._ages - still).clamp(min=0) * (1 - noise_share) * thinning).long()
        x, y, polarity, _, valid = self._windows.at(rows, ages)
        draw = torch.rand(x.shape, device=x.device)
        noise = (self._ages < still) | (draw < noise_share)
        noise_x, noise_y = torch.rand((2, *x.shape), device=x.device) * sensor.T[..., None]
        # Part of the noise may come from one spot: a lamp, or a cluster of warm pixels.
        spot = draw * 97 % 1 < random.uniform(0, 0.5) * random.chance(0.3)
        spot_at, spot_size = sensor * random.uniform(0.2, 0.8, 2), random.log_uniform(0.002, 0.03)
        noise_x = torch.where(spot, spot_at[:, :1] + noise_x * spot_size, noise_x)
        noise_y = torch.where(spot, spot_at[:, 1:] + noise_y * spot_size, noise_y)
        return (
            torch.where(noise, noise_x.floor(), x),
            torch.where(noise, noise_y.floor(), y),
            torch.where(noise, draw * 991 % 1 < random.uniform(0.1, 0.9), polarity),
            (valid | (self._ages < still)) & (self._ages < depth),
            (still >= depth)[:, 0],
        )


def count_events(x: Tensor, y: Tensor, polarity: Tensor, valid: Tensor) -> Tensor:
    """What `view.draw` gives, for a batch of events at the ages in `BANDS`, placed in cells."""
    bands = torch.cat(
        [torch.full((len(range(*band)),), 2 * i, device=x.device) for i, band in enumerate(BANDS)]
    )
    column, row = (x + SIDE / 2).floor(), (y + SIDE / 2).floor()
    valid = valid & (torch.minimum(column, row) >= 0) & (torch.maximum(column, row) < SIDE)
    cells = ((row * SIDE + column) * CHANNELS + (bands + polarity)).long()
    counts = x.new_zeros(len(x), SIDE * SIDE * CHANNELS)
    counts.scatter_add_(1, cells % counts.shape[1], valid.to(x.dtype))
    return counts.view(-1, SIDE, SIDE, CHANNELS).permute(0, 3, 1, 2)


class _Random:
    """One draw for each sample of a batch, as a column."""

    def __init__(self, samples: int, device: torch.device) -> None:
        self._samples, self._device = samples, device

    def uniform(self, low: float, high: float, columns: int = 1) -> Tensor:
        return torch.empty(self._samples, columns, device=self._device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, columns: int = 1) -> Tensor:
        return torch.randn(self._samples, columns, device=self._device)

    def chance(self, probability: float) -> Tensor:
        return self.uniform(0, 1) < probability
