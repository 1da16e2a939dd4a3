"""Runs the network on a crop, and finds the pupil by zooming in from the whole sensor."""

import math
from typing import NamedTuple

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.tracking.default import edge_fit
from evpupil.tracking.default.crop import PUPILS_ACROSS, SPAN, History, Roi, count_events
from evpupil.tracking.default.denoise import denoised
from evpupil.tracking.models import Model

SCENES = ("open", "shut", "quiet", "other")
"""What a crop may show: an eye, open or shut; only noise; or something else, or another part."""
OPEN, SHUT, QUIET, OTHER = range(len(SCENES))

MAX_UNCERTAINTY = 0.12
"""A lone detection counts when its expected error is under this share of the diameter."""


class Measurement(NamedTuple):
    """The network's answer about one crop, in the sensor's pixels.

    The shape is held in a form that can be averaged: `size` is the logarithm of the axes'
    geometric mean, and (`stretch_cos`, `stretch_sin`) points along twice the major axis's angle,
    with a length of half the logarithm of the axes' ratio. Models of format 1 end at `other`.

    Attributes:
        error_px: The distance to the true centre that the network expects.
        visible: The share of the pupil that the lids leave uncovered.
        open, shut, quiet, other: The probabilities of `SCENES`.
        shape_error: The sum of the errors in size and stretch that it expects.
        context: The logarithm of how much wider than usual its next crop should be.
        inverted: From -1 if the sensor's polarity is the usual one, to 1 if it is swapped.
        roll_cos, roll_sin: The direction of the eye's horizontal, shorter if that is unclear.
    """

    x_px: float
    y_px: float
    size: float
    stretch_cos: float
    stretch_sin: float
    error_px: float
    visible: float
    open: float
    shut: float
    quiet: float
    other: float
    shape_error: float
    context: float
    inverted: float
    roll_cos: float
    roll_sin: float

    @property
    def eye(self) -> float:
        """The probability of an eye, open or shut."""
        return self.open + self.shut

    @property
    def side_px(self) -> float:
        """Of the crop that suits this pupil."""
        stretch = math.hypot(self.stretch_cos, self.stretch_sin)
        return PUPILS_ACROSS * math.exp(self.size + stretch + self.context)

    @property
    def ellipse(self) -> Ellipse:
        stretch = math.hypot(self.stretch_cos, self.stretch_sin)
        angle = math.degrees(math.atan2(self.stretch_sin, self.stretch_cos)) / 2
        axes = math.exp(self.size + stretch), math.exp(self.size - stretch)
        return Ellipse.from_axes(self.x_px, self.y_px, *axes, angle)

    def frames(self, roi: Roi) -> bool:
        """Whether the crop that this came from was already the one that suits it."""
        closer = roi.moved(self.x_px, self.y_px, self.side_px)
        shift_cells = math.dist(closer[:2], roi[:2]) / closer.cell_px
        return shift_cells < 3 and 0.8 < closer.cell_px / roi.cell_px < 1.25


class DefaultDetector:
    """One network, which serves both to search the whole sensor and to measure from close by."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def detect(self, events: Events) -> Ellipse | None:
        """The pupil at the last event, or None."""
        recent = denoised(events[-2 * SPAN :])
        history = History(*recent.columns[1:], len(recent), len(recent))
        roi = Roi.whole(events.width, events.height)
        for _ in range(3):
            found = self.measure(history, roi)
            if found.frames(roi) or found.eye < 0.2:
                break
            roi = roi.moved(found.x_px, found.y_px, found.side_px)
        if not (found.open > 0.5 and found.error_px < MAX_UNCERTAINTY * math.exp(found.size)):
            return None
        pupil, newest = found.ellipse, slice(-edge_fit.EVENTS, None)
        return Ellipse(*edge_fit.fit_centre(recent.x[newest], recent.y[newest], *pupil), *pupil[2:])

    def measure(self, history: History, roi: Roi) -> Measurement:
        """Run the network once."""
        answer = self._model.run(count_events(*history, *roi))[0][0].tolist()
        x, y, size, stretch_cos, stretch_sin, error = answer[:6]
        shape_error, context, inverted, *roll = answer[11:] or (0.05 + error / 8, 0, 0, 0, 0)
        turn = complex(math.cos(roi.roll), math.sin(roi.roll))
        place = complex(*roi[:2]) + roi.cell_px * complex(x, y) * turn
        stretch, level = complex(stretch_cos, stretch_sin) * turn**2, complex(*roll) * turn
        fields = (
            place.real,
            place.imag,
            size + math.log(roi.cell_px),
            stretch.real,
            stretch.imag,
            roi.cell_px * error,
            *answer[6:11],
            shape_error,
            context,
            -inverted if roi.inverted else inverted,
            level.real,
            level.imag,
        )
        return Measurement._make(fields)
