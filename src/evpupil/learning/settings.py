"""Settings of the trainings. Defaults are the thesis's scale; "ours" marks what it leaves open."""

from typing import Annotated, Literal

from evpupil.errors import InputError
from evpupil.typed_settings import Count, Positive, Share, between, settings


@settings
class TrainingSettings:
    """How `evpupil.learning.loop.train` trains any network."""

    epochs: Positive = 50  # At most.
    batch_size: Positive = 192  # Samples per step of the optimiser.
    micro_batch: Count = 0  # Samples at once on a CPU, or per 8 GB of a GPU; 0: the whole batch.
    epoch_samples: Count = 0  # Samples drawn per epoch; 0: each training sample once.
    optimiser: Literal["adam", "adamw", "muon"] = "adamw"  # adam, adamw or muon.
    learning_rate: Annotated[float, between(1e-9, 1)] = 0.001
    weight_decay: Share = 0.01
    schedule: Literal["constant", "plateau", "cosine"] = "plateau"  # constant, plateau or cosine.
    plateau_factor: Annotated[float, between(0.001, 0.999)] = 0.5
    """The rate is multiplied by this on a plateau,"""
    plateau_patience: Count = 1  # which is more than this many checks without gain.
    check_every: Positive = 1  # Epochs between checks on the validation samples.
    patience: Count = 0  # Stop after this many checks without gain; 0: never.
    clip_norm: Annotated[float, between(0)] = 0  # The gradient's greatest norm; 0: any.
    mixed_precision: bool = True  # 16-bit arithmetic, on GPUs and on CPUs that have bfloat16.
    threads: Positive = 2  # CPU threads. Not from -j, as the rounding of sums depends on it.
    start_from: str | None = None
    """An .onnx file that this stage wrote, to train on from; null: start afresh."""
    seed: Count = 0


@settings
class AnnotatorSettings:
    """The U-Net that labels frames."""

    encoder: str = "vgg13_bn"  # Any of segmentation-models-pytorch's; trained from scratch.
    decoder_channels: tuple[Positive, ...] = (256, 128, 64, 32, 16)  # One per level.
    validation_share: Annotated[float, between(0.01, 0.9)] = 0.2  # Of the labelled frames. Thesis.
    crop_px: Annotated[int, between(0, 1024)] = 0
    """Train on squares this wide, which is quicker; 0: whole frames. Ours."""
    training: TrainingSettings = TrainingSettings(
        epochs=70,
        batch_size=16,
        micro_batch=8,
        optimiser="adam",
        learning_rate=0.002,
        weight_decay=0.00001,
        schedule="constant",
        check_every=5,
    )
    """Thesis, but for the batch size."""

    def __post_init__(self) -> None:
        if not 3 <= len(self.decoder_channels) <= 5:
            raise InputError(f"decoder_channels must list 3 to 5, not {self.decoder_channels}")
        if self.crop_px % (stride := 2 ** len(self.decoder_channels)):
            raise InputError(f"crop_px must be a multiple of {stride}, but is {self.crop_px}")


@settings
class LossSettings:
    """PupilUNet's loss. A weight of 0 switches its term off."""

    confidence_weighting: bool = True  # Thesis.
    dice_weight: Annotated[float, between(0, 1000)] = 0.375  # Thesis.
    focal_weight: Annotated[float, between(0, 1000)] = 17.5  # Thesis.
    boundary_weight: Annotated[float, between(0, 1000)] = 0.086  # Thesis.
    focal_gamma: Annotated[float, between(0, 10)] = 2  # Ours.
    focal_alpha: Share = 0.5  # The weight of the donut's pixels; the rest get 1 - alpha. Ours.

    def __post_init__(self) -> None:
        if not self.dice_weight + self.focal_weight:
            raise InputError(
                "dice_weight and focal_weight are both 0, so nothing would reward finding a pupil"
            )


@settings
class PupilUNetSettings:
    """The detector's network and its training."""

    simam: bool = True  # Attention on the skip connections. Thesis.
    simam_lambda: Annotated[float, between(1e-9, 1)] = 0.0001  # Ours.
    pretrained: bool = True  # Start from MobileNetV3-Small's ImageNet weights. Thesis.
    dropout: Annotated[float, between(0, 0.9)] = 0.1  # Ours.
    augment: bool = True  # Random scale, rotation, mirroring and noise. Ours.
    crop_px: Annotated[int, between(0, 1024)] = 0
    """Train on squares this wide, which is quicker; 0: the whole sensor. Ours."""
    whole_epochs: Count = 0  # With crops, this many last epochs see the whole sensor. Ours.
    validation_samples: Positive = 10000  # At most, per check.
    loss: LossSettings = LossSettings()
    training: TrainingSettings = TrainingSettings(micro_batch=32, patience=3)
    """Thesis, but for the weight decay and the plateau's factor and length."""

    def __post_init__(self) -> None:
        if 0 < self.crop_px < 32:
            raise InputError(f"crop_px must be 0 or at least 32, but is {self.crop_px}")
