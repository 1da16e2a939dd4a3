"""Settings of the stages that make samples."""

from typing import Annotated

from evpupil.typed_settings import Count, between, settings


@settings
class SplitSettings:
    """How the training users' samples are divided at random. What is left is trained on."""

    validation_share: Annotated[float, between(0, 0.45)] = 1 / 6  # Thesis: 10,000 of 60,000.
    seen_share: Annotated[float, between(0, 0.45)] = 1 / 6  # For the test on seen users. Thesis.


@settings
class ChoiceSettings:
    """How many frames are annotated, at most."""

    frames: Count = 60000  # Of the training users. Thesis.
    unseen_frames: Count = 10000  # Of the unseen users. Ours.


@settings
class DonutSettings:
    """The band along the pupil's outline that PupilUNet learns to mark."""

    thickness_px: Annotated[float, between(1, 50)] = 5  # Thesis.
