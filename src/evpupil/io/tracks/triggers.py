"""A camera's external triggers, as a track's record keeps them.

They are one string of csv, because pandas copies `attrs` deeply in nearly every operation.
"""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.events.source import TRIGGER

if TYPE_CHECKING:
    import pandas as pd

_HEADER = "t_us,channel,value\n"
_SAME_EDGE_US = 1000


def triggers_of(track: pd.DataFrame) -> pd.DataFrame:
    """A track's triggers: `t_us` on its clock, `channel`, and `value` (1 rose, 0 fell)."""
    import pandas as pd

    try:
        text = io.StringIO(track.attrs.get("triggers") or _HEADER)
        return pd.read_csv(text, usecols=TRIGGER.names, dtype=np.int64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the triggers in the track's record are damaged: {error}") from None


def trigger_names(triggers: pd.DataFrame) -> list[str]:
    """Names such as `trigger_0_rising`, for BIDS and MNE."""
    edges = zip(triggers["channel"], triggers["value"], strict=True)
    return [f"trigger_{channel}_{'rising' if value else 'falling'}" for channel, value in edges]


def as_text(cameras: Sequence[NDArray]) -> str:
    """The triggers of one or two cameras. An edge that was wired to both counts once."""
    triggers = cameras[0]
    for others in cameras[1:]:
        known, keys = np.append(np.sort(_keys(triggers)), np.iinfo(np.int64).max), _keys(others)
        new = known[np.searchsorted(known, keys - _SAME_EDGE_US)] > keys + _SAME_EDGE_US
        triggers = np.concatenate([triggers, others[new]])
    edges = triggers[np.argsort(triggers["t_us"], kind="stable")].tolist()
    return _HEADER + "".join(f"{t_us},{channel},{value}\n" for t_us, channel, value in edges)


def _keys(triggers: NDArray) -> NDArray:
    """Times, with each kind of edge moved far from the others."""
    kind = 2 * triggers["channel"].astype(np.int64) + triggers["value"]
    return triggers["t_us"] + (kind << 53)
