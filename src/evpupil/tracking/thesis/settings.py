"""Settings of the thesis's method. Each says whether its value is the thesis's or our choice."""

from dataclasses import dataclass

from evpupil.errors import require_between

MAX_SLICE_EVENTS = 1_000_000


@dataclass(frozen=True)
class SitsSettings:
    """The speed-invariant time surface. A trained model carries its own."""

    window_events: int = 5000  # Thesis.
    decay: float = 0.001  # Per event of age. Thesis.

    def __post_init__(self) -> None:
        require_between(self, 1, MAX_SLICE_EVENTS, "window_events")
        require_between(self, 0, 1, "decay")


@dataclass(frozen=True)
class PupilLimits:
    """Which ellipses can be a pupil, on a 346x260 sensor. Ours: the thesis gives no values."""

    min_axis_px: float = 8  # EV-Eye's labelled pupils are 16 to 48 px across.
    max_axis_px: float = 90
    min_aspect: float = 0.3  # Minor over major axis; EV-Eye's lowest is 0.33.

    def __post_init__(self) -> None:
        require_between(self, 1, 4096, "max_axis_px")
        require_between(self, 1, self.max_axis_px, "min_axis_px")
        require_between(self, 0, 1, "min_aspect")

    def admit(self, major_px: float, minor_px: float) -> bool:
        """Whether an ellipse with these full axes is plausible."""
        least = max(self.min_axis_px, self.min_aspect * major_px)
        return least <= minor_px and major_px <= self.max_axis_px


@dataclass(frozen=True)
class ThesisDetectorSettings:
    """From the network's probabilities to an ellipse."""

    threshold: float = 0.9  # An event is on the pupil's edge above this probability. Thesis.
    fit_percentile: float = 10  # Of those, this many percent, the least sure, are dropped. Ours.
    min_events: int = 10  # Fewer than this give no ellipse. Ours.
    min_score: float = 0.85  # Nor do events that fit their ellipse worse than this. Ours.
    limits: PupilLimits = PupilLimits()

    def __post_init__(self) -> None:
        require_between(self, 0.001, 0.999, "threshold")
        require_between(self, 0, 1, "min_score")
        require_between(self, 0, 99, "fit_percentile")
        require_between(self, 5, MAX_SLICE_EVENTS, "min_events")


@dataclass(frozen=True)
class ThesisTrackerSettings:
    """The template updater, and when it hands back to the detector."""

    update_events: int = 500  # Thesis.
    ring_inner: float = 0.8  # Candidates lie between these scales of the template. Thesis.
    ring_outer: float = 1.2
    min_score: float = 0.95  # An update with a lower fit score is rejected. Thesis.
    min_candidates: int = 10  # So is one with fewer candidates. Ours.
    tolerance_px: float = 0.01  # The iteration ends at a step this small. Ours.
    max_iterations: int = 20  # Ours.

    def __post_init__(self) -> None:
        require_between(self, 1, MAX_SLICE_EVENTS, "update_events", "min_candidates")
        require_between(self, 0.1, 1, "ring_inner")
        require_between(self, 1, 10, "ring_outer")
        require_between(self, 0, 1, "min_score", "tolerance_px")
        require_between(self, 1, 1000, "max_iterations")


@dataclass(frozen=True)
class ThesisSettings:
    """What `Detector`, `Tracker` and `track` take as `settings` with `method="thesis"`."""

    detector: ThesisDetectorSettings = ThesisDetectorSettings()
    tracker: ThesisTrackerSettings = ThesisTrackerSettings()
