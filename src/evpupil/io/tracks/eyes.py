"""The layout of a track of two eyes: `t_us`, then each eye's columns as `left_*` and `right_*`.

Other columns without a prefix, such as the combined gaze, belong to both eyes. The record keeps
what differs between the eyes under `eyes`, as `{"left": {...}, "right": {...}}`.
"""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from evpupil.errors import InputError
from evpupil.tracks import ROW

if TYPE_CHECKING:
    import pandas as pd

EYES = ("left", "right")
PREFIXES = tuple(f"{eye}_" for eye in EYES)
STATE_COLUMNS = ("state", *(f"{prefix}state" for prefix in PREFIXES))

BINOCULAR_ROW = np.dtype(
    [ROW.descr[0], *((prefix + name, ROW[name]) for prefix in PREFIXES for name in ROW.names[1:])]  # type: ignore[index]
)
"""One row of a track of two eyes."""


def is_binocular(columns: Iterable[Any]) -> bool:
    """Whether a DataFrame, or a list of column names, has both eyes."""
    return {f"{prefix}state" for prefix in PREFIXES} <= set(columns)


def eye_named_in(name: str | None) -> str | None:
    """The eye that a camera's name states, as `eye_left` and `DVXplorerRight` do."""
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name or "")}
    named = words.intersection(EYES)
    return named.pop() if len(named) == 1 else None


def eye_record(record: Mapping[Any, Any], eye: str) -> dict[str, Any]:
    """One eye's record, as a track of that eye alone has it, from the record of both."""
    shared = {key: value for key, value in record.items() if key != "eyes"}
    return shared | record.get("eyes", {}).get(eye, {}) | {"eye": eye}


def named_eye(track: pd.DataFrame, eye: str | None) -> str:
    """The eye that is meant: the one given, which the track must have, or else its only one."""
    if eye not in (None, *EYES):
        raise InputError(f"the eye is left or right, not {eye!r}")
    recorded = None if is_binocular(track) else track.attrs.get("eye")
    if eye and recorded not in (None, eye):
        raise InputError(f"the track is of the {recorded} eye, not the {eye}")
    if not (eye := eye or recorded):
        fact = "has two eyes" if is_binocular(track) else "does not say which eye it is of"
        raise InputError(f"the track {fact}; choose one with --eye left or --eye right")
    return eye


def one_eye(track: pd.DataFrame, eye: str | None = None) -> pd.DataFrame:
    """One eye of a track, with the columns and record of a track of that eye alone.

    A track that has only one eye is returned as it is, unless it is known to be of the other.
    """
    if eye is None and not is_binocular(track):
        return track
    eye = named_eye(track, eye)
    if not is_binocular(track):
        return track
    prefix = f"{eye}_"
    names = {name: name.removeprefix(prefix) for name in track.columns if name.startswith(prefix)}
    chosen = track[["t_us", *names]].rename(columns=names)
    chosen.attrs = dict(eye_record(track.attrs, eye).items())
    return chosen


def each_eye(track: pd.DataFrame) -> dict[str | None, pd.DataFrame]:
    """The track's one or two eyes, each as `one_eye` gives it. An unknown eye is None."""
    eyes = EYES if is_binocular(track) else [track.attrs.get("eye")]
    return {eye: one_eye(track, eye) for eye in eyes}
