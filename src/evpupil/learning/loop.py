"""The training loop that every network shares.

Each epoch draws its random numbers from the seed and its own number alone. So on a CPU the same
settings give the same weights, whether or not the training was killed and resumed on the way.
"""

import copy
import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.learning.checkpoints import fingerprint, load_checkpoint, save_checkpoint
from evpupil.learning.device import choose_device
from evpupil.learning.export import inherit
from evpupil.learning.muon import Muon
from evpupil.learning.settings import TrainingSettings

log = logging.getLogger(__name__)

WARM_UP_SHARE = 0.05
"""The share of all steps over which the cosine schedule first rises."""

_OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
    "muon": Muon,
}


class Task(Protocol):
    """What is learnt: the samples, their loss, and how progress is judged."""

    def __len__(self) -> int:
        """The number of training samples."""

    def batch(self, rows: Tensor, epoch: int) -> Any:
        """These training samples, built on the device of `rows`. Epochs count from 1."""

    def loss(self, model: nn.Module, batch: Any) -> Tensor:
        """The mean loss of a batch. Runs in mixed precision."""

    def validate(self, model: nn.Module) -> Mapping[str, float]:
        """Scores on samples that are not trained on. Runs in mixed precision, without gradients."""


def prepare(settings: TrainingSettings) -> torch.device:
    """Seed PyTorch, set its threads and choose the device. Call this before building the model."""
    torch.set_num_threads(settings.threads)
    torch.manual_seed(settings.seed)
    torch.backends.cudnn.benchmark = True
    return choose_device()


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device computes in natively, if there is one."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


def samples_at_once(settings: TrainingSettings, device: torch.device) -> int:
    """How much of a batch is in memory at once: `micro_batch` for each 8 GB that a GPU has."""
    room = 1
    if device.type == "cuda":
        room = max(torch.cuda.get_device_properties(device).total_memory // (8 * 10**9), 1)
    return min(room * settings.micro_batch or settings.batch_size, settings.batch_size)


def train(
    model: nn.Module,
    task: Task,
    settings: TrainingSettings,
    device: torch.device,
    checkpoint: Path | None = None,
    identity: Iterable[object] = (),
    monitor: str = "loss",
) -> pd.DataFrame:
    """Train `model`, and leave it on `device`, in evaluation mode, with its best weights.

    With `settings.start_from`, it first takes that file's weights, and `export` names the parent.

    Args:
        checkpoint: Rewritten after each epoch, and taken up if it is from this very training.
            The caller deletes it once the result is safe.
        identity: The data and the settings that shape the result, besides `settings` and the
            model's first weights.
        monitor: The validation score to make small.

    Returns:
        A row per epoch: `epoch`, `train_loss`, `learning_rate`, `samples`, `seconds`, each score
        as `validation_NAME` (NaN between checks), and `best`, true for the weights kept.
    """
    if not len(task):
        raise InputError("there is nothing to train on")
    parent = settings.start_from and inherit(model, settings.start_from)
    run = _Run(model, task, settings, device, monitor)
    key = fingerprint([settings, monitor, parent, *model.state_dict().values(), *identity])
    if checkpoint and (state := load_checkpoint(checkpoint, key)):
        run.restore(state)
        log.info("resuming after epoch %d", len(run.history))
    while not run.finished():
        row = run.next_epoch()
        if checkpoint:
            save_checkpoint(checkpoint, key, run.state())
        log.info(", ".join(f"{name} {value:.4g}" for name, value in row.items()))
    model.load_state_dict(run.best_weights)
    model.eval()
    history = pd.DataFrame(run.history)
    return history.assign(best=history["epoch"] == run.best_epoch)


def write_history(path: Path, history: pd.DataFrame) -> None:
    """Write what `train` returned, as CSV."""
    with atomic_path(path) as unfinished:
        history.to_csv(unfinished, index=False)


class _Run:
    """Everything that changes while a model trains."""

    def __init__(
        self,
        model: nn.Module,
        task: Task,
        settings: TrainingSettings,
        device: torch.device,
        monitor: str,
    ) -> None:
        self.model = model.to(device)
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)
        self.task, self.settings, self.device, self.monitor = task, settings, device, monitor
        half = half_precision(device) if settings.mixed_precision else None
        self.autocast = torch.autocast(device.type, half, enabled=half is not None)
        self.scaler = torch.GradScaler(device.type, enabled=half == torch.float16)
        self.optimiser = _OPTIMISERS[settings.optimiser](
            model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
        )
        self.plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
            self.optimiser, factor=settings.plateau_factor, patience=settings.plateau_patience
        )
        self.history: list[dict[str, float]] = []
        self.best_weights: dict[str, Tensor] = {}
        self.best_epoch = 0

    def state(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | {"progress": (self.history, self.best_weights, self.best_epoch)}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if state[name]:  # A scaler that was off has none.
                part.load_state_dict(state[name])
        self.history, self.best_weights, self.best_epoch = state["progress"]

    def finished(self) -> bool:
        settings, epochs = self.settings, len(self.history)
        idle_checks = (epochs - self.best_epoch) // settings.check_every
        return epochs >= settings.epochs or 0 < settings.patience <= idle_checks

    def next_epoch(self) -> dict[str, float]:
        settings, epoch, start = self.settings, len(self.history) + 1, time.perf_counter()
        random = np.random.default_rng([settings.seed, epoch])
        torch.manual_seed(random.integers(2**62))
        samples = settings.epoch_samples or len(self.task)
        order = [
            random.permutation(len(self.task)) for _ in range(math.ceil(samples / len(self.task)))
        ]
        rows = torch.from_numpy(np.concatenate(order)[:samples]).to(self.device)
        row = {
            "epoch": epoch,
            "train_loss": self._fit(rows, epoch),
            "learning_rate": self.optimiser.param_groups[0]["lr"],
            "samples": samples,
        }
        if not math.isfinite(row["train_loss"]):
            raise InputError(f"the loss diverged in epoch {epoch}; lower the learning rate")
        if epoch % settings.check_every == 0 or epoch == settings.epochs:
            row |= self._check(epoch)
        row["seconds"] = time.perf_counter() - start
        self.history.append(row)
        return row

    def _parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("model", "optimiser", "plateau", "scaler")}

    def _fit(self, rows: Tensor, epoch: int) -> float:
        """One pass over `rows`. The loss stays on the device, so that a GPU is never waited for."""
        settings = self.settings
        self.model.train()
        total = torch.zeros((), device=self.device)
        batches = _even_parts(rows, settings.batch_size)
        for step, batch in enumerate(batches):
            if settings.schedule == "cosine":
                progress = (epoch - 1 + (step + 0.5) / len(batches)) / settings.epochs
                self.optimiser.param_groups[0]["lr"] = settings.learning_rate * _cosine(progress)
            for part in _even_parts(batch, samples_at_once(settings, self.device)):
                built = self.task.batch(part, epoch)
                with self.autocast:
                    loss = self.task.loss(self.model, built)
                self.scaler.scale(loss * (len(part) / len(batch))).backward()
                total += loss.detach() * len(part)
            if settings.clip_norm:
                self.scaler.unscale_(self.optimiser)
                nn.utils.clip_grad_norm_(self.model.parameters(), settings.clip_norm)
            self.scaler.step(self.optimiser)
            self.scaler.update()
            self.optimiser.zero_grad()
        return total.item() / len(rows)

    def _check(self, epoch: int) -> dict[str, float]:
        self.model.eval()
        with torch.no_grad(), self.autocast:
            scores = {name: float(value) for name, value in self.task.validate(self.model).items()}
        if self.settings.schedule == "plateau":
            self.plateau.step(scores[self.monitor])
        column = f"validation_{self.monitor}"
        best = self.history[self.best_epoch - 1][column] if self.best_epoch else math.nan
        if math.isnan(best) or scores[self.monitor] < best:
            self.best_weights, self.best_epoch = copy.deepcopy(self.model.state_dict()), epoch
        return {f"validation_{name}": value for name, value in scores.items()}


def _even_parts(rows: Tensor, most: int) -> tuple[Tensor, ...]:
    """Parts of equal size, since a last one of a few samples would upset batch normalisation."""
    return rows.tensor_split(math.ceil(len(rows) / most))


def _cosine(progress: float) -> float:
    """The share of the learning rate in use, from the start (0) to the end (1) of training."""
    return min(progress / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * progress)) / 2
