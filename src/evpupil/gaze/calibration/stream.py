"""Adding gaze to one recording, packet by packet or whole."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.bridge import BlinkBridge
from evpupil.gaze.calibration import columns
from evpupil.gaze.calibration.eye import EyeModel
from evpupil.gaze.calibration.shapes import SHAPE_COLUMNS, squashes
from evpupil.io.tracks.eyes import BINOCULAR_ROW, PREFIXES
from evpupil.tracks import ROW

if TYPE_CHECKING:
    import pandas as pd

_ROWS = {1: (ROW, columns.GAZE_ROW), 2: (BINOCULAR_ROW, columns.BINOCULAR_GAZE_ROW)}
_BATCH_ROWS = 2**16
_SAMPLE_US, _FEWEST_SAMPLES, _PROOF_SAMPLES = 100_000, 10, 100


class GazeStream:
    """Called with each packet's rows in turn, it gives them back with gaze.

    It compares the pupils with the calibrated eye until ten seconds or more of them mostly fit.

    Attributes:
        doubt: Why the pupils so far cannot be of that eye, or None.
    """

    def __init__(
        self, eyes: Sequence[EyeModel], constants: NDArray, bridge: BlinkBridge | None
    ) -> None:
        if not (bridge is None or isinstance(bridge, BlinkBridge)):
            raise InputError(f"the bridge must be an evpupil.BlinkBridge(), not {bridge!r}")
        self._eyes, self._bridged = eyes, bridge is not None
        self._prefixes = PREFIXES if len(eyes) == 2 else ("",)
        self._state = constants, columns.new_history(), bridge._memory if bridge else None
        self._counts = np.zeros((len(eyes), 2), int)  # Of pupils compared, and of contrary ones.
        self.doubt: str | None = None
        self._due_us: float = np.inf if eyes[0].lenient else -np.inf

    def __call__(self, rows: NDArray) -> NDArray:
        """The rows of `Tracker.feed`, with the calibration's columns.

        These are empty while there is a `doubt`. That is a warning, so a live recording goes on.
        """
        extended, doubted = self.extend(rows), self.doubt
        if len(rows) and rows["t_us"][-1] >= self._due_us:
            self.compare(rows)
        if self.doubt:
            extended[list(columns.ADDED[len(self._eyes)])] = np.nan
            if not doubted:
                warnings.warn(f"no gaze while this lasts: {self.doubt}", stacklevel=2)
        return extended

    def extend(self, rows: NDArray) -> NDArray:
        """The same, whatever the pupils."""
        given, made = _ROWS[len(self._eyes)]
        if rows.dtype != given or rows.ndim != 1:
            raise InputError(
                f"rows must be as Tracker.feed gives them, for {len(self._eyes)} eye(s), not "
                f"{rows.shape} of {rows.dtype}"
            )
        # Every field is a whole number of 8-byte words, and copying words is several times
        # faster than copying fields: this runs once a millisecond in a live stream.
        words = np.frombuffer(np.ascontiguousarray(rows))
        extended = np.empty(len(rows) * made.itemsize // 8)
        columns.fill(words, given.itemsize // 8, extended, *self._state)
        return np.frombuffer(extended, made)

    def table(self, track: pd.DataFrame, check: bool = True) -> pd.DataFrame:
        """A whole track with the calibration's columns. With `check`, a `doubt` refuses it."""
        import pandas as pd

        timed = self._bridged or len(self._eyes) == 2
        if timed and not ("t_us" in track and track["t_us"].is_monotonic_increasing):
            raise InputError("to bridge blinks or join eyes, each row needs a t_us; sort by it")
        names = [p + name for p in self._prefixes for name in ("x_px", "y_px", "major_px")]
        added = columns.ADDED[len(self._eyes)]
        values = np.empty((len(added), len(track)))
        for start in range(0, len(track), _BATCH_ROWS):
            batch = track.iloc[start : start + _BATCH_ROWS]
            if check and {"t_us", *(self._prefixes[0] + n for n in SHAPE_COLUMNS)} <= set(batch):
                self.compare(batch)
            t_us = batch["t_us"].to_numpy(np.int64) if timed else np.zeros(len(batch), np.int64)
            words = np.column_stack([t_us.view(float), batch.reindex(columns=names).astype(float)])
            extended = np.empty((len(batch), words.shape[1] + len(added)))
            columns.fill(words.ravel(), words.shape[1], extended.ravel(), *self._state)
            values[:, start : start + _BATCH_ROWS] = extended.T[words.shape[1] :]
        if self.doubt:
            raise InputError(self.doubt)
        gaze = pd.DataFrame(values.T, track.index, list(added), copy=False)
        whole = pd.concat([track.drop(columns=list(added), errors="ignore"), gaze], axis=1)
        whole.attrs = track.attrs
        return whole

    def compare(self, rows: NDArray | pd.DataFrame) -> None:
        """Bring `doubt` up to date with the next rows, of which ten a second are looked at."""
        t_us = np.asarray(rows["t_us"])
        due = np.flatnonzero(t_us >= self._due_us)
        ticks, firsts = np.unique(t_us[due] // _SAMPLE_US, return_index=True)
        if not len(ticks):
            return
        self.doubt, names = None, ("x_px", "y_px", *SHAPE_COLUMNS)
        for model, prefix, counts in zip(self._eyes, self._prefixes, self._counts, strict=True):
            sample = np.column_stack([np.asarray(rows[prefix + n])[due[firsts]] for n in names])
            sample = sample[np.isfinite(sample).all(axis=1)]
            for contrary in model.contradicts(sample[:, :2], squashes(*sample.T[2:])):
                if _is_proven(*counts):
                    break
                counts[:] += 1, contrary
            if _is_doubtful(*counts):
                self.doubt = (
                    f"the {prefix.replace('_', ' ')}pupil's places and shapes do not fit the "
                    "calibration, so it is of another eye or camera, or the camera has moved far; "
                    "calibrate again"
                )
        proven = all(_is_proven(*counts) for counts in self._counts)
        self._due_us = np.inf if proven else (ticks[-1] + 1) * _SAMPLE_US


def _is_doubtful(count: int, contrary: int) -> bool:
    """One fixation can mislead, so the share that it takes falls from nearly all to half."""
    return count > _FEWEST_SAMPLES and contrary > count * max(1 - count / _PROOF_SAMPLES / 2, 0.5)


def _is_proven(count: int, contrary: int) -> bool:
    return count >= _PROOF_SAMPLES and not _is_doubtful(count, contrary)
