"""Settings of the default model's training. The defaults are those of the weights that ship."""

from typing import Annotated

from evpupil.learning.settings import TrainingSettings
from evpupil.typed_settings import Count, Positive, Share, between, settings


@settings
class ClipSettings:
    """The simulated part of the default model's training data."""

    clips: Positive = 2560  # Each of another subject, 1.5 s long.
    jobs: Positive = 16  # The clips are simulated in this many parts.
    blink_share: Share = 0.3  # Of the clips, in which the eye blinks about once a second.
    traces: str | None = None  # The folder of IRF's gaze traces, which some clips then repeat.


@settings
class DefaultModelSettings:
    """The default tracker's network, for `weights` and comparison.retrain_default. All is ours."""

    recorded_share: Annotated[float, between(0, 0.95)] = 0.18
    """Of each batch, from datasets instead of simulated clips."""
    training: TrainingSettings = TrainingSettings(
        epochs=16,
        epoch_samples=200_000,
        batch_size=192,
        optimiser="muon",
        learning_rate=0.003,
        weight_decay=0.05,
        schedule="cosine",
        clip_norm=2,
        threads=1,
    )


@settings
class FilterSettings:
    """The fitting of the default tracker's filter, once its network is trained."""

    sequences: Positive = 160  # Simulated, each of another subject, 3 s long.
    steps: Count = 120
