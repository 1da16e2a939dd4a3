"""The extract stage: from a raw recording to the folder that `Recording` reads."""

import dataclasses
import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.checks import outside
from evpupil.datasets.dataset import Source, Span
from evpupil.datasets.frames import read_image, repair_times
from evpupil.datasets.recording import FORMAT_VERSION, LABEL_TYPES, SUMMARY_FILE, Recording
from evpupil.datasets.registry import DATASETS
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path, write_text
from evpupil.io.events.parquet import EventFile, write_events
from evpupil.io.events.stream import stream_events
from evpupil.io.labels import coverage_fault

log = logging.getLogger(__name__)

_COUNTS = {"events": "events", "frames": "frames", "labels": "labels", "masks": "pairs"}
_TABLES = ("events", "frames", "labels", "reference", "truth")


def extract(source: Source, folder: Path) -> Recording:
    """Extract what the recording has. A part that is missing or unreadable costs only itself.

    The summary is written last, so a folder that was left half-done is refused on reading.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name in (SUMMARY_FILE, "pairs.npz", *(f"{table}.parquet" for table in _TABLES)):
        (folder / name).unlink(missing_ok=True)
    for frame in folder.glob("frames/frame-*.png"):
        frame.unlink()
    _Extraction(source, folder).run()
    return Recording(folder)


class _Extraction:
    """Has a method for each part of a `Source`."""

    def __init__(self, source: Source, folder: Path) -> None:
        self.source, self.folder, self.dataset = source, folder, DATASETS[source.dataset]
        self.size = self.dataset.sensor
        self.span: Span | None = None
        self.marks_blinks = False
        self.checks = dict.fromkeys(_COUNTS.values(), 0)
        self.errors: dict[str, str] = {}
        self.notes: list[str] = []
        self.frame_files: dict[int, Path] = {}
        self.masked_frames: list[int] = []

    def run(self) -> None:
        source = self.source
        for part, path in source.parts.items():
            try:
                getattr(self, part)(path)
            except InputError as error:
                log.warning("%s: its %s cannot be read: %s", source.name, part, error)
                self.errors[part] = str(error)
        write_text(self.folder / SUMMARY_FILE, json.dumps(self.summary(), indent=2))
        log.info("%s: %s", source.name, self.checks)

    def events(self, path: Path) -> None:
        with _reading(path):
            self.size = self.size or self.dataset.sensor_of(path)
            stream = stream_events(path, self.size, time_unit=self.dataset.time_unit)

        def packets() -> Iterator[Events]:
            with _reading(path):
                yield from stream

        self.checks["events"] = write_events(self.folder / "events.parquet", packets())
        file = EventFile(self.folder / "events.parquet")
        self.span = int(file.first_t_us), int(file.last_t_us)
        self.checks |= {"first_t_us": self.span[0], "last_t_us": self.span[1]}
        self.checks |= {name: int(n) for name, n in dataclasses.asdict(stream.faults).items()}
        self.notes += stream.faults.describe()

    def frames(self, path: Path) -> None:
        if path.is_file():
            frames = self.dataset.unpack_frames(path, self.folder / "frames")
        else:
            with _reading(path):
                named = self.dataset.read_frames(path)
            frames = repair_times(named, self.checks.get("first_t_us"))
            self.checks["repaired_frame_times"] = int(frames.pop("repaired").sum())
            if lost := len(named) - len(frames):
                self.notes.append(f"{lost} frames were left out, as their times are out of order")
            self.frame_files = {n: path / file for n, file in frames[["frame", "file"]].to_numpy()}
        self.checks["frames"] = len(frames)
        if self.span:
            self.warn(outside("frames", frames["t_us"], self.span))
        self.write_table("frames", frames)

    def labels(self, path: Path, dense: bool = False) -> None:
        with _reading(path):
            labels = self.dataset.read_labels(path, self.span, self.size)
        self.marks_blinks = "closed" in labels
        labels = labels.assign(
            frame=labels.get("frame", -1), closed=labels.get("closed", 0) > 0, dense=dense
        )
        labels = labels.reindex(columns=list(LABEL_TYPES)).astype(LABEL_TYPES)
        if self.span:
            self.warn(outside("labels", labels["t_us"], self.span))
        if not dense:
            self.masked_frames = labels["frame"].tolist()
            if self.span and labels["t_us"].between(*self.span).sum() > 1:
                self.warn(coverage_fault(labels["t_us"], *self.span))
        elif self.checks["labels"]:
            sparse = pd.read_parquet(self.folder / "labels.parquet")
            labels = pd.concat([sparse, labels]).drop_duplicates("frame").sort_values("frame")
        self.checks |= {"labels": len(labels), "dense_labels": int(labels["dense"].sum())}
        if self.span:
            self.checks["labels_before_first_event"] = int((labels["t_us"] <= self.span[0]).sum())
        self.write_table("labels", labels)

    def dense_labels(self, path: Path) -> None:
        self.labels(path, dense=True)

    def masks(self, path: Path) -> None:
        images, masks = self.dataset.read_masks(path)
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

    def reference(self, path: Path) -> None:
        with _reading(path):
            reference = self.dataset.read_reference(path)
        self.write_table("reference", reference)

    def truth(self, path: Path) -> None:
        with _reading(path):
            truth = pd.read_parquet(path)
        self.write_table("truth", truth)

    def warn(self, fault: str | None) -> None:
        if fault:
            log.warning("%s %s: %s", self.source.dataset, self.source.name, fault)
            self.notes.append(fault)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with atomic_path(self.folder / f"{name}.parquet") as path:
            table.to_parquet(path, index=False)

    def summary(self) -> dict[str, Any]:
        source, (width, height) = self.source, self.size or (1, 1)
        frames = str(source.frames.relative_to(source.root)) if source.frames else ""
        had = {part for part, count in _COUNTS.items() if self.checks[count]} | set(self.errors)
        if "frames" in had and self.dataset.trains_on_labels:
            had.add("labels")  # The annotator will give them.
        # A relative root stays relative, so that simulated results can be moved or cached.
        root = (
            source.root if source.root.is_absolute() else os.path.relpath(source.root, self.folder)
        )
        return {
            "format_version": FORMAT_VERSION,
            **{key: getattr(source, key) for key in ("dataset", "name", "eye", "session")},
            "user": source.participant,
            "simulated": source.truth is not None,
            "width": width,
            "height": height,
            "marks_blinks": self.marks_blinks,
            "root": str(root),
            "frames_folder": None if source.frames and source.frames.is_file() else frames,
            "checks": self.checks,
            "skipped": {
                part: why for part, why in self.dataset.expected.items() if part not in had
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
