"""Settings of the trainings. Defaults are the thesis's scale; "ours" marks what it leaves open."""

import math
from dataclasses import dataclass
from typing import Literal

from evpupil.errors import InputError, require_between


@dataclass(frozen=True)
class TrainingSettings:
    """How `evpupil.learning.loop.train` trains any network."""

    epochs: int = 50  # At most.
    batch_size: int = 192  # Samples per step of the optimiser.
    micro_batch: int = 0  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
    epoch_samples: int = 0  # Samples drawn per epoch; 0: each training sample once.
    optimiser: Literal["adam", "adamw", "muon"] = "adamw"
    learning_rate: float = 0.001
    weight_decay: float = 0.01
    schedule: Literal["constant", "plateau", "cosine"] = "plateau"
    plateau_factor: float = 0.5  # The rate is multiplied by this on a plateau,
    plateau_patience: int = 1  # which is more than this many checks without gain.
    check_every: int = 1  # Epochs between checks on the validation samples.
    patience: int = 0  # Stop after this many checks without gain; 0: never.
    clip_norm: float = 0  # The gradient's greatest norm; 0: any.
    mixed_precision: bool = True  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
    threads: int = 2  # CPU threads. A setting, as the rounding of sums depends on it.
    seed: int = 0

    def __post_init__(self) -> None:
        require_between(self, 1, math.inf, "epochs", "batch_size", "check_every", "threads")
        require_between(self, 0, math.inf, "micro_batch", "epoch_samples", "patience")
        require_between(self, 0, math.inf, "plateau_patience", "clip_norm", "seed")
        require_between(self, 1e-9, 1, "learning_rate")
        require_between(self, 0, 1, "weight_decay")
        require_between(self, 0.001, 0.999, "plateau_factor")


@dataclass(frozen=True)
class AnnotatorSettings:
    """The U-Net that labels frames."""

    encoder: str = "vgg13_bn"  # Any of segmentation-models-pytorch's; trained from scratch.
    decoder_channels: tuple[int, ...] = (256, 128, 64, 32, 16)  # One per level.
    validation_share: float = 0.2  # Of the labelled frames. Thesis.
    crop_px: int = 0  # Train on squares this wide, which is quicker; 0: whole frames. Ours.
    training: TrainingSettings = TrainingSettings(  # Thesis, but for the batch size.
        epochs=70,
        batch_size=16,
        micro_batch=8,
        optimiser="adam",
        learning_rate=0.002,
        weight_decay=0.00001,
        schedule="constant",
        check_every=5,
    )

    def __post_init__(self) -> None:
        require_between(self, 0.01, 0.9, "validation_share")
        require_between(self, 0, 1024, "crop_px")
        if not 3 <= len(self.decoder_channels) <= 5 or min(self.decoder_channels) < 1:
            raise InputError(
                f"decoder_channels must be 3 to 5 positive numbers, not {self.decoder_channels}"
            )
        if self.crop_px % (stride := 2 ** len(self.decoder_channels)):
            raise InputError(f"crop_px must be a multiple of {stride}, but is {self.crop_px}")


@dataclass(frozen=True)
class LossSettings:
    """PupilUNet's loss. A weight of 0 switches its term off."""

    confidence_weighting: bool = True  # Thesis.
    dice_weight: float = 0.375  # Thesis.
    focal_weight: float = 17.5  # Thesis.
    boundary_weight: float = 0.086  # Thesis.
    focal_gamma: float = 2  # Ours.
    focal_alpha: float = 0.5  # The weight of the donut's pixels; the rest get 1 - alpha. Ours.

    def __post_init__(self) -> None:
        require_between(self, 0, 1000, "dice_weight", "focal_weight", "boundary_weight")
        require_between(self, 0, 10, "focal_gamma")
        require_between(self, 0, 1, "focal_alpha")
        if not self.dice_weight + self.focal_weight:
            raise InputError(
                "dice_weight and focal_weight are both 0, so nothing would reward finding a pupil"
            )


@dataclass(frozen=True)
class PupilUNetSettings:
    """The detector's network and its training."""

    simam: bool = True  # Attention on the skip connections. Thesis.
    simam_lambda: float = 0.0001  # Ours.
    pretrained: bool = True  # Start from MobileNetV3-Small's ImageNet weights. Thesis.
    dropout: float = 0.1  # Ours.
    augment: bool = True  # Random scale, rotation, mirroring and noise. Ours.
    crop_px: int = 0  # Train on squares this wide, which is quicker; 0: the whole sensor. Ours.
    whole_epochs: int = 0  # With crops, this many last epochs see the whole sensor. Ours.
    validation_samples: int = 10000  # At most, per check.
    loss: LossSettings = LossSettings()
    training: TrainingSettings = TrainingSettings(micro_batch=32, patience=3)  # Thesis.

    def __post_init__(self) -> None:
        require_between(self, 1e-9, 1, "simam_lambda")
        require_between(self, 0, 0.9, "dropout")
        require_between(self, 0, math.inf, "whole_epochs")
        require_between(self, 1, math.inf, "validation_samples")
        if self.crop_px:
            require_between(self, 32, 1024, "crop_px")
