"""Adding gaze to one recording, packet by packet or whole."""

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
_SAMPLE_US, _FEWEST_SAMPLES, _MOST_SAMPLES = 100_000, 10, 100


class GazeStream:
    """Called with each packet's rows in turn, it gives them back with gaze.

    It refuses a recording whose first ten seconds of pupils cannot be of the calibrated eye.
    """

    def __init__(
        self, eyes: Sequence[EyeModel], constants: NDArray, bridge: BlinkBridge | None
    ) -> None:
        if not (bridge is None or isinstance(bridge, BlinkBridge)):
            raise InputError(f"the bridge must be an evpupil.BlinkBridge(), not {bridge!r}")
        self._eyes, self._bridged = eyes, bridge is not None
        self._prefixes = PREFIXES if len(eyes) == 2 else ("",)
        self._state = constants, columns.new_history(), bridge._memory if bridge else None
        self._contrary: list[list[bool]] = [[] for _ in eyes]
        self._due_us: float = np.inf if eyes[0].lenient else -np.inf

    def __call__(self, rows: NDArray) -> NDArray:
        """The rows of `Tracker.feed`, with the calibration's columns."""
        extended = self.extend(rows)
        if self._due_us < np.inf and len(rows) and rows["t_us"][-1] >= self._due_us:
            self._check(rows)
        return extended

    def extend(self, rows: NDArray) -> NDArray:
        """The same, without checking the pupils."""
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
        """A whole track with the calibration's columns. `check` is of its pupils."""
        import pandas as pd

        timed = self._bridged or len(self._eyes) == 2
        if timed and not ("t_us" in track and track["t_us"].is_monotonic_increasing):
            raise InputError("to bridge blinks or join eyes, each row needs a t_us; sort by it")
        names = [p + name for p in self._prefixes for name in ("x_px", "y_px", "major_px")]
        added = columns.ADDED[len(self._eyes)]
        values = np.empty((len(added), len(track)))
        for start in range(0, len(track), _BATCH_ROWS):
            batch = track.iloc[start : start + _BATCH_ROWS]
            if (
                check
                and self._due_us < np.inf
                and {"t_us", *(self._prefixes[0] + n for n in SHAPE_COLUMNS)} <= set(batch)
            ):
                self._check(batch)
            t_us = batch["t_us"].to_numpy(np.int64) if timed else np.zeros(len(batch), np.int64)
            words = np.column_stack([t_us.view(float), batch.reindex(columns=names).astype(float)])
            extended = np.empty((len(batch), words.shape[1] + len(added)))
            columns.fill(words.ravel(), words.shape[1], extended.ravel(), *self._state)
            values[:, start : start + _BATCH_ROWS] = extended.T[words.shape[1] :]
        gaze = pd.DataFrame(values.T, track.index, list(added), copy=False)
        whole = pd.concat([track.drop(columns=list(added), errors="ignore"), gaze], axis=1)
        whole.attrs = track.attrs
        return whole

    def _check(self, rows: NDArray | pd.DataFrame) -> None:
        t_us = np.asarray(rows["t_us"])
        ticks, firsts = np.unique(t_us // _SAMPLE_US, return_index=True)
        if not len(firsts := firsts[t_us[firsts] >= self._due_us]):
            return
        for model, prefix, contrary in zip(self._eyes, self._prefixes, self._contrary, strict=True):
            names = "x_px", "y_px", *SHAPE_COLUMNS
            sample = np.column_stack([np.asarray(rows[prefix + name])[firsts] for name in names])
            sample = sample[np.isfinite(sample).all(axis=1)][: _MOST_SAMPLES - len(contrary)]
            contrary += model.contradicts(sample[:, :2], squashes(*sample.T[2:])).tolist()
            # One fixation can mislead, so the share that it takes falls from all to half.
            count = np.arange(1, len(contrary) + 1)
            enough = np.cumsum(contrary) > count * (1 - count / _MOST_SAMPLES / 2)
            if enough[_FEWEST_SAMPLES:].any():
                raise InputError(
                    f"the {prefix.replace('_', ' ')}pupil's places and shapes do not fit the "
                    "calibration, so it is of another eye or camera, or the camera has moved far; "
                    "calibrate again"
                )
        done = min(map(len, self._contrary)) == _MOST_SAMPLES
        self._due_us = np.inf if done else (ticks[-1] + 1) * _SAMPLE_US
