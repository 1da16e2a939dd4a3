"""Settings that decide which jobs a run has."""

import math
from dataclasses import dataclass

from evpupil.datasets.settings import Users
from evpupil.errors import require_between


@dataclass(frozen=True)
class Cohorts:
    """The users of each dataset. E-Track's are those of the Angelopoulos dataset."""

    ev_eye: Users
    angelopoulos: Users


@dataclass(frozen=True)
class Comparison:
    """Which trackers are compared, and on how much."""

    max_recordings: int = 0
    """Per dataset, the thesis's test recording and the unseen users first; 0: all."""
    retrain_default: bool = False
    """Also train the default tracker's model on this run's samples, and score that."""

    def __post_init__(self) -> None:
        require_between(self, 0, math.inf, "max_recordings")
