"""Frames: folders of images whose names carry their times, and those inside an .aedat4."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.events.aedat4 import Aedat4Frames

_PERIOD_US = 40_000
_SLIP_US = 2**31


def list_frames(folder: Path, name: re.Pattern[str], example: str) -> pd.DataFrame:
    """The PNG files of a folder, as `parse_names` gives them."""
    files = [entry.name for entry in os.scandir(folder) if entry.name[0] != "."]
    images = [file for file in files if file.lower().endswith(".png")]
    table = parse_names(images, name)
    if images and table.empty:
        raise InputError(f"{folder}: expected names such as {example}, not {min(images)}")
    return table


def parse_names(files: Iterable[str], name: re.Pattern[str]) -> pd.DataFrame:
    """`file` and the named groups of those that match, one row per `frame`, in its order."""
    matches = [match for file in sorted(files) if (match := name.fullmatch(file))]
    columns = {group: [match[group] for match in matches] for group in name.groupindex}
    table = pd.DataFrame(columns | {"file": [match.string for match in matches]}, dtype=str)
    table = table.astype({"frame": np.int64, "t_us": np.int64})
    return table.drop_duplicates("frame").sort_values("frame", ignore_index=True)


def repair_times(frames: pd.DataFrame, first_event_us: int | None) -> pd.DataFrame:
    """Frames whose `t_us` rises strictly, with a column `repaired`.

    A 32-bit clock is unwrapped, and a time that is 2^31 us off is restored. The events show which
    are off; without events, the early ones are. Both frames around any other backward
    step are left out, since either may be the wrong one.
    """
    named = frames["t_us"].to_numpy()
    if not len(named):
        return frames.assign(repaired=np.zeros(0, bool))
    times = named + 2**32 * np.cumsum(np.diff(named, prepend=named[0]) < -1.5 * _SLIP_US)
    start = times - frames["frame"].to_numpy() * _PERIOD_US
    early_us = (start.max() if first_event_us is None else first_event_us) - start
    times += _SLIP_US * np.sign(early_us) * (np.abs(np.abs(early_us) - _SLIP_US) < _SLIP_US // 4)
    rises = np.diff(times) > 0
    kept = frames.assign(t_us=times, repaired=times != named)[
        np.append(rises, True) & np.append(True, rises)
    ]
    if (np.diff(kept["t_us"]) <= 0).any():
        step = frames["file"].iloc[int(np.argmin(rises)) + 1]
        raise InputError(f"the times in the frames' names start again at {step}")
    return kept.reset_index(drop=True)


def unpack_frames(path: Path, folder: Path) -> pd.DataFrame:
    """Write an .aedat4's frames as images, and give their `frame`, `t_us` and `file`."""
    import cv2

    frames = Aedat4Frames(path)
    order = np.argsort(frames.t_us, kind="stable")
    files = [f"frame-{number:06d}.png" for number in range(len(frames))]
    for index, file in zip(order, files, strict=True):
        folder.mkdir(exist_ok=True)
        (folder / file).write_bytes(cv2.imencode(".png", frames[index])[1].tobytes())
    return pd.DataFrame({"frame": np.arange(len(files)), "t_us": frames.t_us[order], "file": files})


def read_image(path: Path) -> NDArray[np.uint8]:
    """A frame's grey levels, as (height, width)."""
    import cv2  # Slow to import, and most stages never open a frame.

    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    image = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if len(data) else None
    if image is None:
        raise InputError(f"{path} is not a whole image")
    return np.asarray(image, np.uint8)
