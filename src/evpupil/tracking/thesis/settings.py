"""Settings of the thesis's method. Each says whether its value is the thesis's or our choice."""

from typing import Annotated

from evpupil.errors import InputError
from evpupil.typed_settings import Share, between, settings

MAX_SLICE_EVENTS = 1_000_000
EventCount = Annotated[int, between(1, MAX_SLICE_EVENTS)]


@settings
class SitsSettings:
    """The speed-invariant time surface. A trained model carries its own."""

    window_events: EventCount = 5000  # Thesis.
    decay: Share = 0.001  # Per event of age. Thesis.


@settings
class PupilLimits:
    """Which ellipses can be a pupil, on a 346x260 sensor. Ours: the thesis gives no values."""

    min_axis_px: Annotated[float, between(1, 4096)] = 8
    """EV-Eye's labelled pupils are 16 to 48 px across."""
    max_axis_px: Annotated[float, between(1, 4096)] = 90
    min_aspect: Share = 0.3  # Minor over major axis; EV-Eye's lowest is 0.33.

    def __post_init__(self) -> None:
        if self.min_axis_px > self.max_axis_px:
            raise InputError(f"min_axis_px must be at most max_axis_px, but is {self.min_axis_px}")

    def admit(self, major_px: float, minor_px: float) -> bool:
        """Whether an ellipse with these full axes is plausible."""
        least = max(self.min_axis_px, self.min_aspect * major_px)
        return least <= minor_px and major_px <= self.max_axis_px


@settings
class ThesisDetectorSettings:
    """From the network's probabilities to an ellipse."""

    threshold: Annotated[float, between(0.001, 0.999)] = 0.9
    """An event is on the pupil's edge above this probability. Thesis."""
    fit_percentile: Annotated[float, between(0, 99)] = 10
    """Of those, this many percent, the least sure, are dropped. Ours."""
    min_events: Annotated[int, between(5, MAX_SLICE_EVENTS)] = 10
    """Fewer than this give no ellipse. Ours."""
    min_score: Share = 0.85  # Nor do events that fit their ellipse worse than this. Ours.
    limits: PupilLimits = PupilLimits()  # An ellipse outside these is a miss.


@settings
class ThesisTrackerSettings:
    """The template updater, and when it hands back to the detector."""

    update_events: EventCount = 500  # Thesis.
    ring_inner: Annotated[float, between(0.1, 1)] = 0.8
    """Candidates lie between these scales of the template. Thesis."""
    ring_outer: Annotated[float, between(1, 10)] = 1.2
    min_score: Share = 0.95  # An update with a lower fit score is rejected. Thesis.
    min_candidates: EventCount = 10  # So is one with fewer candidates. Ours.
    tolerance_px: Share = 0.01  # The iteration ends at a step this small. Ours.
    max_iterations: Annotated[int, between(1, 1000)] = 20  # Ours.


@settings
class ThesisSettings:
    """What `Detector`, `Tracker` and `track` take as `settings` with `method="thesis"`."""

    detector: ThesisDetectorSettings = ThesisDetectorSettings()
    tracker: ThesisTrackerSettings = ThesisTrackerSettings()
