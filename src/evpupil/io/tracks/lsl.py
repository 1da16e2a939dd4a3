"""A track as a Lab Streaming Layer outlet. Needs the `lsl` extra."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.tracks.eyes import EYES, is_binocular
from evpupil.io.tracks.rows import RowCheck
from evpupil.tracks import STATES

_UNITS = {"us": "microseconds", "px": "pixels", "deg": "degrees", "mm": "mm"}
_XDF_CHANNELS = {
    "x_px": {"type": "PupilX", "coordinate_system": "image-space"},
    "y_px": {"type": "PupilY", "coordinate_system": "image-space"},
    "major_px": {"type": "Diameter", "coordinate_system": "image-space"},
    "pupil_mm": {"type": "Diameter"},
    "confidence": {"type": "Confidence", "unit": "normalized"},
    "gaze_x_px": {"type": "ScreenX", "coordinate_system": "image-space"},
    "gaze_y_px": {"type": "ScreenY", "coordinate_system": "image-space"},
}
"""The columns that XDF's conventions for a `Gaze` stream have a type for."""


class Outlet:
    """Publishes every column of a track as a float64 channel, a state as its index in `STATES`.

    An outlet can be read by anyone on the local network: LSL has no access control.

    Args:
        info: What made the track; `rate_hz`, if present, is the stream's nominal rate.
    """

    def __init__(self, name: str, dtype: np.dtype, info: Mapping[str, Any]) -> None:
        try:
            import pylsl
        except ImportError, RuntimeError:
            raise InputError("--lsl needs pylsl: pip install 'evpupil[lsl]'") from None
        self._check = RowCheck(dtype)
        columns = self._check.names
        rate_hz = info.get("rate_hz") or pylsl.IRREGULAR_RATE
        stream = pylsl.StreamInfo(
            name, "Gaze", len(columns), rate_hz, "double64", f"evpupil-{name}"
        )
        channels = stream.desc().append_child("channels")
        for column in columns:
            channel = channels.append_child("channel")
            eye = "both" if is_binocular(columns) else info.get("eye")
            for key, value in _channel(column, eye).items():
                channel.append_child_value(key, value)
        acquisition = stream.desc().append_child("acquisition")
        for key in ("method", "model_digest", "evpupil_version"):
            acquisition.append_child_value(key, str(info.get(key, "")))
        acquisition.append_child_value("states", " ".join(STATES))
        self._outlet, self._now = pylsl.StreamOutlet(stream), pylsl.local_clock
        self._clock = Clock()

    def write(self, rows: NDArray[np.void], age_s: float = 0.0) -> None:
        """Send rows, stamped with their own times moved onto LSL's clock.

        Args:
            age_s: How long ago their last event arrived, so that tracking counts as no delay.
        """
        self._check(rows)
        if not len(rows):
            return
        columns = {name: rows[name] for name in self._check.names}
        for name in self._check.states:
            columns[name] = np.argmax(rows[name][:, None] == np.array(STATES), axis=1)
        stamps = self._clock.stamps(rows["t_us"] / 1e6, self._now() - age_s)
        self._outlet.push_chunk(np.column_stack(list(columns.values())), stamps.tolist())


class Clock:
    """Moves a camera's times onto another clock, in stamps that never run backwards.

    The clocks' offset is the least delay seen so far, so a late packet doesn't disturb it. When
    it falls, the stamps advance slowly until they agree with it again.
    """

    MAX_DRIFT = 2e-4
    """How much faster the other clock may run. Quartz clocks are within half of this."""
    LEAST_SPEED = 0.1

    def __init__(self) -> None:
        self._offset_s, self._last_s, self._last_stamp_s = math.inf, 0.0, -math.inf

    def stamps(self, times_s: NDArray, arrived_s: float) -> NDArray:
        """The stamps of rising times, the last of which arrived at `arrived_s` on that clock."""
        elapsed_s = times_s - self._last_s
        allowance_s = self.MAX_DRIFT * elapsed_s[-1]
        self._offset_s = min(self._offset_s + allowance_s, arrived_s - times_s[-1])
        earliest_s = self._last_stamp_s + self.LEAST_SPEED * elapsed_s
        stamps = np.maximum(times_s + self._offset_s, earliest_s)
        self._last_s, self._last_stamp_s = times_s[-1], stamps[-1]
        return stamps


def _channel(column: str, eye: str | None) -> dict[str, str]:
    """XDF's description of a column, which is of `eye` unless its name says otherwise."""
    prefix, _, rest = column.partition("_")
    eye, name = (prefix, rest) if prefix in EYES else (eye, column)
    fields = {"label": column, "unit": _UNITS.get(name.rpartition("_")[2], "none")}
    return fields | ({"eye": eye} if eye else {}) | _XDF_CHANNELS.get(name, {})
