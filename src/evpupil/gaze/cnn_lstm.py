"""Running a trained CNN-LSTM (Kanno and Isogawa, section 3.3) on a stream of event frames."""

import os

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.tracking.models import Model

KIND = "cnn_lstm"

_BLOCK_FRAMES = 1024


class GazeNetwork:
    """One stream's network, which keeps its LSTM's state from one call to the next."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.model = Model(path, KIND)
        self._shape = tuple(self.model.metadata["frame_shape"])
        self._state = [np.zeros((1, 1, self.model.metadata["hidden"]), np.float32)] * 2
        self._latest = np.full((1, 2), 0.5, np.float32)

    def feed(self, images: NDArray, blink: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Gaze (n, 2), as fractions of the screen, after each of the frames (n, rows, columns).

        A network that was trained to skip blinks never sees the frames marked in `blink` (n,),
        and repeats its latest answer for them. One frame at a time gives the same result.
        """
        if images.shape[1:] != self._shape:
            raise InputError(
                f"{self.model.path} takes frames of {self._shape} cells, not {images.shape[1:]}"
            )
        fed = ~blink if self.model.metadata["skip_blinks"] else np.ones(len(images), bool)
        rows, answers = np.flatnonzero(fed), [self._latest]
        for first in range(0, len(rows), _BLOCK_FRAMES):
            block = images[rows[first : first + _BLOCK_FRAMES], None].astype(np.float32, copy=False)
            gaze, *self._state = self.model.run(block, *self._state)
            answers.append(gaze[:, 0])
        self._latest = answers[-1][-1:]
        return np.concatenate(answers)[np.cumsum(fed)]
