"""The thesis's method, as the registry knows it."""

from evpupil.tracking.methods import Method
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import ThesisSettings
from evpupil.tracking.thesis.tracker import ThesisTracker

METHOD = Method(
    model_kind="pupil_unet",
    tracker=lambda setup: ThesisTracker(setup.width, setup.height, setup.model, setup.settings),
    detector=ThesisDetector,
    settings=ThesisSettings,
)
