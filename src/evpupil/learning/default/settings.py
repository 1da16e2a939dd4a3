"""Settings of the default model's training. The defaults are those of the weights that ship."""

from typing import Annotated

from evpupil.learning.settings import TrainingSettings
from evpupil.typed_settings import Positive, between, settings


@settings
class ClipSettings:
    """The simulated part of the training data."""

    clips: Positive = 1920  # Each of another subject, 1.5 s long.
    jobs: Positive = 16  # The clips are simulated in this many parts.


@settings
class DefaultModelSettings:
    """The default tracker's model, for `weights` and comparison.retrain_default. All is ours."""

    recorded_share: Annotated[float, between(0, 0.95)] = 0.25
    """Of each batch, from datasets instead of simulated clips."""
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
