"""A recording's event frames on disk, with their blink verdicts and gaze labels."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.gaze_targets import gaze_labels, target_log
from evpupil.datasets.recording import Recording
from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.gaze.frames import frame_shape, stream_frames
from evpupil.gaze.settings import BlinkBox, FrameSettings, TargetSettings

FORMAT_VERSION = 1


def write_gaze_frames(
    extracted: Path, folder: Path, frames: FrameSettings, box: BlinkBox, targets: TargetSettings
) -> None:
    """Write what `GazeFrames` reads. Without gaze targets, only the blink verdicts are kept."""
    recording = Recording(extracted)
    log = target_log(recording.frames())
    count = recording.checks["events"] // frames.events * frames.bins
    t_us, box_events, blink = (
        np.empty(count, np.int64),
        np.empty(count, np.int32),
        np.empty(count, bool),
    )
    stored = count if log["x_px"].notna().any() else 0
    shape = (stored, *frame_shape(recording.width, recording.height, frames))

    with atomic_path(folder / "images.npy") as path, path.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        first = 0
        for block in stream_frames(recording.stream(), frames, box):
            rows = slice(first, first := first + len(block.t_us))
            t_us[rows], box_events[rows], blink[rows] = block.t_us, block.box_events, block.blink
            if stored:
                file.write(block.images.astype("<f2").data)

    index = gaze_labels(log, t_us, targets).assign(t_us=t_us, box_events=box_events, blink=blink)
    index.attrs = {"format_version": FORMAT_VERSION, "user": recording.participant}
    index.attrs |= {"dataset": recording.dataset, "simulated": recording.simulated}
    index.attrs["threshold"] = box.threshold * frames.events
    with atomic_path(folder / "index.parquet") as path:
        index.to_parquet(path, index=False)


class GazeFrames:
    """A folder that `write_gaze_frames` wrote.

    Attributes:
        index: A row per frame: `t_us`, `box_events`, `blink`, and the columns of `gaze_labels`.
        images: float16 (n, rows, columns), read from disk as needed; none without gaze targets.
        threshold: The count above which `box_events` is a blink.
    """

    def __init__(self, folder: Path) -> None:
        self.index = pd.read_parquet(folder / "index.parquet")
        if self.index.attrs.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{folder} is not in format {FORMAT_VERSION}; make its frames again")
        self.participant = str(self.index.attrs["user"])
        self.threshold: float = self.index.attrs["threshold"]
        self.images: NDArray[np.float16] = np.load(folder / "images.npy", mmap_mode="r")

    def stretches(self, part: str) -> list[NDArray[np.intp]]:
        """The rows of each unbroken run of frames that lies in this part and holds a label."""
        rows = np.flatnonzero(self.index["part"] == part)
        labelled = self.index["x_px"].notna().to_numpy()
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        return [run for run in runs if labelled[run].any()]
