"""Joining two eyes' rows, as they come, into one row per tick."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from evpupil.io.tracks.eyes import BINOCULAR_ROW, EYES
from evpupil.tracks import LOST, make_rows

_ROWS_AT_ONCE = 2**15
_NEVER, _FOREVER = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_LOST_ROW = make_rows(np.array([_NEVER]), np.array([[*[np.nan] * 5, 0]]), np.array([LOST]))


class Pairing:
    """Gives a row at each time at which either eye has one, once both have got that far.

    Where only one eye has a row, the other shows its last, or is `lost` if no later one is known.

    Attributes:
        late: How many rows came after their time had been given without them.
    """

    def __init__(self) -> None:
        self._rows = {eye: [_LOST_ROW] for eye in EYES}
        self._given_us, self.late = _NEVER, 0

    def add(self, eye: str, rows: NDArray[np.void]) -> None:
        """Take an eye's next rows."""
        if len(rows):
            self._rows[eye].append(rows)
            self.late += int(np.count_nonzero(rows["t_us"] <= self._given_us))

    def complete(self, absent: Collection[str] = ()) -> Iterator[NDArray[np.void]]:
        """The rows that are complete now, without waiting for the `absent` eyes."""
        awaited = [self._rows[eye][-1]["t_us"][-1] for eye in EYES if eye not in absent]
        until_us = min(awaited, default=_FOREVER)
        if until_us <= self._given_us:
            return
        rows = {eye: _joined(parts) for eye, parts in self._rows.items()}
        times = {eye: np.ascontiguousarray(part["t_us"]) for eye, part in rows.items()}
        ticks = np.union1d(*times.values())
        ticks = ticks[(ticks > self._given_us) & (ticks <= until_us)]
        self._given_us = ticks[-1] if len(ticks) else self._given_us
        for eye in EYES:
            shown = np.searchsorted(times[eye], self._given_us, side="right") - 1
            self._rows[eye] = [rows[eye][shown:]]
        for start in range(0, len(ticks), _ROWS_AT_ONCE):
            t_us = ticks[start : start + _ROWS_AT_ONCE]
            words = [t_us[:, None]]
            for eye in EYES:
                shown = _words(rows[eye])[np.searchsorted(times[eye], t_us, side="right") - 1, 1:]
                shown[t_us > times[eye][-1]] = _words(_LOST_ROW)[0, 1:]
                words.append(shown)
            yield np.concatenate(words, axis=1).view(BINOCULAR_ROW)[:, 0]


def _words(rows: NDArray[np.void]) -> NDArray[np.int64]:
    """Rows as 8-byte words, which NumPy copies many times faster than fields."""
    return np.ascontiguousarray(rows).view(np.int64).reshape(len(rows), -1)


def _joined(parts: list[NDArray[np.void]]) -> NDArray[np.void]:
    return np.concatenate([_words(part) for part in parts]).view(_LOST_ROW.dtype)[:, 0]
