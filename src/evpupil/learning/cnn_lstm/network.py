"""Kanno and Isogawa's CNN-LSTM (their section 3.3)."""

import math

import torch
from torch import Tensor, nn

from evpupil.errors import InputError
from evpupil.gaze.settings import CnnLstmSettings

_FIRST_GAIN = 0.3
"""Of the convolution's first weights, since a cell sums many events and would saturate the tanh."""


class CnnLstm(nn.Module):
    """Convolution, tanh, max-pooling, ReLU, an LSTM and a linear layer."""

    def __init__(self, frame_shape: tuple[int, ...], settings: CnnLstmSettings) -> None:
        super().__init__()
        if min(frame_shape) < settings.kernel_cells + (settings.pool - 1) * settings.stride_cells:
            raise InputError(
                f"frames of {frame_shape} cells are too small for the CNN-LSTM's sizes"
            )
        self.frame_shape = frame_shape
        # Tanh only rises, so pooling before it gives the paper's result for a fraction of the work.
        self.features = nn.Sequential(
            nn.Conv2d(1, settings.channels, settings.kernel_cells, settings.stride_cells),
            nn.MaxPool2d(settings.pool),
            nn.Tanh(),
            nn.ReLU(),
            nn.Flatten(),
        )
        width = self.features(torch.zeros(1, 1, *frame_shape)).shape[1]
        self.lstm = nn.LSTM(width, settings.hidden)
        self.head = nn.Linear(settings.hidden, 2)
        with torch.no_grad():
            self.head.bias.fill_(0.5)
            self.get_parameter("features.0.weight").mul_(_FIRST_GAIN)
            # The cells start as running means over 1 to `memory_frames` (Tallec and Ollivier 2018).
            slowness = torch.linspace(0, math.log(settings.memory_frames), settings.hidden)
            input_gate, forget_gate, *_ = self.get_parameter("lstm.bias_hh_l0").chunk(4)
            input_gate.copy_(-slowness)
            forget_gate.copy_(slowness)

    def forward(self, images: Tensor, *state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Gaze (time, batch, 2) in screen fractions, then the LSTM's hidden and cell state.

        Args:
            images: (time, batch, rows, columns).
            state: The hidden and cell state, each (1, batch, hidden), or nothing for a fresh one.
        """
        features = self.features(images.flatten(0, 1)[:, None])
        features = features.reshape(*images.shape[:2], -1).float()
        with torch.autocast(images.device.type, enabled=False):  # 16 bits round slow gates to 1.
            outputs, (hidden, cell) = self.lstm(features, state or None)
            return self.head(outputs), hidden, cell
