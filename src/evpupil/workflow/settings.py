"""Settings that decide which jobs a run has."""

from evpupil.typed_settings import Count, settings


@settings
class Comparison:
    """Which trackers are compared, and on how much."""

    max_recordings: Count = 0
    """Per dataset, the thesis's test recording and the unseen users first; 0: all."""
    retrain_default: bool = False
    """Also train the default tracker's model on this run's samples, and score that."""
