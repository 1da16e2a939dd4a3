"""Training PupilUNet on sparse samples."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from evpupil.errors import InputError
from evpupil.learning.augmentation import augmented, crop_corners, with_noise
from evpupil.learning.loop import prepare, samples_at_once, train, write_history
from evpupil.learning.losses import compound_loss
from evpupil.learning.settings import PupilUNetSettings
from evpupil.learning.thesis.batches import read_batch, surfaces
from evpupil.learning.thesis.pupil_unet import PupilUNet
from evpupil.samples.donuts import donut_ellipses, outline_distance
from evpupil.samples.participants import participants
from evpupil.samples.settings import DonutSettings
from evpupil.samples.shards import Windows, read_index
from evpupil.tracking.sits import decay_table
from evpupil.tracking.thesis.settings import SitsSettings

log = logging.getLogger(__name__)


class Batch(NamedTuple):
    """The network's input (batch, 2, height, width), and what `compound_loss` holds it to."""

    surfaces: Tensor
    outside_px: Tensor
    confidence: Tensor


class DonutTask:
    """PupilUNet's samples, read from disk and drawn anew for each batch.

    Args:
        training, validation: Rows of an index of samples.
    """

    def __init__(
        self,
        training: pd.DataFrame,
        validation: pd.DataFrame,
        settings: PupilUNetSettings,
        sits: SitsSettings,
        donut: DonutSettings,
        device: torch.device,
    ) -> None:
        index = pd.concat([training, validation])
        self._windows = windows = Windows(index)
        labels = np.column_stack([donut_ellipses(index), index["confidence"]]).astype(np.float32)
        events = *windows.packed, windows.shard, windows.starts, windows.stops
        self.identity = [*events, labels, len(training), settings, sits, donut]
        self.width, self.height = int(index["width"].max()), int(index["height"].max())
        self._settings, self._donut, self._training = settings, donut, len(training)
        self._labels = torch.tensor(labels, device=device)
        self._table = torch.tensor(decay_table(sits), device=device)

    def __len__(self) -> int:
        return self._training

    def batch(self, rows: Tensor, epoch: int) -> Batch:
        settings = self._settings
        cropped = epoch <= settings.training.epochs - settings.whole_epochs
        return self.draw(rows, settings.augment, settings.crop_px if cropped else 0)

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        logits = model(batch.surfaces)[:, 0]
        return compound_loss(logits, batch.outside_px, batch.confidence, self._settings.loss).mean()

    def validate(self, model: nn.Module) -> dict[str, float]:
        rows = torch.arange(len(self), len(self._labels), device=self._labels.device)
        parts = rows.split(samples_at_once(self._settings.training, rows.device))
        total = sum(self.loss(model, self.draw(part)) * len(part) for part in parts)
        return {"loss": float(total) / len(rows)}

    def draw(self, rows: Tensor, augment: bool = False, crop_px: int = 0) -> Batch:
        """These samples' surfaces and donuts, on the whole sensor or on a square of it."""
        events = read_batch(self._windows, rows, len(self._table))
        ellipses, confidence = self._labels[rows, :-1], self._labels[rows, -1]
        width, height = self.width, self.height
        if augment:
            events, ellipses = augmented(events, ellipses)
            events = with_noise(events, width, height)
        if crop_px:
            corners = crop_corners(ellipses[:, :2], crop_px, width, height)
            events = events._replace(x=events.x - corners[:, :1], y=events.y - corners[:, 1:])
            ellipses[:, :2] -= corners
            width, height = min(crop_px, width), min(crop_px, height)
        x, y, major, minor, angle_deg = ellipses[:, :, None, None].unbind(1)
        dx = torch.arange(width, device=rows.device) - x
        dy = torch.arange(height, device=rows.device)[:, None] - y
        angle = angle_deg.deg2rad()
        distance = outline_distance(dx, dy, major / 2, minor / 2, angle.cos(), angle.sin())
        outside_px = (distance - self._donut.thickness_px / 2).clamp(min=0)
        return Batch(surfaces(events, self._table, width, height), outside_px, confidence)


def train_detector(
    samples: Iterable[Path],
    encoder: Path | None,
    model_path: Path,
    history_path: Path,
    checkpoint: Path,
    settings: PupilUNetSettings,
    sits: SitsSettings,
    donut: DonutSettings,
) -> None:
    """Train PupilUNet on the `train` split of the folders of samples, and export it.

    Args:
        encoder: The file from `fetch_encoder`; not read unless `settings.pretrained`.
        checkpoint: Where progress is kept until the model is written.
    """
    training, validation = _splits(read_index(samples), settings)
    device = prepare(settings.training)
    model = PupilUNet(settings)
    if settings.pretrained:
        model.encoder.load(encoder)
    task = DonutTask(training, validation, settings, sits, donut, device)
    log.info("%d training and %d validation samples, on %s", len(task), len(validation), device)
    history = train(model, task, settings.training, device, checkpoint, task.identity)
    facts = {
        "trained_on": training["dataset"].value_counts().to_dict(),
        "participants": participants(pd.concat([training, validation])),
    }
    model.export(model_path, task.width, task.height, sits, **facts)
    write_history(history_path, history)
    checkpoint.unlink()


def _splits(index: pd.DataFrame, settings: PupilUNetSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    index = index[np.isfinite(donut_ellipses(index)).all(axis=1)]
    training, validation = (index[index["split"] == name] for name in ("train", "validation"))
    if not training["count"].any():
        raise InputError(
            "there are no samples to train the detector on. They need the pupil's outline, from "
            "labels or frames of the training users' recordings that also have events; "
            "check the `users` lists in the configuration, and the log of the stage annotate."
        )
    if validation.empty:
        log.warning("no validation samples: the training samples stand in for them")
        validation = training
    count = min(settings.validation_samples, len(validation))
    return training, validation.sample(count, random_state=settings.training.seed)
