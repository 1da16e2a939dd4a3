"""PupilUNet (Liu 2025, section 3.3.1): 176,833 parameters that mark the pupil's edge in a SITS."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from evpupil.learning.encoder import Encoder
from evpupil.learning.export import export
from evpupil.learning.settings import PupilUNetSettings
from evpupil.tracking.thesis.settings import SitsSettings

_DONUT_SHARE = 0.01
"""Roughly the share of pixels on the edge: what the untrained network answers everywhere."""


class PupilUNet(nn.Module):
    """From surfaces (batch, 2, height, width) to logits (batch, 1, height, width), at any size."""

    def __init__(self, settings: PupilUNetSettings) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = Encoder()
        self.to_quarter = _Decoder(40 + 24, 32, settings)
        self.to_half = _Decoder(32 + 16, 16, settings)
        logit = nn.Conv2d(8, 1, 1)
        nn.init.constant_(logit.get_parameter("bias"), math.log(_DONUT_SHARE))
        self.head = nn.Sequential(nn.Conv2d(16, 8, 3, padding=1), nn.ReLU(inplace=True), logit)

    def forward(self, surfaces: Tensor) -> Tensor:
        half, quarter, eighth = self.encoder(surfaces)
        features = self.to_half(self.to_quarter(eighth, quarter), half)
        return self.head(_doubled(features, surfaces))

    def export(self, path: Path, width: int, height: int, sits: SitsSettings, **facts: Any) -> None:
        """Write the model for `ThesisDetector`, with the sensor and the surface that it learnt."""
        facts.update(width=width, height=height, sits=asdict(sits), settings=asdict(self.settings))
        example = {"sits": torch.zeros(1, 2, height, width)}
        export(self, path, "pupil_unet", example, ["logits"], metadata=facts)


def simam(features: Tensor, regulariser: float) -> Tensor:
    """Attention without parameters: favour what stands out in its channel (equation 3.1)."""
    deviation = features - features.mean((2, 3), keepdim=True)
    squared = deviation * deviation
    scale = 0.25 / (squared.mean((2, 3), keepdim=True) + regulariser)
    return features * torch.sigmoid(squared * scale.to(squared.dtype) + 0.5)


class _Decoder(nn.Module):
    def __init__(self, inputs: int, outputs: int, settings: PupilUNetSettings) -> None:
        super().__init__()
        self.settings = settings
        self.layers = nn.Sequential(
            *_convolution(inputs, outputs),
            nn.Dropout2d(settings.dropout),
            *_convolution(outputs, outputs),
        )

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        if self.settings.simam:
            skip = simam(skip, self.settings.simam_lambda)
        return self.layers(torch.cat([_doubled(coarse, skip), skip], 1))


def _convolution(inputs: int, outputs: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def _doubled(coarse: Tensor, like: Tensor) -> Tensor:
    """Twice the resolution, cut to the size of `like`.

    The thesis stretches odd sizes to fit. Cutting keeps every layer aligned with the sensor at
    any size, so that what is learnt on crops holds on whole surfaces.
    """
    with torch.autocast(coarse.device.type, enabled=False):  # It would widen this to 32 bits.
        fine = functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")
    rows, columns = (int(like.shape[axis]) - int(fine.shape[axis]) for axis in (2, 3))
    # Negative padding cuts as a slice would, but its gradient stays channels-last.
    return functional.pad(fine, (0, columns, 0, rows)) if rows or columns else fine
