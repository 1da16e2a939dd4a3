"""The default method's network: from a crop to an ellipse, its error and the eye's state."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from evpupil.tracking.default.crop import CHANNELS, SIDE
from evpupil.tracking.default.detector import SCENES

STRIDE = 8
GRID = SIDE // STRIDE
_TYPICAL_SIZE = 2.5


class Answer(NamedTuple):
    """The network's outputs for a batch, in cells from the crop's centre."""

    ellipse: Tensor  # (batch, 5), as in `Measurement`.
    log_error: Tensor  # (batch,)
    visible_logit: Tensor  # (batch,)
    scene_logits: Tensor  # (batch, len(SCENES))
    log_shape_error: Tensor  # (batch,)
    context: Tensor  # (batch,)
    inverted_logit: Tensor  # (batch,)
    roll: Tensor  # (batch, 2)
    heat_logits: Tensor  # (batch, GRID * GRID): which part of the crop holds the centre.


class PupilNet(nn.Module):
    """Each of 8x8 places proposes an ellipse, and a heat map weighs the proposals.

    It uses only plain convolutions with channels in sixteens, which ONNX Runtime runs near the
    processor's peak; depthwise ones save operations but not time at this size.
    """

    centres: Tensor
    reach: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            _layer(CHANNELS, 16, kernel=4, stride=2),
            _layer(16, 32, stride=2),
            _Residual(32),
            _layer(32, 64, stride=2),
            _Residual(64),
        )
        self.coarse = nn.Sequential(_layer(64, 96, stride=2), _Residual(96))
        self.gist = nn.Sequential(
            _layer(96, 48, kernel=1),
            nn.Flatten(),
            nn.Linear(48 * (GRID // 2) ** 2, 128),
            nn.ReLU(),
        )
        self.down = nn.Sequential(_layer(96, 64, kernel=1), nn.Upsample(scale_factor=2))
        self.places = nn.Sequential(_layer(64, 32), _layer(32, 64, kernel=1))
        self.proposals = nn.Linear(64, 6)
        self.verdict = nn.Sequential(
            nn.Linear(128 + 64, 96), nn.ReLU(), nn.Linear(96, 2 + len(SCENES))
        )
        self.rig = nn.Sequential(nn.Linear(128 + 64, 64), nn.ReLU(), nn.Linear(64, 5))
        ticks = STRIDE * (torch.arange(GRID) - (GRID - 1) / 2)
        centres = torch.zeros(GRID, GRID, 5)
        centres[..., 0], centres[..., 1], centres[..., 2] = ticks, ticks[:, None], _TYPICAL_SIZE
        self.register_buffer("centres", centres.flatten(0, 1))
        self.register_buffer("reach", torch.tensor([STRIDE / 2, STRIDE / 2, 0.3, 0.1, 0.1]))

    def answer(self, counts: Tensor) -> Answer:
        """The raw outputs for event counts (batch, SIDE, SIDE, CHANNELS)."""
        device = counts.device.type  # The root of 32 bits would take a fifth of a training step.
        mixed = torch.is_autocast_enabled(device)
        kind = torch.get_autocast_dtype(device) if mixed else torch.float32
        fine = self.fine(counts.to(kind).sqrt().permute(0, 3, 1, 2))
        coarse = self.coarse(fine)
        places = self.places(fine + self.down(coarse)).flatten(2).transpose(1, 2)
        gist = self.gist(coarse)
        with torch.autocast(device, enabled=False):  # 16 bits would blur the centre.
            places = places.float()
            heat, offsets = self.proposals(places).split([1, 5], dim=2)
            weights = heat.transpose(1, 2).softmax(2)
            ellipse = (weights @ (self.centres + offsets * self.reach))[:, 0]
            summary = torch.cat([gist.float(), (weights @ places)[:, 0]], dim=1)
            verdict, rig = self.verdict(summary), self.rig(summary)
        eye = verdict[:, 0], verdict[:, 1], verdict[:, 2:]
        return Answer(ellipse, *eye, rig[:, 0] - 2, rig[:, 1], rig[:, 2], rig[:, 3:], heat[..., 0])

    def forward(self, counts: Tensor) -> Tensor:
        """The fields of a `Measurement` for each crop, in cells."""
        answer = self.answer(counts)
        eye = answer.log_error.exp(), answer.visible_logit.sigmoid()
        rig = answer.log_shape_error.exp(), answer.context, (answer.inverted_logit / 2).tanh()
        scenes = answer.scene_logits.softmax(1)
        parts = answer.ellipse, torch.stack(eye, 1), scenes, torch.stack(rig, 1), answer.roll
        return torch.cat(parts, dim=1)


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.change = _layer(channels, channels)[:-1]

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.change(features)).relu()


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())
