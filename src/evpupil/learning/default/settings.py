"""Settings of the default model's training. The defaults are those of the weights that ship."""

import math
from dataclasses import dataclass

from evpupil.errors import require_between
from evpupil.learning.settings import TrainingSettings


@dataclass(frozen=True)
class ClipSettings:
    """The simulated part of the training data."""

    clips: int = 1920  # Each of another subject, 1.5 s long.
    jobs: int = 16  # The clips are simulated in this many parts.

    def __post_init__(self) -> None:
        require_between(self, 1, math.inf, "clips", "jobs")


@dataclass(frozen=True)
class DefaultModelSettings:
    """The default model's training."""

    recorded_share: float = 0.25  # Of each batch, from datasets instead of simulated clips.
    training: TrainingSettings = TrainingSettings(
        epochs=30,
        epoch_samples=80_000,
        batch_size=128,
        optimiser="muon",
        learning_rate=0.004,
        weight_decay=0.05,
        schedule="cosine",
        clip_norm=2,
        threads=1,
    )

    def __post_init__(self) -> None:
        require_between(self, 0, 0.95, "recorded_share")
