"""Simulated users of EV-Eye's headset, written in that dataset's layout with its quirks."""

import csv
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.recording import write_truth
from evpupil.ellipse import Ellipse
from evpupil.files import atomic_path
from evpupil.io.events.text import write_events_txt
from evpupil.simulation.movements import pursuit_targets, saccade_targets
from evpupil.simulation.recording import EXPOSURE_OFFSET_MS, Simulated, simulate
from evpupil.simulation.settings import EvEyeSimulation
from evpupil.simulation.subject import Subject
from evpupil.simulation.tobii import write_tobii

_FIRST_START_US = 1_657_700_000_000_000  # July 2022, when EV-Eye was recorded.
_LABELLED_FROM = 0.75  # The share of the pupil that must be visible for it to be labelled.
_HEADER = (
    "filename,file_size,file_attributes,region_count,region_id,"
    "region_shape_attributes,region_attributes"
)


def write_user(root: Path, user: int, settings: EvEyeSimulation, seed: int) -> None:
    """Write one user's recordings under `root/raw_data`, each with the truth in a side file."""
    raw = root / "raw_data"
    person = int(np.random.default_rng([seed, user, 2023]).integers(2**31))
    truths: dict[str, pd.DataFrame] = {}
    for session in settings.sessions:
        number = int(session.replace("_", ""))
        stimulus = saccade_targets if session.endswith("1") else pursuit_targets
        targets = stimulus(np.random.default_rng([person, number]), settings.duration_s)
        for eye in settings.eyes:
            simulated = simulate(Subject.draw(person, eye), targets, settings.duration_s, number)
            folder = raw / "Data_davis" / f"user{user}" / eye / f"session_{session}"
            start_us = _FIRST_START_US + (user * 1000 + number) * 10**9
            files = _write_recording(folder, simulated, start_us)
            labels = _draw_labels(simulated, settings.label_every)
            _write_labels(folder / f"user_{user}.csv", files, labels)
            masks = raw / "Data_davis_labelled_with_mask" / eye / f"user{user}_session_{session}.h5"
            _write_masks(masks, simulated.frames, labels)
            truths[session] = simulated.truth
    eye_folders = [raw / "Data_davis" / f"user{user}" / eye for eye in settings.eyes]
    write_tobii(raw / "Data_tobii" / f"user{user}", eye_folders, truths, person)


def _write_recording(folder: Path, simulated: Simulated, start_us: int) -> list[Path]:
    """Move the recording to Unix time, and write its events, frames and truth."""
    simulated.events.t_us += start_us
    simulated.truth["t_us"] += start_us
    write_truth(folder, simulated.truth)
    write_events_txt(folder / "events" / "events.txt", simulated.events)
    (folder / "events" / "event_startime.txt").write_text(f"{simulated.events.t_us[0]}\n")

    (frames := folder / "frames").mkdir(exist_ok=True)
    times = simulated.frame_t_us + start_us
    files = [frames / f"{index:06d}_{t_us}.png" for index, t_us in enumerate(times, 1)]
    for file, image in zip(files, simulated.frames, strict=True):
        file.write_bytes(cv2.imencode(".png", image)[1].tobytes())
    np.savetxt(frames / "timestamps.txt", times, "%d")
    return files


def _draw_labels(simulated: Simulated, every: int) -> dict[int, Ellipse]:
    """The true ellipse by frame position, its centre rounded as EV-Eye's labelling tool did."""
    positions = np.arange(every // 2, len(simulated.frames), every)
    milliseconds = simulated.frame_t_us[positions] // 1000 + EXPOSURE_OFFSET_MS
    truth: pd.DataFrame = simulated.truth.iloc[milliseconds].set_index(positions)
    clear = truth.loc[truth["visible"] >= _LABELLED_FROM, list(Ellipse._fields)]
    return {row[0]: Ellipse(*row[1:]) for row in clear.round({"x_px": 0, "y_px": 0}).itertuples()}


def _write_labels(path: Path, files: Sequence[Path], labels: Mapping[int, Ellipse]) -> None:
    with atomic_path(path) as partial, partial.open("w", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(_HEADER.split(","))
        for position, file in enumerate(files):
            shape = _shape(labels[position]) if position in labels else {}
            cell = json.dumps(shape, separators=(",", ":"))
            writer.writerow([file.name, file.stat().st_size, "{}", int(bool(shape)), 0, cell, "{}"])


def _shape(ellipse: Ellipse) -> dict[str, object]:
    return {
        "name": "ellipse",
        "cx": int(ellipse.x_px),
        "cy": int(ellipse.y_px),
        "rx": round(ellipse.major_px / 2, 3),
        "ry": round(ellipse.minor_px / 2, 3),
        "theta": round(math.radians(ellipse.angle_deg), 3),
    }


def _write_masks(path: Path, frames: NDArray[np.uint8], labels: Mapping[int, Ellipse]) -> None:
    """As MATLAB wrote them: axes reversed, and each ellipse drawn on a one-based grid."""
    images = frames[list(labels)]
    masks = np.zeros(images.shape)
    for mask, ellipse in zip(masks, labels.values(), strict=True):
        shifted = ellipse._replace(x_px=ellipse.x_px - 1, y_px=ellipse.y_px - 1)
        mask[:] = shifted.mask(*mask.shape[::-1])
    with atomic_path(path) as partial, h5py.File(partial, "w") as file:
        file["data"] = images.T
        file.create_dataset("label", data=masks.T, compression="gzip" if labels else None)
