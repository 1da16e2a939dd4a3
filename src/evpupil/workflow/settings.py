"""Settings that decide which jobs a run has."""

from evpupil.datasets.settings import Users
from evpupil.typed_settings import Count, settings


@settings
class Cohorts:
    """The users of each dataset. E-Track's are those of the Angelopoulos dataset."""

    ev_eye: Users
    angelopoulos: Users


@settings
class Comparison:
    """Which trackers are compared, and on how much."""

    max_recordings: Count = 0
    """Per dataset, the thesis's test recording and the unseen users first; 0: all."""
    retrain_default: bool = False
    """Also train the default tracker's model on this run's samples, and score that."""
