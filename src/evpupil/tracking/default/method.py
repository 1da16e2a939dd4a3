"""The default method, as the registry knows it."""

from pathlib import Path

from evpupil.tracking.default.detector import DefaultDetector
from evpupil.tracking.default.tracker import DefaultTracker
from evpupil.tracking.methods import Method, Setup, StreamTracker

SHIPPED_MODEL = Path(__file__).parents[2] / "weights" / "default.onnx"


def _offline_tracker(setup: Setup) -> StreamTracker:
    from evpupil.tracking.default.offline import OfflineTracker  # SciPy is slow to import.

    return OfflineTracker(setup)


METHOD = Method(
    model_kind="default",
    tracker=DefaultTracker,
    detector=lambda model, _: DefaultDetector(model),
    model=SHIPPED_MODEL,
    rate_hz=1000,
    finds_blinks=True,
    offline_tracker=_offline_tracker,
)
