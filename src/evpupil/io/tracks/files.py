"""Tracks as csv or Parquet, with a record of what made them.

Parquet holds the record inside. A csv stays a plain table that any program opens, and has the
record beside it, in NAME.csv.json.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evpupil.errors import InputError

FORMAT_VERSION = 1
SUFFIXES = (".csv", ".parquet")
TEXT_DECIMALS = 4
RECORD_KEY = b"evpupil.track"


def check_track_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a name that does not say which format to use."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a track's name must end in {' or '.join(SUFFIXES)}")
    return Path(path)


def side_file(path: Path) -> Path:
    """Where a csv track's record lies."""
    return path.with_name(path.name + ".json")


def is_csv(path: Path) -> bool:
    """Whether a track is text, rather than Parquet."""
    return path.suffix.lower() == ".csv"


def is_live_track(record: Mapping[str, Any]) -> bool:
    """Whether a record is that of a live session. The first release said so only in `source`."""
    return bool(record.get("live")) or str(record.get("source")).startswith("live from ")
