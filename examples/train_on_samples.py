"""Train a small network of your own to find the pupil's centre in the workflow's samples.

python examples/train_on_samples.py results/samples [EPOCHS]
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import evpupil

BINS, CELL_PX = 3, 4


def voxel_grid(events):
    """Events counted by time and by cell, (BINS, rows, columns). `sample.sits()` would also do."""
    grid = np.zeros((BINS, -(-events.height // CELL_PX), -(-events.width // CELL_PX)), np.float32)
    if len(events):
        since_us = events.t_us - events.t_us[0]
        bins = since_us * BINS // (since_us[-1] + 1)
        np.add.at(grid, (bins, events.y // CELL_PX, events.x // CELL_PX), 1)
    return torch.from_numpy(np.log1p(grid))


def collate(samples):
    """Runs in the loader's workers. The samples must come from sensors of one size."""
    grids = torch.stack([voxel_grid(sample.events) for sample in samples])
    return grids, torch.tensor([sample.ellipse[:2] for sample in samples])


class CentreNet(nn.Module):
    """A heat map from dilated convolutions, and its centre of mass in sensor pixels."""

    def __init__(self):
        super().__init__()
        self.heat = nn.Sequential(nn.Conv2d(BINS, 8, 3, padding=1), nn.ReLU())
        for step in (2, 4):
            self.heat += nn.Sequential(nn.Conv2d(8, 8, 3, padding=step, dilation=step), nn.ReLU())
        self.heat.append(nn.Conv2d(8, 1, 1))

    def forward(self, grids):
        heat = self.heat(grids)[:, 0]
        weights = heat.flatten(1).softmax(1).view_as(heat)
        x, y = (along @ torch.arange(float(along.shape[1])) for along in map(weights.sum, (1, 2)))
        return (torch.stack([x, y], 1) + 0.5) * CELL_PX - 0.5


def main(folder, epochs=10):
    torch.manual_seed(0)
    train, validation = (evpupil.open_samples(folder, split) for split in ("train", "validation"))
    batches = DataLoader(
        train, 16, shuffle=True, num_workers=2, persistent_workers=True, collate_fn=collate
    )
    network = CentreNet()
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for epoch in range(1, int(epochs) + 1):
        for grids, centres in batches:
            optimiser.zero_grad()
            (network(grids) - centres).norm(dim=1).mean().backward()
            optimiser.step()
        with torch.no_grad():
            checks = DataLoader(validation, 64, collate_fn=collate)
            errors = torch.cat([(network(grids) - truth).norm(dim=1) for grids, truth in checks])
        print(f"epoch {epoch}: {errors.mean():.2f} px from the centre on the validation split")


if __name__ == "__main__":
    main(*sys.argv[1:])
