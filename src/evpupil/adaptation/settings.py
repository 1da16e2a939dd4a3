"""Settings of an adaptation, which `evpupil adapt` and the workflow share."""

import math
from dataclasses import replace
from typing import Annotated

from evpupil.learning.settings import TrainingSettings
from evpupil.typed_settings import Count, Positive, between, settings


@settings
class AdaptationSettings:
    """The target `adapt`, which fits the default tracker to `own_data`. All is ours."""

    held_out_share: Annotated[float, between(0.05, 0.5)] = 0.25  # Of the labels, in the trial.
    rig_share: Annotated[float, between(0.05, 0.95)] = 0.6  # Of each batch; the rest is simulated.
    clips: Positive = 48  # Simulated subjects, on whom the network must answer as it did before.
    sequences: Positive = 6  # Simulated subjects, to whom the filter is fitted beside the rig.
    filter_steps: Count = 60
    training: TrainingSettings = TrainingSettings(
        epochs=6,
        epoch_samples=6000,
        batch_size=48,
        learning_rate=0.0005,
        weight_decay=0,
        schedule="cosine",
        clip_norm=2,
    )
    """On all labels; the trial before it is half as long. start_from: null is the shipped model."""

    def with_effort(self, effort: float) -> AdaptationSettings:
        """With all that takes time multiplied."""
        names = "clips", "sequences", "filter_steps"
        amounts = {name: math.ceil(effort * getattr(self, name)) for name in names}
        samples = math.ceil(effort * self.training.epoch_samples)
        return replace(self, **amounts, training=replace(self.training, epoch_samples=samples))
