"""Fine-tunes the default network on one rig, while it keeps its parent's answers elsewhere.

The parent answers the same crops. That holds what a few simulated clips could not teach again,
and on the rig it gives what centres alone do not say.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from evpupil.learning.default.loss import measurement_loss
from evpupil.learning.default.network import Answer, PupilNet
from evpupil.learning.default.training import export_network
from evpupil.learning.export import inherit, load_weights
from evpupil.learning.loop import train
from evpupil.learning.settings import TrainingSettings
from evpupil.samples import clips
from evpupil.samples.crops import CropMaker, Crops
from evpupil.tracking.default.crop import PUPILS_ACROSS
from evpupil.tracking.default.detector import SHUT


class Tuner:
    """A network that starts as its parent. Each `fit` goes on from the one before."""

    def __init__(self, parent: Path, rig_share: float, settings: TrainingSettings) -> None:
        # Numba first, as starting its threads resets PyTorch's.
        numba.set_num_threads(min(settings.threads, numba.get_num_threads()))
        torch.set_num_threads(settings.threads)
        torch.manual_seed(settings.seed)
        self._model, self._parent = PupilNet(), PupilNet().eval()
        inherit(self._model, parent)
        load_weights(self._parent, parent)
        self._parent.to(memory_format=torch.channels_last)
        self._rig_share, self._settings = rig_share, replace(settings, start_from=None)

    def fit(self, index: pd.DataFrame, epochs: int, checkpoint: Path) -> None:
        """Train on an index of the rig's samples and of clips, on the CPU."""
        task = _Task(index, self._parent, self._rig_share)
        content = pd.util.hash_pandas_object(index.drop(columns=["shard", "times"])).to_numpy()
        settings = replace(self._settings, epochs=epochs, check_every=epochs)
        identity = content, self._rig_share
        train(self._model, task, settings, torch.device("cpu"), checkpoint, identity)

    def export(self, path: Path, facts: Mapping[str, Any]) -> None:
        """Write the network, with these facts and its parent's."""
        export_network(self._model, path, facts)


class _Task:
    def __init__(self, index: pd.DataFrame, parent: PupilNet, rig_share: float) -> None:
        self._crops, self._parent, self._rig_share = CropMaker(index), parent, rig_share
        simulated = (index["dataset"] == clips.DATASET).to_numpy()
        self._clips, self._rig = np.flatnonzero(simulated), np.flatnonzero(~simulated)
        self._side_px = index["side_px"].to_numpy(float)

    def __len__(self) -> int:
        return len(self._rig)

    def batch(self, rows: Tensor, epoch: int) -> tuple[Crops, Tensor]:
        """Crops of the rig and then of clips, and the width in cells that suits the former."""
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        own = self._rig[rows[: max(round(self._rig_share * len(rows)), 1)].numpy()]
        crops = self._crops(np.r_[own, rng.choice(self._clips, len(rows) - len(own))], rng)
        side = self._side_px[own] / crops.cell_px[: len(own)]
        return Crops(*map(torch.from_numpy, crops)), torch.from_numpy(side).float()

    def loss(self, model: Any, batch: tuple[Crops, Tensor]) -> Tensor:
        crops, side = batch
        # In evaluation mode, so that one rig does not shift the batch statistics of all the others.
        answer = model.eval().answer(crops.counts)
        with torch.no_grad():
            former = self._parent.answer(crops.counts)
        return measurement_loss(answer, crops) + _keeping(answer, former, crops, side)

    def validate(self, model: Any) -> dict[str, float]:
        """Nothing, so the last weights are kept. The whole tracker is judged afterwards."""
        return {"loss": np.nan}


def _keeping(answer: Answer, former: Answer, truth: Crops, side: Tensor) -> Tensor:
    """The loss for straying from the parent, and from the width of the rig's crops."""
    rig, elsewhere = slice(len(side)), slice(len(side), None)
    eye, unshaped = truth.scene <= SHUT, truth.ellipse[:, 2].isnan()
    change = (answer.ellipse - former.ellipse).abs()
    clarity = (former.log_error.exp() + 0.2) ** -0.5
    shape = 5 * clarity * change[:, 2:].sum(1)
    shape = shape + (answer.log_shape_error - former.log_shape_error).abs() / 10
    visible = functional.binary_cross_entropy_with_logits(
        answer.visible_logit, former.visible_logit.sigmoid(), reduction="none"
    )
    scene = functional.cross_entropy(
        answer.scene_logits, former.scene_logits.softmax(1), reduction="none"
    )
    size = answer.ellipse[rig, 2] + answer.ellipse[rig, 3:].norm(dim=1)
    width = (answer.context[rig] + size.detach() - (side / PUPILS_ACROSS).log()).abs()
    on_rig = (shape[rig] + width) * unshaped[rig] + visible[rig]
    away = (clarity * change[:, :2].sum(1) + shape + 2 * visible) * eye + 4 * scene
    return ((on_rig * eye[rig]).sum() + away[elsewhere].sum()) / len(eye)
