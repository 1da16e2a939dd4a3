"""Reading a track and its record, also after a spreadsheet has saved it."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.parquet as pq

from evpupil.errors import InputError
from evpupil.io.columns import normalise
from evpupil.io.lines import is_remark, separator_of, split
from evpupil.io.naming import naming
from evpupil.io.tracks.files import (
    FORMAT_VERSION,
    RECORD_KEY,
    check_track_path,
    is_csv,
    side_file,
)
from evpupil.tracks import ROW, STATES

if TYPE_CHECKING:
    import pandas as pd


def read_track(path: str | os.PathLike[str]) -> pd.DataFrame:
    """A track, with the record of what made it in `attrs` (empty if its side file is gone)."""
    import pandas as pd

    path = check_track_path(path)
    info = read_track_info(path)
    with naming(path):
        track = _read_csv(path) if is_csv(path) else pd.read_parquet(path)
        _check(track)
    track = track.astype({name: ROW[name] for name in ROW.names or () if name != "state"})
    track.attrs.update(info.items())
    return track


def is_track(path: Path) -> bool:
    """Whether an existing file holds pupils, by its header or its record, and so not events."""
    try:
        with path.open("rb") as file:
            return file.read(16) == b"t_us,x_px,y_px,m" or bool(read_track_info(path))
    except InputError:
        return False


def read_track_info(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The record of what made a track, without its rows."""
    path = check_track_path(path)
    with naming(path):
        if not path.exists():
            raise InputError("does not exist")
        if is_csv(path):
            record = side_file(path).read_bytes() if side_file(path).exists() else "{}"
        else:
            record = (pq.read_metadata(path).metadata or {}).get(RECORD_KEY, "{}")
        try:
            info = json.loads(record)
        except ValueError:
            where = side_file(path) if is_csv(path) else "its metadata"
            raise InputError(f"the record of what made it, in {where}, is damaged") from None
        if info and info.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"is a track in format {info.get('format_version')}, and this evpupil reads "
                f"format {FORMAT_VERSION}"
            )
    return info


def _read_csv(path: Path) -> pd.DataFrame:
    """Our csv, also after a spreadsheet has saved it its own way."""
    import pandas as pd

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.readlines(2**16)
    start = next((i for i, line in enumerate(lines) if "x_px" in normalise(line)), None)
    if start is None:
        raise InputError("is not a track from evpupil: it has no column x_px")
    separator = separator_of(lines[start])
    commas = separator != "," and any("," in line for line in lines[start:] if not is_remark(line))
    track = pd.read_csv(
        path,
        sep=separator,
        skiprows=start + 1,
        names=[normalise(name) or i for i, name in enumerate(split(lines[start], separator))],
        index_col=False,
        decimal="," if commas else ".",
        comment="#",
        skipinitialspace=True,
        encoding_errors="replace",
    )
    named = [name for name in track.columns if isinstance(name, str)]
    track = track[named].dropna(how="all").reset_index(drop=True)
    if "state" in track:
        track["state"] = track["state"].astype(str).str.strip()
    return track


def _check(track: pd.DataFrame) -> None:
    if missing := [name for name in ROW.names or () if name not in track]:
        raise InputError(f"is not a track from evpupil: it has no column {', '.join(missing)}")
    if not track["state"].isin(STATES).all():
        row = int(np.argmin(track["state"].isin(STATES)))
        raise InputError(
            f"row {row + 1} has the state {track['state'].iloc[row]!r}, not one of "
            + ", ".join(STATES)
            + "; is it cut off?" * (row == len(track) - 1)
        )
    for name in ROW.names or ():
        if name != "state" and len(track) and track[name].dtype.kind not in "iuf":
            raise InputError(f"its column {name} holds something other than numbers")
    if not track["t_us"].is_monotonic_increasing:
        raise InputError("its rows are not in order of t_us")
    times = track["t_us"]
    if len(track) > 100 and times.dtype.kind == "f" and times.nunique() < len(track) / 2:
        raise InputError("its times have lost their last digits, as a spreadsheet's do")
