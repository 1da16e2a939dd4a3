"""The default method, as the registry knows it."""

from pathlib import Path

from evpupil.tracking.default.detector import DefaultDetector
from evpupil.tracking.default.tracker import DefaultTracker
from evpupil.tracking.methods import Method

SHIPPED_MODEL = Path(__file__).parents[2] / "weights" / "default.onnx"

METHOD = Method(
    model_kind="default",
    tracker=DefaultTracker,
    detector=lambda model, _: DefaultDetector(model),
    model=SHIPPED_MODEL,
    rate_hz=1000,
    finds_blinks=True,
)
