"""Anyone's recordings: `FOLDER/PARTICIPANT/NAME.EXT`, with `NAME.labels.csv` or frames."""

import unicodedata
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.dataset import Dataset, Size, Source, Span
from evpupil.datasets.frames import unpack_frames
from evpupil.datasets.layouts import natural, nothing_found, walk
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import MAX_SIDE_PX
from evpupil.io import labels as label_tables
from evpupil.io.events.stream import READERS, EventStream, stream_events
from evpupil.io.tracks.reading import is_track

_LAYOUT = "PARTICIPANT/NAME.aedat4, or in another format with PARTICIPANT/NAME.labels.csv"
_LABELS = ".labels.csv"
_SENSORS = ((240, 180), (346, 260), (320, 320), (640, 480), (1280, 720))


def find(dataset: str, root: Path, participant: str | None) -> list[Source]:
    """Each recording is called `PARTICIPANT/NAME`. Numbers in names are sorted as numbers."""
    paths = list(walk(root))
    found: dict[tuple[str, str], dict[str, Path]] = defaultdict(dict)
    for path in map(Path, paths):
        *folders, name = unicodedata.normalize("NFC", str(path.relative_to(root))).split("/")
        labels = name.lower().endswith(_LABELS)
        if len(folders) != 1:
            if labels or path.suffix.lower() == ".aedat4":
                raise InputError(f"{path} must lie directly in a participant's folder: {_LAYOUT}")
        elif participant in (None, folders[0]) and (labels or _is_recording(path)):
            parts = found[folders[0], name[: -len(_LABELS if labels else path.suffix)].casefold()]
            if (first := parts.setdefault("labels" if labels else "events", path)) != path:
                raise InputError(f"{first} and {path} have one name. Rename or remove one.")
    if not found:
        raise nothing_found(root, paths, _LAYOUT)
    sources = []
    for (who, key), parts in sorted(found.items(), key=lambda item: [*map(natural, item[0])]):
        events = parts.get("events")
        if events and "labels" not in parts and events.suffix.lower() == ".aedat4":
            parts["frames"] = events
        # Snakemake would take braces for wildcards.
        name = f"{who}/{events.stem if events else key}".translate(
            {37: "%25", 123: "%7B", 125: "%7D"}
        )
        sources.append(Source(dataset, name, who, "", "", root, **parts))
    return sources


def sensor_of(path: Path) -> Size:
    """The size that a file states, or else the smallest common one that holds its events."""
    stream = _open(path)
    if stream.width < MAX_SIDE_PX:
        return stream.width, stream.height
    width, height = 1 + np.max([(packet.x.max(), packet.y.max()) for packet in stream], axis=0)
    fitting = (size for size in _SENSORS if width <= size[0] and height <= size[1])
    return next(fitting, (int(width), int(height)))


def read_labels(path: Path, events: Span | None, size: Size | None) -> pd.DataFrame:
    """The table as it is. A row without both axes and the angle is a centre alone."""
    table = label_tables.read_labels(path, events[1] - events[0] if events else None, size)
    fields = list(Ellipse._fields)
    whole = table[fields].notna().all(axis=1) & (table[fields[2:4]] > 0).all(axis=1)
    rows = [Ellipse.from_axes(*row) for row in table.loc[whole, fields].to_numpy()]
    table[fields[2:]] = pd.DataFrame(rows, table.index[whole], fields, float)[fields[2:]]
    return table if table["closed"].notna().any() else table.drop(columns="closed")


def _open(path: Path) -> EventStream:
    with suppress(InputError):
        return stream_events(path)
    return stream_events(path, (MAX_SIDE_PX, MAX_SIDE_PX))


def _is_recording(path: Path) -> bool:
    """Tracks are none. Nor is text that has no labels and cannot be opened, such as notes."""
    if path.suffix.lower() not in READERS or path.is_dir() or is_track(path):
        return False
    if path.suffix.lower() in (".txt", ".csv", ".tsv") and not path.with_suffix(_LABELS).exists():
        try:
            _open(path)
        except InputError:
            return False
    return True


DATASET = Dataset(
    name="own_data",
    title="Own data",
    licence="As its owners set",
    credit="Those who recorded it",
    find=find,
    sensor_of=sensor_of,
    time_unit=None,
    expected={
        "events": "no recording has the name of its labels",
        "labels": "there is no NAME.labels.csv, and no frames in an .aedat4",
    },
    unpack_frames=unpack_frames,
    read_labels=read_labels,
    trains=True,
    trains_on_labels=True,
    reference="own_labels",
    tests_blinks=True,
)
