"""Trains the default model on simulated clips mixed with recorded samples."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from evpupil.learning.default.network import GRID, STRIDE, Answer, PupilNet
from evpupil.learning.default.settings import DefaultModelSettings
from evpupil.learning.export import export
from evpupil.learning.loop import prepare, train, write_history
from evpupil.samples.settings import FIRST_BLINKING
from evpupil.samples.shards import read_index
from evpupil.samples.views import ViewMaker, Views
from evpupil.tracking.default.detector import OPEN, SHUT
from evpupil.tracking.default.view import CHANNELS, SIDE

_VALIDATION_SAMPLES = 8192
"""At most, of the simulated and of the recorded samples each."""


def train_default(
    folders: Iterable[Path],
    model_path: Path,
    history_path: Path,
    checkpoint: Path,
    settings: DefaultModelSettings,
) -> None:
    """Train on the `train` rows of folders of samples, and write the model and its history.

    If there are clips that are full of blinks, the whole schedule runs twice: first without them,
    and then, from that round's best weights, on everything.
    """
    index = read_index(folders)
    index = index[index["split"].isin(["train", "validation"])]
    # Recorded samples show an open eye, and say nothing of how open.
    index = index.reindex(columns=index.columns.union(["scene", "visible"]))
    index = index.assign(scene=index["scene"].astype(object).fillna("open"))
    index = index[index["x_px"].notna() | (index["scene"] == "other")].reset_index(drop=True)

    # Numba first, as starting its threads resets PyTorch's.
    numba.set_num_threads(min(settings.training.threads, numba.get_num_threads()))
    device = prepare(settings.training)
    calm = index[(index["dataset"] != "clips") | (index["user"] < FIRST_BLINKING)]
    rounds = {checkpoint: index}
    if 0 < len(calm) < len(index):
        rounds = {checkpoint.with_suffix(".calm.pt"): calm.reset_index(drop=True)} | rounds
    model = PupilNet()
    history = pd.concat(
        _train_round(model, rows, settings, device, path).assign(round=number)
        for number, (path, rows) in enumerate(rounds.items(), 1)
    )
    history["epoch"] = np.arange(len(history)) + 1
    history["best"] &= history["round"] == len(rounds)
    trained_on = index.loc[index["split"] == "train", "dataset"].value_counts().to_dict()
    export(
        model,
        model_path,
        "default",
        {"counts": torch.zeros(1, SIDE, SIDE, CHANNELS, dtype=torch.uint8)},
        ["sighting"],
        metadata={"trained_on": trained_on, "settings": asdict(settings)},
    )
    write_history(history_path, history)
    for path in rounds:
        path.unlink(missing_ok=True)


def _train_round(
    model: PupilNet,
    index: pd.DataFrame,
    settings: DefaultModelSettings,
    device: torch.device,
    checkpoint: Path,
) -> pd.DataFrame:
    identity = [
        settings,
        pd.util.hash_pandas_object(index.drop(columns=["shard", "times"])).to_numpy(),
    ]
    task = _Task(index, settings, device)
    return train(model, task, settings.training, device, checkpoint, identity)


def sighting_loss(answer: Answer, truth: Views) -> Tensor:
    """The mean over a batch of the errors in place, shape, expected error and state."""
    eye = truth.scene <= SHUT
    target = truth.ellipse * eye[:, None]
    distance = (answer.ellipse[:, :2] - target[:, :2]).norm(dim=1)
    misshape = (answer.ellipse[:, 2:] - target[:, 2:]).abs().sum(1)
    error = answer.log_error.exp()
    # Clear views count for more, or the hopeless ones would drown out sub-pixel accuracy.
    clarity = (error.detach() + 0.2) ** -0.6
    misjudged = (distance.detach() + 0.02) / error + answer.log_error

    ticks = torch.arange(GRID, device=target.device) - (GRID - 1) / 2
    along_x, along_y = (-2 * (target[:, :2, None] / STRIDE - ticks) ** 2).softmax(2).unbind(1)
    heat = (along_y[:, :, None] * along_x[:, None]).flatten(1)
    heat_loss = functional.cross_entropy(answer.heat_logits, heat, reduction="none")

    visible_loss = functional.binary_cross_entropy_with_logits(
        answer.visible_logit, truth.visible.nan_to_num(), reduction="none"
    )
    place = clarity * (distance + 5 * misshape) + 0.3 * heat_loss
    per_eye = place * torch.where(truth.scene == OPEN, 1, 0.3) + 0.3 * misjudged
    per_eye = per_eye + 2 * visible_loss * truth.visible.isfinite()
    return (per_eye * eye).mean() + 2 * functional.cross_entropy(answer.scene_logits, truth.scene)


class _Task:
    def __init__(
        self, index: pd.DataFrame, settings: DefaultModelSettings, device: torch.device
    ) -> None:
        self._views, self._device = ViewMaker(index), device
        self._batch_size = settings.training.micro_batch or settings.training.batch_size
        simulated, training = index["dataset"] == "clips", index["split"] == "train"
        clips, recorded = (
            np.flatnonzero(training & simulated),
            np.flatnonzero(training & ~simulated),
        )
        share, rng = settings.recorded_share, np.random.default_rng(0)
        if len(clips) and len(recorded):
            recorded = np.resize(rng.permutation(recorded), int(len(clips) * share / (1 - share)))
        self._rows = np.r_[clips, recorded]
        self._checks = {
            name: rng.permutation(np.flatnonzero(~training & part))[:_VALIDATION_SAMPLES]
            for name, part in {"simulated": simulated, "recorded": ~simulated}.items()
        }

    def __len__(self) -> int:
        return len(self._rows)

    def batch(self, rows: Tensor, epoch: int) -> Views:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        return self._on_device(self._views(self._rows[rows.cpu()], rng))

    def loss(self, model: Any, batch: Views) -> Tensor:
        return sighting_loss(model.answer(batch.counts), batch)

    def validate(self, model: Any) -> dict[str, float]:
        """The loss, and the mean error of close views of open eyes, on the same views each time."""
        scores, losses, rng = {}, [], np.random.default_rng(0)
        for name, rows in self._checks.items():
            errors = []
            for first in range(0, len(rows), self._batch_size):
                part = rows[first : first + self._batch_size]
                views = self._on_device(self._views(part, rng, disturb=False))
                answer = model.answer(views.counts)
                losses.append(sighting_loss(answer, views))
                error = (answer.ellipse - views.ellipse)[:, :2].norm(dim=1) * views.cell_px
                errors.append(error[views.close & (views.scene == OPEN)])
            if errors:
                scores[f"{name}_error_px"] = torch.cat(errors).mean().item()
        return {"loss": torch.stack(losses).mean().item(), **scores}

    def _on_device(self, views: Views) -> Views:
        return Views(*(torch.from_numpy(array).to(self._device) for array in views))
