"""What a writer or an outlet asks of the rows that it is given."""

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.tracks.eyes import BINOCULAR_ROW, is_binocular
from evpupil.tracks import ROW, STATES


class RowCheck:
    """Passes rows of one type whose times never go back, from one call to the next."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype, self.names = dtype, dtype.names or ()
        needed = BINOCULAR_ROW if is_binocular(self.names) else ROW
        if missing := [name for name in needed.names or () if name not in self.names]:
            raise InputError(f"a track's rows need the column {', '.join(missing)}")
        self.states = [name for name in needed.names or () if needed[name].kind == "U"]
        numbers = [name for name in self.names if name not in self.states]
        if words := [name for name in numbers if dtype[name].kind not in "biuf"]:
            raise InputError(f"a track's added columns must hold numbers, unlike {words[0]}")
        self._last_us = -np.inf

    def __call__(self, rows: NDArray[np.void]) -> None:
        """Raise an `InputError` that says what is wrong with the rows, if anything is."""
        if not isinstance(rows, np.ndarray) or rows.ndim != 1:
            raise InputError(f"rows must be as Tracker.feed gives them, not {type(rows).__name__}")
        if rows.dtype.names != self.names:
            raise InputError(
                f"the rows have the columns {rows.dtype.names}, but the writer was made for "
                f"{self.names}; give it the rows' dtype"
            )
        if not len(rows):
            return
        t_us = rows["t_us"]
        if not (t_us[0] >= self._last_us and (t_us[1:] >= t_us[:-1]).all()):
            raise InputError("the rows' times go back; each recording needs a track of its own")
        for name in self.states:
            if unknown := set(rows[name].tolist()).difference(STATES):
                raise InputError(f"a state is one of {', '.join(STATES)}, not {unknown.pop()!r}")
        self._last_us = t_us[-1]
