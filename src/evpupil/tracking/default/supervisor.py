"""Decides where the network's next crop is, and what its answer means for the track."""

import math
from typing import NamedTuple

from evpupil.tracking.default.crop import SIDE, Roi
from evpupil.tracking.default.detector import Measurement
from evpupil.tracking.default.fusion import ABSORB, BEGIN, KEEP
from evpupil.tracking.default.mounting import Mounting
from evpupil.tracks import BLINK, DETECTED, LOST

# The network runs again when unexplained events times microseconds reach the budget, so its cost
# grows only as the square root of the event rate.
BUDGET = 2e7
ALERT_BUDGET = 6e6
"""While a lid crosses the pupil, to time a blink well, and while the pupil's place is unsure."""
FIRST_BUDGET = 3e5
"""At the start of a search. It grows with each crop that finds nothing."""

BLINK_SHARE = 0.7
"""A blink takes this probability of a shut eye, as an unsure position is of more use than none."""
UNSURE_CELLS = 2.0
"""An expected error of this many cells of a close crop is a reason to take a wider one."""

# Evidence is the log odds of an eye against anything else. The track is lost when it falls below 0.
_EVIDENCE_PER_CROP, _EVIDENCE_TO_BEGIN, _EVIDENCE_RANGE = 4, 5, (-1.5, 8)
_SCEPTICISM = 2.0  # Taken from each crop: clutter is often fairly like an eye.
_WIDER = 2.2  # Still less than the distance to the other eye.


class Verdict(NamedTuple):
    """The last arguments of `fusion.conclude`."""

    action: int
    mode: int
    budget: float


class Supervisor:
    """Searches the whole sensor until it believes in an eye, and then stays with that eye."""

    def __init__(self, width: int, height: int, mounting: Mounting | None = None) -> None:
        self._whole, self.mounting = Roi.whole(width, height), mounting or Mounting()
        self.side_px = 0.0
        self.restart()

    def restart(self) -> Verdict:
        """Forget the pupil."""
        self._search: Roi | None = self._whole
        self._evidence, self._zooms, self._wide = 0.0, 0, False
        self._mode, self._budget = LOST, FIRST_BUDGET
        return Verdict(KEEP, LOST, FIRST_BUDGET)

    def roi(self, x_px: float, y_px: float) -> Roi:
        """The next crop, given where the filter has the pupil."""
        side_px = self.side_px * (_WIDER if self._wide else 1)
        return self.mounting.upright(self._search or self._whole.moved(x_px, y_px, side_px))

    def judge(self, found: Measurement, roi: Roi) -> Verdict:
        """What to make of the answer about that crop."""
        odds = math.log((found.eye + 0.002) / (found.other + 0.002))
        odds = (odds - _SCEPTICISM) * (1 - found.quiet)
        evidence = self._evidence + min(max(odds, -_EVIDENCE_PER_CROP), _EVIDENCE_PER_CROP)
        self._evidence = min(max(evidence, _EVIDENCE_RANGE[0]), _EVIDENCE_RANGE[1])
        if self._search:
            return self._searching(found, roi)
        if self._evidence < 0:
            return self.restart()
        unsure = found.error_px > UNSURE_CELLS * self.side_px / SIDE and found.shut < 0.5
        self._wide = not self._wide and found.quiet < 0.5 and (unsure or found.other > 0.5)
        if found.eye < 0.5:  # Mostly only noise: nothing has moved.
            return Verdict(KEEP, self._mode, ALERT_BUDGET if self._wide else BUDGET)
        self.side_px *= (found.side_px / self.side_px) ** (0.3 * found.open)
        self._mode = BLINK if found.shut > BLINK_SHARE * found.eye else DETECTED
        alert = unsure or 0.15 < found.visible < 0.75
        return Verdict(ABSORB, self._mode, ALERT_BUDGET if alert else BUDGET)

    def _searching(self, found: Measurement, roi: Roi) -> Verdict:
        believed = self._evidence >= _EVIDENCE_TO_BEGIN
        sure = found.error_px < 2 * UNSURE_CELLS * found.side_px / SIDE
        if believed and sure and found.open > 0.5 and (self._zooms or found.frames(roi)):
            self._search, self.side_px, self._mode = None, found.side_px, DETECTED
            return Verdict(BEGIN, DETECTED, FIRST_BUDGET)
        self._zooms = self._zooms + 1 if found.eye > 0.2 and self._zooms < 3 else 0
        self._search = roi.moved(*found[:2], found.side_px) if self._zooms else self._whole
        self._budget = min(1.25 * self._budget, BUDGET if found.eye < 0.5 else ALERT_BUDGET)
        if found.quiet < 0.5:
            self._mode = BLINK if believed and found.shut > BLINK_SHARE else LOST
        return Verdict(KEEP, self._mode, self._budget)
