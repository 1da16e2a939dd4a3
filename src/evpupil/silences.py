"""Telling missing data from a quiet sensor.

A still eye makes few events, but a stream grows quiet gradually and stays so. When a cable, a
driver or a disk drops data, a steadily busy stream stops dead and then goes on as before.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

SHORTEST_DROPOUT_US = 20_000
LONGEST_SILENCE_US = 10_000_000
"""Not even a sensor without noise is silent for longer, with an eye before it."""

_CONTRAST = 30
"""A dropout is this many times longer than any interval between the events around it."""
_BEFORE_US, _AFTER_US, _BEFORE_EVENTS = 50_000, 5_000, 16


class Dropouts:
    """Finds the dropouts in a stream's times, however that is cut into packets."""

    def __init__(self) -> None:
        self._recent: deque[NDArray[np.int64]] = deque()  # Since the last dropout.

    def find(self, t_us: NDArray[np.int64]) -> tuple[list[int], int]:
        """The positions of the events that end a dropout, and how many events are settled.

        Judging a silence takes the 5 ms after it. Give the unsettled events again, with the next.
        """
        if not len(t_us):
            return [], 0
        latest_us = self._recent[-1][-1] if self._recent else t_us[0]
        found: list[int] = []
        settled, start = len(t_us), 0
        if t_us[-1] - latest_us >= SHORTEST_DROPOUT_US and (  # Every 64th time rules most out.
            np.diff(t_us[::64], prepend=latest_us, append=t_us[-1]).max() >= SHORTEST_DROPOUT_US
        ):
            intervals = np.diff(t_us, prepend=latest_us)
            for at in np.flatnonzero(intervals >= SHORTEST_DROPOUT_US).tolist():
                self._remember(t_us[start:at])
                start = at
                after = t_us[at : at + np.searchsorted(t_us[at:], t_us[at] + _AFTER_US) + 1]
                if intervals[at] <= LONGEST_SILENCE_US:
                    if self._is_usual(intervals[at], after):
                        continue
                    if after[-1] < after[0] + _AFTER_US:
                        settled = at
                        break
                found.append(at)
                self._recent.clear()
        self._remember(t_us[start:settled])
        return found, settled

    def _is_usual(self, silence_us: int, after: NDArray[np.int64]) -> bool:
        if np.diff(after).max(initial=0) * _CONTRAST >= silence_us:
            return True
        before = np.concatenate(self._recent)
        first = min(np.searchsorted(before, before[-1] - _BEFORE_US), len(before) - _BEFORE_EVENTS)
        intervals = np.diff(before[max(first - 1, 0) :])
        return intervals.sum() < _AFTER_US or intervals.max() * _CONTRAST >= silence_us

    def _remember(self, t_us: NDArray[np.int64]) -> None:
        recent = self._recent
        if len(t_us):
            first = min(t_us.searchsorted(t_us[-1] - _BEFORE_US), len(t_us) - _BEFORE_EVENTS)
            recent.append(t_us[max(first - 1, 0) :].copy())
            while len(recent) > _BEFORE_EVENTS + 1 and recent[1][0] < t_us[-1] - _BEFORE_US:
                recent.popleft()
