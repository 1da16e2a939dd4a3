"""An extracted recording: the one form in which every stage sees every dataset."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.dataset import TRUTH_FILE
from evpupil.datasets.frames import read_image
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io.events.parquet import EventFile

FORMAT_VERSION = 2
"""Format 1, which is read too, has numbered participants, and no frames or reference of its own."""
SUMMARY_FILE = "recording.json"

LABEL_TYPES = {
    "frame": "int64",
    "t_us": "int64",
    **dict.fromkeys(Ellipse._fields, "float64"),
    "closed": "bool",
    "dense": "bool",
}
_FRAME_TYPES = {"frame": "int64", "t_us": "int64", "file": "str"}


class Pairs(NamedTuple):
    """Frames with their pupil masks, each (n, height, width), and their numbers or -1, (n,)."""

    images: NDArray[np.uint8]
    masks: NDArray[np.bool_]
    frames: NDArray[np.int64]


class Recording:
    """A folder that `extract` wrote. A part that is missing or was unreadable reads as empty.

    Attributes:
        checks: Counts of what was found and repaired.
        skipped: Why each part that the recording lacks is missing.
        errors: Why each part that was there could not be read.
        notes: What else a user should know.
        root: The raw dataset's folder.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        try:
            summary = json.loads((self.folder / SUMMARY_FILE).read_text("utf-8"))
        except (OSError, ValueError) as error:
            raise InputError(f"{folder} is not an extracted recording: {error}") from error
        if summary.get("format_version") not in (1, FORMAT_VERSION):
            raise InputError(f"{folder} is not in format 1 or {FORMAT_VERSION}. Extract it again.")
        self.dataset: str = summary["dataset"]
        self.name: str = summary["name"]
        self.participant = str(summary["user"])
        self.eye: str = summary["eye"]
        self.session: str = summary["session"]
        self.simulated: bool = summary["simulated"]
        self.width: int = summary["width"]
        self.height: int = summary["height"]
        self.checks: dict[str, int] = summary["checks"]
        self.skipped: dict[str, str] = summary["skipped"]
        self.errors: dict[str, str] = summary["errors"]
        self.notes: list[str] = summary["notes"]
        # Not resolved: the folder may be a link into a cache, away from the simulated data.
        self.root = Path(os.path.normpath(self.folder / summary["root"]))
        raw = summary["frames_folder"]
        self._frames_folder = self.folder / "frames" if raw is None else self.root / raw
        self._marks_blinks: bool | None = summary.get("marks_blinks")

    def __repr__(self) -> str:
        return f"Recording({self.dataset}/{self.name})"

    @property
    def has_events(self) -> bool:
        return self.checks["events"] > 0

    @property
    def marks_blinks(self) -> bool:
        """Whether its labels say when the eye is closed. Those drawn on frames do not."""
        if self._marks_blinks is None:
            return bool((self.labels(0)["frame"] < 0).any())
        return self._marks_blinks

    def events(self) -> Events:
        """All events, whose times never decrease."""
        return Events.concatenate([self._no_events(), *self.stream()])

    def stream(self) -> Iterator[Events]:
        """The events in blocks, so that memory does not grow with the recording."""
        if self.has_events:
            yield from EventFile(self.folder / "events.parquet")

    def windows(self, t_us: Iterable[int], count: int) -> Iterator[Events]:
        """For each time, the last `count` events at or before it. Rising times are fastest."""
        file = EventFile(self.folder / "events.parquet") if self.has_events else self._no_events()
        return (file.window(int(t), count) for t in t_us)

    def frames(self, exposure_offset_us: int = 0) -> pd.DataFrame:
        """`frame` (its number), `t_us` (repaired, plus the offset) and `file`, in order.

        A dataset with gaze targets adds `target_x_px`, `target_y_px` and `stimulus`.
        """
        frames = self._table("frames.parquet", _FRAME_TYPES)
        return frames.assign(t_us=frames["t_us"] + exposure_offset_us)

    def image(self, file: str) -> NDArray[np.uint8]:
        """One frame's grey levels as (height, width)."""
        image = read_image(path := self._frames_folder / file)
        if image.shape != (self.height, self.width):
            raise InputError(
                f"{path} is {image.shape[1]}x{image.shape[0]}, not {self.width}x{self.height}"
            )
        return image

    def labels(self, exposure_offset_us: int) -> pd.DataFrame:
        """The dataset's own labels by time, with the columns of `LABEL_TYPES`.

        The offset is added to labels drawn on a frame; the others have `frame` -1. `dense` marks
        those found only in a second file of consecutive frames. Centres alone have NaN axes.
        """
        labels = self._table("labels.parquet", LABEL_TYPES)
        return labels.assign(t_us=labels["t_us"] + exposure_offset_us * (labels["frame"] >= 0))

    def reference(self, exposure_offset_us: int) -> pd.DataFrame | None:
        """Model-labelled frames, if it has any: `t_us`, `x_px`, `y_px` and `closed`."""
        if not (path := self.folder / "reference.parquet").exists():
            return None
        table = pd.read_parquet(path)
        return table.assign(t_us=table["t_us"] + exposure_offset_us)

    def pairs(self) -> Pairs:
        """The frames that come with a mask."""
        if not self.checks["pairs"]:
            shape = (0, self.height, self.width)
            return Pairs(np.zeros(shape, np.uint8), np.zeros(shape, bool), np.zeros(0, np.int64))
        with np.load(self.folder / "pairs.npz", allow_pickle=False) as file:
            masks = np.unpackbits(file["masks"], axis=-1, count=self.width).view(bool)
            return Pairs(file["images"], masks, file["frames"])

    def truth(self) -> pd.DataFrame | None:
        """The simulator's exact answer every millisecond, or None for a real recording."""
        path = self.folder / TRUTH_FILE
        return pd.read_parquet(path) if path.exists() else None

    def _no_events(self) -> Events:
        return Events([], [], [], [], self.width, self.height)

    def _table(self, name: str, types: dict[str, str]) -> pd.DataFrame:
        if (path := self.folder / name).exists():
            return pd.read_parquet(path)
        return pd.DataFrame({column: pd.Series(dtype=kind) for column, kind in types.items()})


def write_truth(folder: Path, truth: pd.DataFrame) -> None:
    """Put the simulator's truth in a raw recording's folder, which marks it as simulated."""
    with atomic_path(folder / TRUTH_FILE) as path:
        truth.to_parquet(path, index=False)
