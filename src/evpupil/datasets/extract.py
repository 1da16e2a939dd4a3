"""The extract stage: from a raw recording to the folder that `Recording` reads."""

import dataclasses
import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets import angelopoulos, ev_eye, three_et
from evpupil.datasets.discovery import TRUTH_FILE, Source
from evpupil.datasets.frames import read_image, repair_times
from evpupil.datasets.recording import (
    FORMAT_VERSION,
    LABEL_TYPES,
    SUMMARY_FILE,
    Recording,
    write_truth,
)
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io.events.parquet import EventFile, write_events
from evpupil.io.events.stream import stream_events

log = logging.getLogger(__name__)

_SENSORS = {"ev_eye": (346, 260), "angelopoulos": (346, 260), "three_et": (640, 480)}
_EXPECTED = {
    "ev_eye": {
        "events": "there is no events.txt",
        "frames": "there are no frames",
        "labels": "no label file holds an ellipse",
        "masks": "there is no .h5 file of masks",
    },
    "angelopoulos": {"events": "there is no events.aerdat", "frames": "there are no frames"},
    "three_et": {
        "events": "there is no .h5 file of events",
        "labels": "there is no label.txt (the test set's labels are not public)",
    },
}
_COUNTS = {"events": "events", "frames": "frames", "labels": "labels", "masks": "pairs"}
_FILES = (
    SUMMARY_FILE,
    TRUTH_FILE,
    "events.parquet",
    "frames.parquet",
    "labels.parquet",
    "pairs.npz",
)


def extract(source: Source, folder: Path) -> Recording:
    """Extract what the recording has. A part that is missing or unreadable costs only itself.

    The summary is written last, so a folder that was left half-done is refused on reading.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
    _Extraction(source, folder).run()
    return Recording(folder)


class _Extraction:
    def __init__(self, source: Source, folder: Path) -> None:
        self.source, self.folder = source, folder
        self.checks = dict.fromkeys(_COUNTS.values(), 0)
        self.errors: dict[str, str] = {}
        self.notes: list[str] = []
        self.frame_files: dict[int, Path] = {}
        self.masked_frames: list[int] = []

    def run(self) -> None:
        source = self.source
        steps: dict[str, tuple[Path | None, Callable[[Path], None]]] = {
            "events": (source.events, self.events),
            "frames": (source.frames, self.frames),
            "labels": (source.labels, partial(self.labels, dense=False)),
            "dense_labels": (source.dense_labels, partial(self.labels, dense=True)),
            "masks": (source.masks, self.masks),
            "truth": (source.truth, self.truth),
        }
        for part, (path, step) in steps.items():
            try:
                if path:
                    step(path)
            except InputError as error:
                log.warning("%s: its %s cannot be read: %s", source.name, part, error)
                self.errors[part] = str(error)
        with atomic_path(self.folder / SUMMARY_FILE) as path:
            path.write_text(json.dumps(self.summary(), indent=2), "utf-8")
        log.info("%s: %s", source.name, self.checks)

    def events(self, path: Path) -> None:
        with _reading(path):
            stream = stream_events(path, _SENSORS[self.source.dataset])

        def packets() -> Iterator[Events]:
            with _reading(path):
                yield from stream

        self.checks["events"] = write_events(self.folder / "events.parquet", packets())
        file = EventFile(self.folder / "events.parquet")
        self.checks |= {"first_t_us": int(file.first_t_us), "last_t_us": int(file.last_t_us)}
        self.checks |= {name: int(n) for name, n in dataclasses.asdict(stream.faults).items()}
        self.notes += stream.faults.describe()

    def frames(self, folder: Path) -> None:
        read = ev_eye.read_frames if self.source.dataset == "ev_eye" else angelopoulos.read_frames
        with _reading(folder):
            named = read(folder)
        frames = repair_times(named, self.checks.get("first_t_us"))
        self.checks["frames"] = len(frames)
        self.checks["repaired_frame_times"] = int(frames.pop("repaired").sum())
        if dropped := len(named) - len(frames):
            self.notes.append(f"{dropped} frames were left out, as their times are out of order")
        self.frame_files = dict(
            zip(frames["frame"], map(folder.joinpath, frames["file"]), strict=True)
        )
        self.write_table("frames.parquet", frames)

    def labels(self, path: Path, dense: bool) -> None:
        first_event_us = self.checks.get("first_t_us")
        with _reading(path):
            if self.source.dataset == "ev_eye":
                labels = ev_eye.read_labels(path, first_event_us).assign(closed=False)
            else:
                labels = three_et.read_labels(path).assign(frame=-1)
        labels = labels.assign(dense=dense).reindex(columns=list(LABEL_TYPES)).astype(LABEL_TYPES)
        if not dense:
            self.masked_frames = labels["frame"].tolist()
        elif self.checks["labels"]:
            sparse = pd.read_parquet(self.folder / "labels.parquet")
            labels = pd.concat([sparse, labels]).drop_duplicates("frame").sort_values("frame")
        self.checks |= {"labels": len(labels), "dense_labels": int(labels["dense"].sum())}
        if first_event_us is not None:
            self.checks["labels_before_first_event"] = int((labels["t_us"] <= first_event_us).sum())
        self.write_table("labels.parquet", labels)

    def masks(self, path: Path) -> None:
        images, masks = ev_eye.read_masks(path)
        frames = self.masked_frames
        if len(frames) != len(images):
            if frames:
                self.notes.append(
                    f"{len(images)} masks for {len(frames)} labels: matched by their pixels"
                )
            frames = self.match(images, frames)
        with atomic_path(self.folder / "pairs.npz") as pairs:
            np.savez(
                pairs, images=images, masks=np.packbits(masks, -1), frames=np.array(frames, int)
            )
        self.checks["pairs"] = len(images)

    def match(self, images: NDArray[np.uint8], candidates: Sequence[int]) -> list[int]:
        """The number of the frame that each image is a copy of, or -1."""
        frames = {}
        for frame in self.frame_files.keys() & set(candidates):
            try:
                frames[read_image(self.frame_files[frame]).tobytes()] = frame
            except InputError as error:
                self.notes.append(str(error))
        return [frames.get(image.tobytes(), -1) for image in images]

    def truth(self, path: Path) -> None:
        with _reading(path):
            truth = pd.read_parquet(path)
        write_truth(self.folder, truth)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with atomic_path(self.folder / name) as path:
            table.to_parquet(path, index=False)

    def summary(self) -> dict[str, Any]:
        source = self.source
        width, height = _SENSORS[source.dataset]
        # A relative root stays relative, so that simulated results can be moved or cached.
        root = (
            source.root if source.root.is_absolute() else os.path.relpath(source.root, self.folder)
        )
        return {
            "format_version": FORMAT_VERSION,
            **{key: getattr(source, key) for key in ("dataset", "name", "user", "eye", "session")},
            "simulated": source.truth is not None,
            "width": width,
            "height": height,
            "root": str(root),
            "frames_folder": str(source.frames.relative_to(source.root)) if source.frames else "",
            "checks": self.checks,
            "skipped": {
                part: reason
                for part, reason in _EXPECTED[source.dataset].items()
                if not self.checks[_COUNTS[part]] and part not in self.errors
            },
            "errors": self.errors,
            "notes": self.notes,
        }


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Blame a failure on the raw file. Failures to write, as on a full disk, must not pass here."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
