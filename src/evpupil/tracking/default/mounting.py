"""Finding out how the camera is turned and which way its polarity is.

The network has mostly seen upright eyes of the usual polarity, so it leans to calling any crop one.
Showing it the same events turned every way, and with both polarities, cancels that leaning.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

from evpupil.tracking.default.crop import Roi
from evpupil.tracking.default.detector import Measurement

_ROLL_STEP = math.pi / 4
_MEMORY = 0.85  # What is left of the votes at each check.
_ROLL_VOTES, _POLARITY_VOTES = 2.2, 0.5  # It takes this many to depart from the usual.
_LONGEST_PAUSE_US = 2_000_000


@dataclass
class Mounting:
    """The votes so far. Checks come often at first, and then ever more seldom."""

    roll: complex = 0j
    inverted: float = 0.0
    due_us: float = -math.inf
    pause_us: float = 30_000

    def check(
        self, t_us: int, found: Measurement, roi: Roi, measure: Callable[[Roi], Measurement]
    ) -> None:
        """Take a vote if one is due, given what was found in a crop and a way to measure others."""
        if t_us < self.due_us or found.open < 0.5:
            return
        self.due_us, self.pause_us = (
            t_us + self.pause_us,
            min(1.3 * self.pause_us, _LONGEST_PAUSE_US),
        )
        turned = [measure(roi._replace(roll=roi.roll + turn * math.pi / 2)) for turn in (1, 2, 3)]
        swapped = measure(roi._replace(inverted=not roi.inverted))
        rolls = [complex(answer.roll_cos, answer.roll_sin) for answer in (found, *turned)]
        self.roll = _MEMORY * self.roll + sum(rolls) / 4
        self.inverted = _MEMORY * self.inverted + (found.inverted + swapped.inverted) / 2

    def upright(self, roi: Roi) -> Roi:
        """The same place, as the network has mostly seen eyes."""
        roll = cmath.phase(self.roll) * (abs(self.roll) > _ROLL_VOTES)
        return Roi(*roi[:3], _ROLL_STEP * round(roll / _ROLL_STEP), self.inverted > _POLARITY_VOTES)
