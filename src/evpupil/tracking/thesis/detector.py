"""The thesis's detector: PupilUNet marks the pupil's edge, and an ellipse is fitted to the events
there (Liu 2025, section 3.3.3)."""

import math

import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.tracking.models import Model
from evpupil.tracking.sits import Surface
from evpupil.tracking.thesis.settings import SitsSettings, ThesisSettings


class ThesisDetector:
    """Finds the pupil in the last events of a window, with a model of kind "pupil_unet".

    A sensor larger than the one trained on is scaled down to fit it. Results are always in the
    sensor's own pixels.

    Attributes:
        sits: The surface that the model was trained on, which fixes the window's length.
    """

    def __init__(self, model: Model, settings: ThesisSettings | None = None) -> None:
        self._model = model
        self._settings = (settings or ThesisSettings()).detector
        self._width, self._height = model.metadata["width"], model.metadata["height"]
        self.sits = SitsSettings(**model.metadata["sits"])
        self._surface = Surface(self._width, self._height, self.sits)

    def detect(self, events: Events) -> Ellipse | None:
        """The pupil at the last event, or None if no plausible one is found."""
        found = self.detect_scored(events)
        return found[0] if found else None

    def detect_scored(self, events: Events) -> tuple[Ellipse, float] | None:
        """As `detect`, with the fit score (equation 3.5) of the events that were fitted."""
        settings = self._settings
        events = events[-self.sits.window_events :]
        scaled, scale = self._fit_to_model(events)
        logits = self._logits(scaled)[scaled.y, scaled.x]
        on_edge = logits > math.log(settings.threshold / (1 - settings.threshold))
        if on_edge.sum() < settings.min_events:
            return None
        surest = logits >= np.percentile(logits[on_edge], settings.fit_percentile)
        x, y = events.x[surest], events.y[surest]
        if not (ellipse := Ellipse.fit(x, y)):
            return None
        # Scattered marks, as when only the lid moves, fit an ellipse of a plausible size too.
        score = 1 - float(np.abs(ellipse.normalised_radius(x, y) - 1).mean())
        plausible = settings.limits.admit(ellipse.major_px / scale, ellipse.minor_px / scale)
        return (ellipse, score) if plausible and score >= settings.min_score else None

    def _fit_to_model(self, events: Events) -> tuple[Events, float]:
        """The events on the model's sensor, and how many of their own pixels span one of its."""
        if (events.width, events.height) == (self._width, self._height):
            return events, 1
        scale = max(events.width / self._width, events.height / self._height, 1)
        x, y = events.x // scale, events.y // scale
        return Events(events.t_us, x, y, events.polarity, self._width, self._height), scale

    def _logits(self, events: Events) -> NDArray[np.float32]:
        return self._model.run(self._surface.draw(events)[None])[0][0, 0]
