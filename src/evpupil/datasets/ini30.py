"""Ini-30: 640x480 recordings with labelled pupils. Written from its description alone."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from evpupil.datasets.dataset import Challenge, Dataset, Size, Source, Span
from evpupil.datasets.layouts import nothing_found, walk
from evpupil.errors import InputError
from evpupil.io.tables import read_table

_PARTS = {"events.aedat4": "events", "annotations.csv": "labels"}
_COLUMNS = {"t_us": ("timestamp",), "x_px": ("center_x",), "y_px": ("center_y",)}


def find(dataset: str, root: Path, participant: str | None) -> list[Source]:
    """Each folder is one participant's only recording, and gives both their name."""
    paths = list(walk(root))
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in map(Path, paths):
        part = _PARTS.get(path.name.lower())
        if part and (first := found[path.parent.name].setdefault(part, path)) != path:
            raise InputError(f"one recording lies in two places, {first} and {path}.")
    if not any("labels" in parts for parts in found.values()):
        raise nothing_found(root, paths, "NAME/events.aedat4 and NAME/annotations.csv")
    return [Source(dataset, name, name, "", "", root, **found[name]) for name in sorted(found)]


def read_labels(path: Path, events: Span | None = None, size: Size | None = None) -> pd.DataFrame:
    """The centres, on the events' clock. The axes are left out, as their convention is unknown."""
    table = read_table(path, _COLUMNS).dropna().astype({"t_us": "int64"})
    return table.sort_values("t_us", ignore_index=True)


DATASET = Dataset(
    name="ini30",
    title="Ini-30",
    licence="Not known",
    credit="Bonazzi et al. 2024",
    url="https://github.com/pbonazzi/retina",
    find=find,
    sensor=(640, 480),
    expected={"events": "there is no events.aedat4", "labels": "there is no annotations.csv"},
    read_labels=read_labels,
    label_signature=rb"\bpossible\b.*\baxis_x\b",
    challenge=Challenge("64x64", shrink=8),
)
