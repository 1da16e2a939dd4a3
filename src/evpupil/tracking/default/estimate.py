"""The tracker's memory of the pupil: a Kalman filter for its centre, and one for its shape."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evpupil.ellipse import Ellipse
from evpupil.tracking.default.detector import Sighting, to_ellipse

DRIFT = 2e-8
"""The variance that each event adds to the centre, in squared diameters. Most are a lid's."""
DRIFT_PER_MOVE = 0.2
"""And the share of a move's square that it adds, when the edge's events show one."""
SHAPE_DRIFT_PER_S = 0.001
"""The variance that time adds to the shape, in squared diameters."""
SHAPE_DRIFT_PER_MOVE = 0.02
"""And the share of a move's square that it adds, since perspective changes with the gaze."""
FRESH_EVENTS, STALE_WEIGHT = 150, 0.01
"""With fewer new events at the pupil, a sighting mostly repeats old ones and counts for less."""
SURPRISE = 4
"""A sighting further off than this many of its own variances shows that the eye has moved."""
TOLERANCE = 0.05
"""Confidence is a half when the expected error is this share of the diameter."""


class Interval(NamedTuple):
    """What happened between two sightings."""

    seconds: float
    events: float  # Weighted by how near the eye they fell.
    fresh_events: float  # Around the outline, beyond those that noise would put there.
    followed: list[float]  # The centre to which the edge's events have led.


class Estimate:
    """Sightings share most of their events, so many together count as no more than the best."""

    def __init__(self, first: Sighting) -> None:
        self._centre, self._shape = list(first[:2]), list(first[2:5])
        self._centre_variance = self._shape_variance = first.error_px**2

    @property
    def ellipse(self) -> Ellipse:
        return to_ellipse(*self._centre, *self._shape)

    @property
    def confidence(self) -> float:
        tolerance = (TOLERANCE * math.exp(self._shape[0])) ** 2
        return tolerance / (tolerance + self._centre_variance)

    def absorb(self, sighting: Sighting, interval: Interval) -> None:
        """Move towards a sighting, by as much as it is to be trusted."""
        seconds, events, fresh_events, followed = interval
        # Under a lid the network errs the same way look after look, so its own doubt is too small.
        noise = sighting.error_px**2 / max(sighting.visible, 0.05) ** 3
        noise /= min(max(fresh_events / FRESH_EVENTS, STALE_WEIGHT), 1)
        diameter_squared = math.exp(2 * self._shape[0])

        # A lid halfway across fires on opposite sides of the outline, and so drags it a little.
        followed = _towards(self._centre, followed, sighting.visible**4)
        variance = self._centre_variance + DRIFT * events * diameter_squared
        variance += DRIFT_PER_MOVE * math.dist(followed, self._centre) ** 2
        variance = max(variance, math.dist(sighting[:2], followed) ** 2 - SURPRISE * noise)
        centre = _towards(followed, sighting[:2], variance / (variance + noise))
        self._centre_variance = min(variance, noise)

        variance = self._shape_variance + SHAPE_DRIFT_PER_S * seconds * diameter_squared
        variance += SHAPE_DRIFT_PER_MOVE * math.dist(centre, self._centre) ** 2
        self._shape = _towards(self._shape, sighting[2:5], variance / (variance + noise))
        self._centre, self._shape_variance = centre, min(variance, noise)


def _towards(old: Sequence[float], new: Sequence[float], gain: float) -> list[float]:
    return [a + gain * (b - a) for a, b in zip(old, new, strict=True)]
