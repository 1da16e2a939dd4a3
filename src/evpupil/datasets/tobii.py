"""A gaze reference from Tobii Pro Glasses 3, moved onto the event camera's clock."""

import gzip
import json
import re
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.layouts import walk
from evpupil.datasets.recording import Recording
from evpupil.errors import InputError
from evpupil.gaze.screen import Screen

SCENE = Screen(1920, 1080, width_mm=1920, height_mm=1080, distance_mm=905)
"""The scene camera's image, as a screen at its focal length: 905 px, as Zhao et al. take it."""

SESSIONS = ("1_0_1", "1_0_2", "2_0_1", "2_0_2")
"""The order of the values in the three files of clock readings."""

_UNLISTED = ("events", "meta", "processed_data", "data_davis_predict")
_FILES = {
    r"session_[\d_]+/gazedata|tobii(?:send|ttl)\.txt": "Data_tobii",
    r"(?:left|right)/creation_time\.txt": "Data_davis",
}


def tobii_files(root: Path) -> dict[str, Path]:
    """Each file under `root`, by its usual name, such as `Data_tobii/user1/tobiittl.txt`.

    A `gazedata.gz` stands in for a missing `gazedata`.
    """
    found: dict[str, Path] = {}
    for path in walk(root, _UNLISTED):
        text = path.removeprefix(str(root)).lower().removesuffix(".gz")
        for name, folder in _FILES.items():
            if match := re.fullmatch(rf".*/user(\d+)/(?:.*/)?({name})", text):
                found.setdefault(f"{folder}/user{int(match[1])}/{match[2]}", Path(path))
    return found


def read_gaze(recording: Recording, files: Mapping[str, Path]) -> pd.DataFrame:
    """`t_us`, `x_px` and `y_px` in the `SCENE`, for the samples in which Tobii had a gaze.

    Args:
        files: From `tobii_files`.

    Raises:
        InputError: Files are missing or unreadable. The message names them.
    """
    if recording.session not in SESSIONS:
        raise InputError(f"the Tobii clock files have no entry for session_{recording.session}")
    user = f"user{recording.participant}"
    names = [
        f"Data_tobii/{user}/session_{recording.session}/gazedata",
        f"Data_tobii/{user}/tobiisend.txt",
        f"Data_tobii/{user}/tobiittl.txt",
        f"Data_davis/{user}/{recording.eye}/creation_time.txt",
    ]
    if missing := [name for name in names if name not in files]:
        raise InputError(f"these files are missing: {', '.join(missing)}")
    send_s, ttl_s, creation_s = (_reading(files[name], recording.session) for name in names[1:])
    seconds, x, y = _samples(files[names[0]]).T

    # The computer sent a pulse, which both it and the Tobii timed, and then started the camera.
    began_us = min([recording.checks["first_t_us"], *recording.frames()["t_us"][:1]])
    t_us = began_us + np.rint(1e6 * (seconds - ttl_s - (creation_s - send_s))).astype(np.int64)
    gaze = pd.DataFrame({"t_us": t_us, "x_px": x * SCENE.width_px, "y_px": y * SCENE.height_px})
    return gaze[(x > 0) & (x <= 1) & (y > 0) & (y <= 1)].sort_values("t_us", ignore_index=True)


def _reading(path: Path, session: str) -> float:
    try:
        seconds = float(
            path.read_text("utf-8-sig").replace(",", " ").split()[SESSIONS.index(session)]
        )
        if not np.isfinite(seconds):
            raise ValueError(seconds)
    except (OSError, ValueError, IndexError) as error:
        raise InputError(
            f"{path.name} should list seconds for the sessions {', '.join(SESSIONS)}, "
            f"but has none for {session}"
        ) from error
    return seconds


def _samples(path: Path) -> np.ndarray:
    """(n, 3): seconds on Tobii's clock, and x and y as fractions of the scene."""
    samples, number = [], 0
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            for number, line in enumerate(file, 1):  # noqa: B007 (the error names it)
                entry = json.loads(line) if line.strip() else {}
                if entry.get("type") == "gaze" and (place := entry.get("data", {}).get("gaze2d")):
                    samples.append((float(entry["timestamp"]), float(place[0]), float(place[1])))
    except (
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(f"{path.name} cannot be read at line {number}: {error}") from error
    return np.reshape(samples, (-1, 3))
