"""Settings of the stages that make samples."""

import math
from dataclasses import dataclass

from evpupil.errors import require_between

FIRST_BLINKING = 960
"""In the clips from this number on, the eye blinks about once a second and looks further aside."""


@dataclass(frozen=True)
class SplitSettings:
    """How the training users' samples are divided at random. What is left is trained on."""

    validation_share: float = 1 / 6  # Thesis: 10,000 of 60,000.
    seen_share: float = 1 / 6  # For the test on seen users. Thesis.

    def __post_init__(self) -> None:
        require_between(self, 0, 0.45, "validation_share", "seen_share")


@dataclass(frozen=True)
class ChoiceSettings:
    """How many frames are annotated, at most."""

    frames: int = 60000  # Of the training users. Thesis.
    unseen_frames: int = 10000  # Of the unseen users. Ours.

    def __post_init__(self) -> None:
        require_between(self, 0, math.inf, "frames", "unseen_frames")


@dataclass(frozen=True)
class DonutSettings:
    """The band along the pupil's outline that PupilUNet learns to mark."""

    thickness_px: float = 5  # Thesis.

    def __post_init__(self) -> None:
        require_between(self, 1, 50, "thickness_px")
