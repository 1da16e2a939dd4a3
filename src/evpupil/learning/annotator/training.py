"""The frame U-Net that labels frames for the detector (Liu 2025, sections 3.2.1 and 4.1.1)."""

import logging
import math
import threading
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import segmentation_models_pytorch as smp
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from evpupil.datasets.recording import Recording
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.learning.augmentation import crop_corners, uniform
from evpupil.learning.device import choose_device
from evpupil.learning.export import export, load_weights
from evpupil.learning.loop import half_precision, prepare, samples_at_once, train, write_history
from evpupil.learning.losses import dice_loss
from evpupil.learning.settings import AnnotatorSettings
from evpupil.metrics import centre_errors
from evpupil.samples.annotation import Predictor, ellipse_table, pupil_in_mask
from evpupil.samples.participants import participants
from evpupil.samples.storage import write_table
from evpupil.tracking.models import Model

log = logging.getLogger(__name__)

MISS_PX = 10
"""What a miss, or any larger error, costs when checks are compared."""
MAX_GAIN = 1.5
"""Training frames are made up to this much brighter or darker."""

_CENTRE = ["x_px", "y_px"]


class FrameUNet(nn.Module):
    """From grey levels to the pupil's logits, both (batch, height, width)."""

    def __init__(self, encoder: str, decoder_channels: Iterable[int]) -> None:
        super().__init__()
        if encoder not in (known := smp.encoders.get_encoder_names()):
            raise InputError(f"annotator.encoder is '{encoder}', not one of {', '.join(known)}")
        channels = tuple(decoder_channels)
        self.unet = smp.Unet(encoder, len(channels), None, decoder_channels=channels, in_channels=1)
        self.stride = 2 ** len(channels)

    def forward(self, frames: Tensor) -> Tensor:
        height, width = (int(side) for side in frames.shape[1:])
        # The root spreads out the dark levels, among which the pupil's edge lies.
        levels = (frames[:, None].float() / 255).sqrt() - 0.5
        padded = functional.pad(levels, (0, -width % self.stride, 0, -height % self.stride))
        return self.unet(padded)[:, 0, :height, :width]


class MaskTask:
    """Labelled frames (n, height, width) on the device; those marked `held_out` are for checks."""

    def __init__(
        self,
        frames: NDArray[np.uint8],
        masks: NDArray[np.bool_],
        held_out: NDArray[np.bool_],
        settings: AnnotatorSettings,
        device: torch.device,
    ) -> None:
        ellipses = ellipse_table(map(pupil_in_mask, masks))
        self.references = ellipses[held_out].reset_index(drop=True)
        self._settings = settings
        self._frames, self._masks = (torch.from_numpy(a).to(device) for a in (frames, masks))
        self._centres = torch.tensor(ellipses[_CENTRE].fillna(0).to_numpy(np.float32)).to(device)
        self._training, self._held_out = (
            torch.from_numpy(np.flatnonzero(rows)).to(device) for rows in (~held_out, held_out)
        )

    def __len__(self) -> int:
        return len(self._training)

    def batch(self, rows: Tensor, epoch: int) -> tuple[Tensor, Tensor]:
        """Frames and masks, cropped, mirrored and made brighter or darker at random."""
        rows, crop_px = self._training[rows], self._settings.crop_px
        height, width = self._frames.shape[1:]
        x, y = (torch.arange(min(crop_px or n, n), device=rows.device) for n in (width, height))
        x, y = torch.where(uniform(rows, 0, 1)[:, None] < 0.5, x, x.flip(0)), y[None]
        if crop_px:
            corners = crop_corners(self._centres[rows], crop_px, width, height, on_pupil_share=0.55)
            x, y = x + corners[:, :1], y + corners[:, 1:]
        pixels = (rows[:, None, None], y[:, :, None], x[:, None, :])
        gain = MAX_GAIN ** uniform(pixels[0], -1, 1)
        return (self._frames[pixels] * gain).clamp(max=255), self._masks[pixels].float()

    def loss(self, model: nn.Module, batch: tuple[Tensor, Tensor]) -> Tensor:
        return _loss(model(batch[0]), batch[1])

    def validate(self, model: nn.Module) -> dict[str, float]:
        found, loss = self.predict(model)
        labelled = self.references["x_px"].notna()
        errors = centre_errors(
            *(t.loc[labelled, _CENTRE].to_numpy() for t in (found, self.references))
        )
        return {
            "loss": loss,
            "error_px": np.fmin(errors, MISS_PX).mean() if len(errors) else math.nan,
        }

    @torch.no_grad()
    def predict(self, model: nn.Module) -> tuple[pd.DataFrame, float]:
        """The ellipse found in each held-out frame, and the mean loss on them."""
        training, total = self._settings.training, 0.0
        ellipses: list[Ellipse | None] = []
        for rows in self._held_out.split(samples_at_once(training, self._held_out.device)):
            logits = model(self._frames[rows])
            total += _loss(logits, self._masks[rows].float()).item() * len(rows)
            ellipses += map(pupil_in_mask, (logits > 0).cpu().numpy())
        return ellipse_table(ellipses), total / len(ellipses)


def train_annotator(
    recordings: Iterable[Path],
    model_path: Path,
    history_path: Path,
    holdout_path: Path,
    checkpoint: Path,
    settings: AnnotatorSettings,
) -> None:
    """Train on a random part of all labelled frames; keep the check with the least centre error.

    Args:
        holdout_path: For the other frames' `dataset`, `recording`, `participant` and `frame`,
            the ellipse found (NaN for none) and that of the mask, as `reference_x_px` etc.
        checkpoint: Where progress is kept until the model is written.
    """
    origins, frames, masks = _labelled_frames(recordings)
    held_count = min(max(round(settings.validation_share * len(frames)), 1), len(frames) - 1)
    held_out = np.random.default_rng(settings.training.seed).permutation(len(frames)) < held_count
    device = prepare(settings.training)
    model = FrameUNet(settings.encoder, settings.decoder_channels)
    task = MaskTask(frames, masks, held_out, settings, device)
    log.info("%d training and %d validation frames, on %s", len(task), held_count, device)
    identity = [frames, masks, settings]
    history = train(model, task, settings.training, device, checkpoint, identity, "error_px")
    metadata = {
        "encoder": settings.encoder,
        "decoder_channels": settings.decoder_channels,
        "participants": participants(origins),
    }
    example = {"frames": torch.from_numpy(frames[:1])}
    export(model, model_path, "annotator", example, ["logits"], metadata=metadata)
    write_history(history_path, history)
    ellipses = task.predict(model)[0].join(task.references.add_prefix("reference_"))
    write_table(holdout_path, origins[held_out].reset_index(drop=True).join(ellipses))
    checkpoint.unlink()


def torch_predictor(model_path: Path) -> Predictor:
    """The exported annotator in PyTorch, for `annotate`: on a GPU, if there is one."""
    facts = Model(model_path, "annotator").metadata
    model = FrameUNet(facts["encoder"], facts["decoder_channels"])
    load_weights(model, model_path)
    device = choose_device()
    model.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    half = half_precision(device) if device.type == "cuda" else None
    alone = threading.Lock()  # The device's memory need only hold one batch.

    def predict(frames: NDArray[np.uint8]) -> NDArray[np.bool_]:
        with alone, torch.no_grad(), torch.autocast(device.type, half, enabled=half is not None):
            return (model(torch.from_numpy(frames).to(device)) > 0).cpu().numpy()

    return predict


def _loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy plus Dice. Ours: the thesis does not name its loss."""
    logits = logits.float()
    entropy = functional.binary_cross_entropy_with_logits(logits, masks)
    return entropy + dice_loss(logits.sigmoid(), masks).mean()


def _labelled_frames(folders: Iterable[Path]) -> tuple[pd.DataFrame, NDArray, NDArray]:
    """Where each labelled frame is from, the frames and their masks."""
    recordings = sorted((r for r in map(Recording, folders) if r.checks["pairs"]), key=repr)
    total = sum(recording.checks["pairs"] for recording in recordings)
    if total < 2:
        raise InputError(
            f"the annotator needs at least 2 frames with a mask, but there are {total}. Unpack "
            "the dataset's folder of masks too (raw_data/Data_davis_labelled_with_mask)."
        )
    shape = (total, recordings[0].height, recordings[0].width)
    frames, masks = np.empty(shape, np.uint8), np.empty(shape, bool)
    origins: list[tuple] = []
    for recording in recordings:
        pairs = recording.pairs()
        rows = slice(len(origins), len(origins) + len(pairs.frames))
        frames[rows], masks[rows] = pairs.images, pairs.masks
        origin = recording.dataset, recording.simulated, recording.name, recording.participant
        origins += [(*origin, frame) for frame in pairs.frames]
    columns = ["dataset", "simulated", "recording", "participant", "frame"]
    return pd.DataFrame(origins, columns=columns), frames, masks
