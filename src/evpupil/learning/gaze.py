"""The stages that train the CNN-LSTM: once across users, and once for each tested user.

Each writes a folder of NAME.onnx and NAME.history.csv, which stays empty without gaze targets.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from evpupil.datasets.gaze_frames import GazeFrames
from evpupil.files import atomic_path
from evpupil.gaze.cnn_lstm import KIND
from evpupil.gaze.settings import CnnLstmSettings
from evpupil.learning.cnn_lstm import CnnLstm, GazeTask, stretches
from evpupil.learning.export import export
from evpupil.learning.loop import prepare, train
from evpupil.learning.settings import TrainingSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GazeTraining:
    """One variant's trainings.

    Attributes:
        skip_blinks: Leave out the frames that the box rule marks, here and when the model runs.
        checkpoint: Each training keeps its state in a file named after this one.
    """

    network: CnnLstmSettings
    training: TrainingSettings
    skip_blinks: bool
    checkpoint: Path

    def across_users(self, frames: Sequence[Path], output: Path) -> None:
        """Train `all.onnx` on these folders of frames, none of which may be a tested user's."""
        self._train_each({"all": [GazeFrames(folder) for folder in frames]}, output, across=True)

    def within_user(self, frames: Sequence[Path], output: Path) -> None:
        """Train `user{N}.onnx` for each folder of frames, on that user's training part alone."""
        users = {f"user{own.user}": [own] for own in map(GazeFrames, frames)}
        self._train_each(users, output, across=False)

    def _train_each(self, groups: dict[str, list[GazeFrames]], output: Path, across: bool) -> None:
        output.mkdir(parents=True, exist_ok=True)
        checkpoints = {name: self.checkpoint.with_suffix(f".{name}.pt") for name in groups}
        for name, recordings in groups.items():
            self._train(recordings, output / f"{name}.onnx", checkpoints[name], across)
        for checkpoint in checkpoints.values():
            checkpoint.unlink(missing_ok=True)

    def _train(
        self, recordings: list[GazeFrames], path: Path, checkpoint: Path, across: bool
    ) -> None:
        # Across users the test is on other people, so these people's test parts are free to use.
        parts = ["train", "test"] if across else ["train"]
        learnt = [run for own in recordings for run in stretches(own, parts, self.skip_blinks)]
        held = [
            run for own in recordings for run in stretches(own, ["validation"], self.skip_blinks)
        ]
        device = prepare(self.training)
        task = GazeTask(learnt, held, self.network, across, device)
        if not task.has_labels:
            log.info("%s is not trained: too few frames have a gaze target", path.name)
            return
        model = CnnLstm(learnt[0].images.shape[1:], self.network)
        data = [part for run in learnt + held for part in (run.rows, run.labels, run.images[::997])]
        history = train(
            model, task, self.training, device, checkpoint, [self.network, across, *data]
        )
        export_cnn_lstm(model, path, self.skip_blinks)
        with atomic_path(path.with_suffix(".history.csv")) as partial:
            history.to_csv(partial, index=False)


def export_cnn_lstm(model: CnnLstm, path: Path, skip_blinks: bool) -> None:
    """Write what `GazeNetwork` runs: one stream, any number of frames, and the state in and out."""
    shape, hidden = model.frame_shape, model.lstm.hidden_size
    state = {name: torch.zeros(1, 1, hidden) for name in ("hidden", "cell")}
    export(
        model,
        path,
        KIND,
        inputs={"images": torch.zeros(2, 1, *shape), **state},
        outputs=["gaze", "next_hidden", "next_cell"],
        dynamic_axes={"images": {0: "time"}, "gaze": {0: "time"}},
        metadata={"frame_shape": shape, "hidden": hidden, "skip_blinks": skip_blinks},
    )
