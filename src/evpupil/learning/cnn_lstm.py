"""Kanno and Isogawa's CNN-LSTM (their section 3.3), and what it is trained on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from evpupil.datasets.gaze_frames import GazeFrames
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.errors import InputError
from evpupil.gaze.settings import CnnLstmSettings
from evpupil.gaze.targets import POSITION

_VALIDATION_SEQUENCES = 64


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
        nn.init.constant_(self.head.bias, 0.5)

    def forward(self, images: Tensor, *state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Gaze (time, batch, 2) in screen fractions, then the LSTM's hidden and cell state.

        Args:
            images: (time, batch, rows, columns).
            state: The hidden and cell state, each (1, batch, hidden), or nothing for a fresh one.
        """
        features = self.features(images.flatten(0, 1)[:, None])
        outputs, (hidden, cell) = self.lstm(features.reshape(*images.shape[:2], -1), state or None)
        return self.head(outputs), hidden, cell


class Stretch(NamedTuple):
    """Frames that the network sees one after another: `rows` of `images`, and their labels."""

    images: NDArray[np.float16]
    rows: NDArray[np.intp]
    labels: NDArray[np.float32]


def stretches(
    users: Sequence[GazeFrames], parts: Sequence[str], skip_blinks: bool
) -> list[Stretch]:
    """The users' unbroken stretches within these parts."""
    found = []
    for frames in users:
        labels = (frames.index[POSITION].to_numpy() / SCREEN.size_px).astype(np.float32)
        fed = ~(frames.index["blink"].to_numpy() & skip_blinks)
        runs = (run[fed[run]] for run in frames.stretches(*parts))
        found += [Stretch(frames.images, run, labels[run]) for run in runs]
    return found


class GazeTask:
    """A sample is the sequence of frames that ends at a labelled frame, from a fresh state.

    Args:
        augment: Mirror and shift the samples, which the paper does not. Without it a network
            tells a handful of users apart by their hot pixels, and learns nothing for strangers.
    """

    def __init__(
        self,
        train: list[Stretch],
        validation: list[Stretch],
        settings: CnnLstmSettings,
        augment: bool,
        device: torch.device,
    ) -> None:
        self._train, self._validation = train, validation
        self._length, self._shift = settings.sequence_frames, settings.shift_cells
        self._augment, self._device = augment, device
        self._ends = _labelled(train)
        self._validation_ends = _labelled(validation)

    @property
    def has_labels(self) -> bool:
        """Whether there is something both to train and to validate on."""
        return bool(len(self._ends) and len(self._validation_ends))

    def __len__(self) -> int:
        return len(self._ends)

    def batch(self, rows: Tensor, epoch: int) -> tuple[Tensor, Tensor]:
        images, labels = self._sequences(self._train, self._ends[rows.cpu().numpy()])
        for i in range(len(rows)) if self._augment else ():
            sequence = images[:, i]
            if torch.rand(()) < 0.5:
                sequence, labels[:, i, 0] = sequence.flip(-1), 1 - labels[:, i, 0]
            shift = torch.randint(-self._shift, self._shift + 1, (2,)).tolist()
            images[:, i] = sequence.roll(shift, (1, 2))
        return images, labels

    def loss(self, model: nn.Module, batch: tuple[Tensor, Tensor]) -> Tensor:
        """The paper's MSE, which sums x and y, over the labelled frames."""
        images, labels = batch
        known = labels.isfinite()
        errors = (model(images)[0].float() - labels.nan_to_num()) * known
        return 2 * errors.square().sum() / known.sum()

    def validate(self, model: nn.Module) -> dict[str, float]:
        ends = self._validation_ends
        ends = ends[np.linspace(0, len(ends) - 1, _VALIDATION_SEQUENCES).astype(int)]
        return {"loss": float(self.loss(model, self._sequences(self._validation, ends)))}

    def _sequences(self, source: list[Stretch], ends: NDArray) -> tuple[Tensor, Tensor]:
        """Images and labels, time first. A sequence that is cut short is padded with no label."""
        images = np.zeros((self._length, len(ends), *source[0].images.shape[1:]), np.float16)
        labels = np.full((self._length, len(ends), 2), np.nan, np.float32)
        for i, (which, end) in enumerate(ends):
            stretch, span = source[which], slice(max(end + 1 - self._length, 0), end + 1)
            rows = stretch.rows[span]
            images[: len(rows), i], labels[: len(rows), i] = (
                stretch.images[rows],
                stretch.labels[span],
            )
        device = self._device
        return torch.from_numpy(images).to(device).float(), torch.from_numpy(labels).to(device)


def _labelled(source: list[Stretch]) -> NDArray[np.intp]:
    """(n, 2): the stretch of each labelled frame, and its place in it."""
    places = [np.flatnonzero(np.isfinite(stretch.labels[:, 0])) for stretch in source]
    which = np.repeat(np.arange(len(source)), [len(found) for found in places])
    return np.column_stack([which, np.concatenate([which[:0], *places])])
