"""Telling wild time stamps from gaps, wraps and restarts.

A step in time is judged by the stamps that follow it. If they go on from where it led, it was
real; if they go on from where it began, the stamp was wild.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError

JITTER_US = 1_000
"""A sensor's readout disorders events by up to this much, so smaller steps are never judged."""

FAR_US = 100_000
MAX_WRAP_GAP_US = 5_000_000
"""A fall is a wrap only if it implies no longer a silence than this."""

_NEAR_WITNESSES, _FAR_WITNESSES = 64, 1024
"""The stamps that judge a step. Few for a short one, as a live stream has to wait for them."""

_PATIENCE_US, _LONGEST_CREDIT_US = 200_000, 25_000
"""Fewer suffice once they have risen for so long, each step counting for at most the second."""

_END_CONTRAST = 100
"""Stamps at either end are wild only if this many usual intervals from the rest."""

Times = NDArray[np.int64]


class Clock:
    """Corrects a stream's times, with the same result however that is cut into blocks.

    Args:
        period_us: When the camera's counter wraps.

    Attributes:
        wraps, outliers: How many of each have been corrected.
    """

    def __init__(self, period_us: int) -> None:
        self._period_us = period_us
        self._waiting = np.empty(0, np.int64)
        self._first = self._previous = self._latest = 0
        self.settled = self.wraps = self.outliers = 0

    def settle(self, t_us: Times, final: bool = False) -> Times:
        """The corrected times, up to any step whose judgement must wait for later ones.

        They may still fall by up to `FAR_US`. The rest come with a later call, or the `final` one.

        Raises:
            InputError: The clock was restarted.
        """
        t = t_us + self.wraps * self._period_us if self.wraps else t_us
        if self.settled and not len(self._waiting) and self._is_plain(t):
            self.settled += len(t)
            self._previous = int(t[-1])
            self._latest = max(self._latest, self._previous)
            return t
        t = np.concatenate([self._waiting, t])
        if not self.settled:
            witnesses = _enough(t, _NEAR_WITNESSES)
            if len(t) < (1 if final else witnesses):
                self._waiting = t
                return t[:0]
            self._start(t[:witnesses])
        done, end = 0, len(t)
        for at, witnesses in self._steps(t):
            if at + witnesses > len(t) and not final:
                end = at
                break
            self._latest = int(t[done:at].max(initial=self._latest))
            done = at
            self._judge(t[at:], witnesses, self.settled + at)
        if end:
            self._latest = int(t[done:end].max(initial=self._latest))
            self._previous = int(t[end - 1])
        self._waiting = t[end:].copy()
        self.settled += end
        return t[:end]

    def _is_plain(self, t: Times) -> bool:
        """Whether times only rise, and in small steps, as nearly all do."""
        if not len(t) or not 0 <= t[0] - self._previous <= JITTER_US:
            return False
        return bool(np.diff(t).view(np.uint64).max(initial=0) <= JITTER_US)  # A fall is huge.

    def _start(self, t: Times) -> None:
        """Find when the stream starts, and correct in place any stamps before that."""
        middle = np.sort(t)[len(t) // 2]
        usual = np.sort(np.abs(np.diff(t)))[(len(t) - 2) // 2] if len(t) > 1 else 0
        reach = max(FAR_US, _END_CONTRAST * int(usual))
        near = (np.abs(t - middle) <= reach) | (np.abs(t - self._period_us - middle) <= reach)
        first = 0 if _is_minority(near) else int(np.argmax(near))
        self._first = self._previous = self._latest = int(t[np.abs(t - t[first]) <= FAR_US].min())
        for at in range(first):
            self._correct(t[at:])
        self._first = self._previous = self._latest = int(t[:first].min(initial=self._latest))

    def _steps(self, t: Times) -> Iterator[tuple[int, int]]:
        """Each step that may be a fault, and its number of witnesses. `t` changes meanwhile."""
        steps = np.ediff1d(t, to_begin=t[:1] - self._previous)
        large = np.flatnonzero((steps > JITTER_US) | (steps < -JITTER_US))
        if not len(large):
            return
        falls = np.append(np.flatnonzero(steps < 0), len(t))
        room = falls[np.searchsorted(falls, large)] - large
        judged = -1
        for at in large[room < _witnesses(steps[large])].tolist():
            # Correcting one of several wild stamps in a row moves the step to the next.
            while judged < at < len(t):
                stamp, step = t[at], t[at] - (t[at - 1] if at else self._previous)
                if abs(step) > JITTER_US:
                    yield at, _enough(t[at:], int(_witnesses(step)))
                judged, at = at, at + int(t[at] != stamp)

    def _judge(self, t: Times, witnesses: int, before: int) -> None:
        """Deal, in place, with the step to `t[0]`, which has `before` stamps before it."""
        seen, latest = t[:witnesses], self._latest
        back = seen < latest - FAR_US
        unwrapped = seen + self._period_us * (back & self._is_wrap(seen - latest))
        step = int(unwrapped[0]) - latest
        at_end = len(seen) <= min(_NEAR_WITNESSES // 2, before - 1, witnesses - 1)
        if at_end and step > max(FAR_US, _END_CONTRAST * (latest - self._first) // before):
            wild = True
        elif self._is_steady(np.diff(seen, prepend=latest)):
            wild = False
        elif step < -FAR_US:
            wild = at_end or _is_minority(unwrapped < latest - FAR_US)
            if not wild:
                raise InputError(
                    f"time goes back from {latest} to {t[0]} us and stays there: the camera's "
                    "clock was restarted, or the events are unsorted; split or sort the recording"
                )
        else:
            # Would believing it make as many stamps late as there are before the first of those?
            late = np.flatnonzero(
                (latest - JITTER_US <= unwrapped) & (unwrapped < unwrapped[0] - JITTER_US)
            )
            wild = step > JITTER_US and len(late) > 0 and len(late) >= late[0]
            wild |= bool(back[0]) and _is_minority(back)
        if wild:
            self._correct(seen)
        elif back[0]:
            t += self._period_us
            self.wraps += 1

    def _is_wrap(self, steps: Times) -> NDArray[np.bool_]:
        return (steps >= -self._period_us - FAR_US) & (steps <= MAX_WRAP_GAP_US - self._period_us)

    def _is_steady(self, steps: Times) -> bool:
        """Whether time only advances or wraps, as a short counter may do more than once."""
        advances = (steps >= -JITTER_US) & (steps <= MAX_WRAP_GAP_US)
        return bool((advances | self._is_wrap(steps)).all())

    def _correct(self, t: Times) -> None:
        """Give `t[0]` its true time if only its counter's top bit is wrong, or else the latest."""
        latest, half = self._latest, self._period_us // 2
        restored = int(t[0]) - round((int(t[0]) - latest) / half) * half
        limit = t[1:][t[1:] >= latest].min(initial=latest + 10 * FAR_US) + JITTER_US
        t[0] = restored if restored != t[0] and latest - FAR_US <= restored <= limit else latest
        self.outliers += 1


def _is_minority(votes: NDArray[np.bool_]) -> bool:
    return 2 * int(np.count_nonzero(votes)) <= len(votes)


def _enough(t: Times, most: int) -> int:
    """How many of these stamps to wait for, so that a quiet live stream is not held up for long."""
    steps = np.diff(t[:most])
    risen = np.cumsum(steps.clip(0, _LONGEST_CREDIT_US))
    risen -= np.maximum.accumulate(risen * (steps < -JITTER_US))
    return int(np.append(np.flatnonzero(risen >= _PATIENCE_US) + 2, most)[0])


def _witnesses(steps: Times) -> Times:
    return np.where(np.abs(steps) > FAR_US, _FAR_WITNESSES, _NEAR_WITNESSES)
