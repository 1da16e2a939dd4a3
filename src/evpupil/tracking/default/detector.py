"""Asks the network about a view, and finds the pupil by zooming in from the whole sensor."""

import math
from typing import NamedTuple

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.tracking.default import edge_fit
from evpupil.tracking.default.hot_pixels import without_hot_pixels
from evpupil.tracking.default.view import SPAN, Memory, View, count_events
from evpupil.tracking.models import Model

SCENES = ("open", "shut", "quiet", "other")
"""What a view may show: an eye, open or shut; only noise; or something else, or another part."""
OPEN, SHUT, QUIET, OTHER = range(len(SCENES))

MAX_DOUBT = 0.12
"""A pupil counts as found when its expected error is under this share of its diameter."""


class Sighting(NamedTuple):
    """The network's answer about one view, in the sensor's pixels.

    The shape is held in a form that can be averaged: `size` is the logarithm of the axes'
    geometric mean, and (`stretch_cos`, `stretch_sin`) points along twice the major axis's angle,
    with a length of half the logarithm of the axes' ratio.

    Attributes:
        error_px: The distance to the true centre that the network expects.
        visible: The share of the pupil that the lids leave uncovered.
        open, shut, quiet, other: The probabilities of `SCENES`.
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

    @property
    def doubt(self) -> float:
        """The expected error as a share of the pupil's diameter."""
        return self.error_px / math.exp(self.size)

    @property
    def eye(self) -> bool:
        """Whether the view shows an eye, open or shut."""
        return self.open + self.shut > 0.5

    @property
    def found(self) -> bool:
        """Whether this is a visible pupil at a place worth reporting."""
        return self.open > 0.5 and self.doubt < MAX_DOUBT

    @property
    def ellipse(self) -> Ellipse:
        return to_ellipse(*self[:5])


def to_ellipse(x: float, y: float, size: float, stretch_cos: float, stretch_sin: float) -> Ellipse:
    """The ellipse that the first five fields of a `Sighting` describe."""
    stretch, angle = math.hypot(stretch_cos, stretch_sin), math.atan2(stretch_sin, stretch_cos)
    axes = math.exp(size + stretch), math.exp(size - stretch)
    return Ellipse.from_axes(x, y, *axes, math.degrees(angle) / 2)


class DefaultDetector:
    """One network, which serves both to search the whole sensor and to measure from close by."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def detect(self, events: Events) -> Ellipse | None:
        """The pupil at the last event, or None."""
        recent = without_hot_pixels(events[-2 * SPAN :])
        memory = Memory(*recent.columns[1:], len(recent), len(recent))
        sighting = self.search(memory, View.whole(events.width, events.height))
        if not sighting.found:
            return None
        pupil, newest = sighting.ellipse, slice(-edge_fit.EVENTS, None)
        return Ellipse(*edge_fit.fit_centre(recent.x[newest], recent.y[newest], *pupil), *pupil[2:])

    def look(self, memory: Memory, view: View) -> Sighting:
        """Run the network once."""
        (answers,) = self._model.run(count_events(*memory, *view))
        x, y, size, cos, sin, error, *shares = answers[0].tolist()
        cell = view.cell_px
        x_px, y_px = view.x_px + cell * x, view.y_px + cell * y
        return Sighting(x_px, y_px, size + math.log(cell), cos, sin, cell * error, *shares)

    def search(self, memory: Memory, view: View) -> Sighting:
        """Look at `view`, then closer wherever that points, until the pupil is well framed."""
        sighting = self.look(memory, view)
        for _ in range(2):
            closer = View.around(*sighting.ellipse[:3])
            shift_cells = math.dist(closer[:2], view[:2]) / closer.cell_px
            framed = shift_cells < 3 and 0.8 < closer.cell_px / view.cell_px < 1.25
            if framed or sighting.open + sighting.shut < 0.2:
                break
            view, sighting = closer, self.look(memory, closer)
        return sighting
