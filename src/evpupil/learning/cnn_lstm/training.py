"""The stage that trains the CNN-LSTM: once across users, and once within each tested user."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from evpupil.datasets.gaze_frames import GazeFrames
from evpupil.gaze.cnn_lstm import KIND
from evpupil.gaze.settings import CnnLstmSettings
from evpupil.learning.cnn_lstm.network import CnnLstm
from evpupil.learning.cnn_lstm.streams import GazeTask, footage
from evpupil.learning.export import export
from evpupil.learning.loop import prepare, train, write_history
from evpupil.learning.settings import TrainingSettings
from evpupil.samples.participants import participants

log = logging.getLogger(__name__)


def train_gaze(
    train_frames: Sequence[Path],
    unseen_frames: Sequence[Path],
    output: Path,
    checkpoint: Path,
    network: CnnLstmSettings,
    across_users: TrainingSettings,
    within_user: TrainingSettings,
    skip_blinks: bool,
) -> None:
    """Write `across_users.onnx` and each `within_user{NAME}.onnx`, with a .history.csv beside each.

    A model is left out where too few frames have a gaze target, so the folder may stay empty.

    Args:
        train_frames, unseen_frames: Folders of event frames, one for each user.
        checkpoint: Each training keeps its state in a file named after this one.
        skip_blinks: Leave out the frames that the box rule marks, here and when the model runs.
    """
    output.mkdir(parents=True, exist_ok=True)
    groups = {"across_users": [GazeFrames(folder) for folder in train_frames]}
    groups |= {f"within_user{own.participant}": [own] for own in map(GazeFrames, unseen_frames)}
    checkpoints = {name: checkpoint.with_suffix(f".{name}.pt") for name in groups}
    for name, users in groups.items():
        across = name == "across_users"
        # Across users the test is on other people, so these people's test parts are free to use.
        learnt = footage(users, ["train", "test"] if across else ["train"], skip_blinks)
        held = footage(users, ["validation"], skip_blinks)
        if not (learnt and held):
            log.info("%s is not trained: too few frames have a gaze target", name)
            continue
        log.info("training %s", name)
        settings = across_users if across else within_user
        device = prepare(settings)
        task = GazeTask(learnt, held, network, settings.batch_size, across, device)
        model = CnnLstm(learnt[0].images.shape[1:], network)
        data = [part for run in learnt + held for part in (run.rows, run.labels, run.images[::997])]
        history = train(model, task, settings, device, checkpoints[name], [network, *data])
        export_cnn_lstm(model, output / f"{name}.onnx", skip_blinks, **_learnt_from(users))
        write_history(output / f"{name}.history.csv", history)
    for path in checkpoints.values():
        path.unlink(missing_ok=True)


def _learnt_from(users: Sequence[GazeFrames]) -> dict[str, Any]:
    """The model's `participants`, unless some frames do not name their dataset."""
    people = pd.DataFrame([own.index.attrs | {"participant": own.participant} for own in users])
    known = all("dataset" in own.index.attrs for own in users)
    return {"participants": participants(people)} if known else {}


def export_cnn_lstm(model: CnnLstm, path: Path, skip_blinks: bool, **facts: Any) -> None:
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
        metadata={"frame_shape": shape, "hidden": hidden, "skip_blinks": skip_blinks} | facts,
    )
