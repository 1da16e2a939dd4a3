"""A track as a Lab Streaming Layer outlet. Needs the `lsl` extra."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.tracks import STATES

_UNITS = {"us": "microseconds", "px": "pixels", "deg": "degrees"}
_MAX_DRIFT = 2e-4
"""How much faster LSL's clock may run than the camera's. Quartz clocks are within half of this."""


class Outlet:
    """Publishes every column of a track as a float64 channel, `state` as its index in `STATES`.

    An outlet can be read by anyone on the local network: LSL has no access control.

    Args:
        info: What made the track; `rate_hz`, if present, is the stream's nominal rate.
    """

    def __init__(self, name: str, dtype: np.dtype, info: Mapping[str, Any]) -> None:
        try:
            import pylsl
        except ImportError, RuntimeError:
            raise InputError("--lsl needs pylsl: pip install 'evpupil[lsl]'") from None
        self._columns = dtype.names or ()
        rate_hz = info.get("rate_hz") or pylsl.IRREGULAR_RATE
        stream = pylsl.StreamInfo(
            name, "Gaze", len(self._columns), rate_hz, "double64", f"evpupil-{name}"
        )
        stream.set_channel_labels(list(self._columns))
        stream.set_channel_units([_UNITS.get(c.rpartition("_")[2], "none") for c in self._columns])
        acquisition = stream.desc().append_child("acquisition")
        for key in ("method", "model_digest", "evpupil_version"):
            acquisition.append_child_value(key, str(info[key]))
        acquisition.append_child_value("states", " ".join(STATES))
        self._outlet, self._now = pylsl.StreamOutlet(stream), pylsl.local_clock
        self._offset_s, self._last_s = math.inf, 0.0

    def write(self, rows: NDArray[np.void]) -> None:
        """Send rows, stamped with their own times moved onto LSL's clock.

        The clocks' offset is the least delay seen so far, so a late packet doesn't disturb it.
        """
        if not len(rows):
            return
        times_s = rows["t_us"] / 1e6
        allowance = _MAX_DRIFT * (times_s[-1] - self._last_s)
        self._offset_s = min(self._offset_s + allowance, self._now() - times_s[-1])
        self._last_s = times_s[-1]
        states = np.argmax(rows["state"][:, None] == np.array(STATES), axis=1)
        samples = np.column_stack([states if c == "state" else rows[c] for c in self._columns])
        self._outlet.push_chunk(samples, (times_s + self._offset_s).tolist())
