"""What the CNN-LSTM is trained on: users' frames, played as streams that outlast a batch.

A new user's camera sits somewhere else, and one saccade cannot tell that offset from a gaze. Many
can, so the LSTM's state is carried from batch to batch, as it is when the network runs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from evpupil.datasets.gaze_frames import GazeFrames
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.gaze.settings import CnnLstmSettings
from evpupil.gaze.targets import POSITION

_BLOCK_FRAMES = 512


class Footage(NamedTuple):
    """One user's frames that the network sees in a row: `rows` of `images`, and their labels."""

    images: NDArray[np.float16]
    rows: NDArray[np.intp]
    labels: NDArray[np.float32]


def footage(users: Sequence[GazeFrames], parts: Sequence[str], skip_blinks: bool) -> list[Footage]:
    """These parts of each user who has a labelled frame in them, joined end to end."""
    found = []
    for frames in users:
        index = frames.index
        rows = np.flatnonzero(index["part"].isin(parts) & ~(index["blink"] & skip_blinks))
        labels = (index[POSITION].to_numpy()[rows] / SCREEN.size_px).astype(np.float32)
        if np.isfinite(labels).any():
            found.append(Footage(frames.images, rows, labels))
    return found


class Stream:
    """Footage without an end: it plays either way from `start`, and turns round at the ends.

    Args:
        new_camera: Show it as another camera would: mirrored, shifted, zoomed and turned at random.
    """

    def __init__(
        self,
        source: Footage,
        start: int,
        new_camera: bool,
        settings: CnnLstmSettings,
        rng: np.random.Generator,
    ) -> None:
        self._source, self._next = source, start if rng.random() < 0.5 else -1 - start
        self._mirrored = new_camera and rng.random() < 0.5
        cells = np.arange(source.images[0].size).reshape(source.images.shape[1:])
        if self._mirrored:
            cells = cells[:, ::-1]
        self._cells = torch.tensor((_moved(cells, settings, rng) if new_camera else cells).ravel())

    def take(self, count: int) -> tuple[Tensor, Tensor]:
        """The next images (count, rows, columns) and labels (count, 2)."""
        images, rows, labels = self._source
        places = (self._next + np.arange(count)) % (2 * len(rows))
        self._next += count
        backwards = places >= len(rows)
        places = np.where(backwards, 2 * len(rows) - 1 - places, places)
        shown = torch.from_numpy(images[rows[places]]).flatten(1).float()[:, self._cells]
        shown *= torch.from_numpy(1 - 2 * backwards)[:, None]  # What brightened now darkens.
        gaze = torch.from_numpy(labels[places])
        if self._mirrored:
            gaze[:, 0] = 1 - gaze[:, 0]
        return shown.view(count, *images.shape[1:]), gaze


def _moved(cells: NDArray, settings: CnnLstmSettings, rng: np.random.Generator) -> NDArray:
    """The grid under a random affine map. What leaves on one side enters on the other."""
    zooms = settings.zoom ** (rng.uniform(-1, 1) + rng.uniform(-0.5, 0.5, 2))
    turn = math.radians(rng.normal(0, settings.turn_deg))
    matrix = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]]) * zooms
    centre = (np.array(cells.shape) - 1) / 2
    shift = rng.uniform(-1, 1, 2) * (settings.shift_cells + 0.5)
    sources = (np.indices(cells.shape).transpose(1, 2, 0) - centre) @ matrix + centre + shift
    return cells[tuple((np.rint(sources).astype(int) % cells.shape).transpose(2, 0, 1))]


class Batch(NamedTuple):
    """The next piece of some streams, time first."""

    images: Tensor
    labels: Tensor
    places: list[int]  # Which of the task's streams these are.


class GazeTask:
    """A sample is the next piece of one of `streams` streams, which take turns.

    Now and then one gives way to a new one, which starts at the labelled frame that the training
    loop has drawn for that sample.

    Args:
        new_cameras: As in `Stream`; the paper does not. Without it a network learns its handful of
            users by heart, and nothing for anyone else.
    """

    def __init__(
        self,
        train: list[Footage],
        validation: list[Footage],
        settings: CnnLstmSettings,
        streams: int,
        new_cameras: bool,
        device: torch.device,
    ) -> None:
        self._train, self._validation, self._settings = train, validation, settings
        self._new_cameras, self._device = new_cameras, device
        labelled = [np.flatnonzero(np.isfinite(source.labels[:, 0])) for source in train]
        self._owners = np.repeat(np.arange(len(train)), list(map(len, labelled)))
        self._starts = np.concatenate(labelled)
        self._epoch = self._taken = 0
        self._streams: dict[int, Stream] = {}
        self._states = torch.zeros(2, 1, streams, settings.hidden, device=device)

    def __len__(self) -> int:
        return len(self._starts)

    def batch(self, rows: Tensor, epoch: int) -> Batch:
        if epoch != self._epoch:  # An epoch owes nothing to the last, so training resumes exactly.
            self._epoch, self._streams, self._taken = epoch, {}, 0
        settings, rng = self._settings, np.random.default_rng(int(torch.randint(2**62, ())))
        count, pieces = settings.sequence_frames, []
        places = [(self._taken + i) % self._states.shape[2] for i in range(len(rows))]
        self._taken += len(rows)
        for place, row in zip(places, rows.tolist(), strict=True):
            if place not in self._streams or rng.random() < count / settings.memory_frames:
                source, start = self._train[self._owners[row]], self._starts[row]
                self._streams[place] = Stream(source, start, self._new_cameras, settings, rng)
                self._states[:, :, place] = 0
            pieces.append(self._streams[place].take(count))
        images, labels = (torch.stack(part, 1) for part in zip(*pieces, strict=True))
        return Batch(images.to(self._device), labels.to(self._device), places)

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        """The paper's MSE. This also moves the streams' states on."""
        gaze, *state = model(batch.images, *self._states[:, :, batch.places])
        self._states[:, :, batch.places] = torch.stack(state).detach()
        return _mse(gaze, batch.labels)

    def validate(self, model: nn.Module) -> dict[str, float]:
        answers = []
        for images, rows, _ in self._validation:
            state: list[Tensor] = []
            for first in range(0, len(rows), _BLOCK_FRAMES):
                block = torch.from_numpy(images[rows[first : first + _BLOCK_FRAMES], None])
                gaze, *state = model(block.to(self._device).float(), *state)
                answers.append(gaze[:, 0])
        labels = torch.from_numpy(np.concatenate([source.labels for source in self._validation]))
        return {"loss": float(_mse(torch.cat(answers), labels.to(self._device)))}


def _mse(gaze: Tensor, labels: Tensor) -> Tensor:
    """Over the labelled frames, with x and y summed."""
    known = labels.isfinite()
    return 2 * ((gaze - labels.nan_to_num()) * known).square().sum() / known.sum().clamp(1)
