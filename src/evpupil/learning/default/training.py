"""Trains the default network on simulated clips mixed with recorded samples."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from evpupil.learning.default.loss import measurement_loss
from evpupil.learning.default.network import PupilNet
from evpupil.learning.default.settings import DefaultModelSettings
from evpupil.learning.export import export
from evpupil.learning.loop import prepare, train, write_history
from evpupil.samples import clips
from evpupil.samples.crops import CropMaker, Crops
from evpupil.samples.participants import participants
from evpupil.samples.shards import read_index
from evpupil.tracking.default.crop import CHANNELS, SIDE
from evpupil.tracking.default.detector import OPEN

_VALIDATION_SAMPLES = 4096
"""At most, of the simulated and of the recorded samples each."""


def train_default(
    folders: Iterable[Path],
    model_path: Path,
    history_path: Path,
    checkpoint: Path,
    settings: DefaultModelSettings,
) -> None:
    """Train on the `train` rows of folders of samples, and write the network and its history."""
    index = read_index(folders)
    usable = index["x_px"].notna() | (index["dataset"] == clips.DATASET)
    index = index[usable & index["split"].isin(["train", "validation"])].reset_index(drop=True)

    # Numba first, as starting its threads resets PyTorch's.
    numba.set_num_threads(min(settings.training.threads, numba.get_num_threads()))
    device = prepare(settings.training)
    model, task = PupilNet(), CropTask(index, settings, device)
    content = pd.util.hash_pandas_object(index.drop(columns=["shard", "times"])).to_numpy()
    history = train(model, task, settings.training, device, checkpoint, [settings, content])
    facts = {
        "trained_on": index.loc[index["split"] == "train", "dataset"].value_counts().to_dict(),
        "participants": participants(index),
        "settings": asdict(settings),
    }
    export_network(model, model_path, facts)
    write_history(history_path, history)
    checkpoint.unlink(missing_ok=True)


def export_network(model: PupilNet, path: Path, facts: Mapping[str, Any]) -> None:
    """Write what `DefaultDetector` runs."""
    example = {"counts": torch.zeros(1, SIDE, SIDE, CHANNELS, dtype=torch.uint8)}
    export(model, path, "default", example, ["measurement"], metadata=facts)


class CropTask:
    """Random crops of an index's rows, with a set share of them recorded and the rest simulated."""

    def __init__(
        self, index: pd.DataFrame, settings: DefaultModelSettings, device: torch.device
    ) -> None:
        self._crops, self._device = CropMaker(index), device
        self._batch_size = settings.training.micro_batch or settings.training.batch_size
        simulated, training = index["dataset"] == clips.DATASET, index["split"] == "train"
        ours, recorded = np.flatnonzero(training & simulated), np.flatnonzero(training & ~simulated)
        share, rng = settings.recorded_share, np.random.default_rng(0)
        if len(ours) and len(recorded):
            recorded = np.resize(rng.permutation(recorded), int(len(ours) * share / (1 - share)))
        self._rows = np.r_[ours, recorded]
        self._checks = {
            name: rng.permutation(np.flatnonzero(~training & part))[:_VALIDATION_SAMPLES]
            for name, part in {"simulated": simulated, "recorded": ~simulated}.items()
        }

    def __len__(self) -> int:
        return len(self._rows)

    def batch(self, rows: Tensor, epoch: int) -> Crops:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        return self._on_device(self._crops(self._rows[rows.cpu()], rng))

    def loss(self, model: Any, batch: Crops) -> Tensor:
        return measurement_loss(model.answer(batch.counts), batch)

    def validate(self, model: Any) -> dict[str, float]:
        """The loss, and the mean error of close crops of open eyes, on the same crops each time."""
        scores, losses, rng = {}, [], np.random.default_rng(0)
        for name, rows in self._checks.items():
            errors = []
            for first in range(0, len(rows), self._batch_size):
                part = rows[first : first + self._batch_size]
                crops = self._on_device(self._crops(part, rng, augment=False))
                answer = model.answer(crops.counts)
                losses.append(measurement_loss(answer, crops))
                error = (answer.ellipse - crops.ellipse)[:, :2].norm(dim=1) * crops.cell_px
                errors.append(error[crops.close & (crops.scene == OPEN)])
            if errors:
                scores[f"{name}_error_px"] = torch.cat(errors).mean().item()
        return {"loss": torch.stack(losses).mean().item() if losses else np.nan, **scores}

    def _on_device(self, crops: Crops) -> Crops:
        return Crops(*(torch.from_numpy(array).to(self._device) for array in crops))
