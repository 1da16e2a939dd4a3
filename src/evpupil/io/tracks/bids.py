"""A track as BIDS 1.11 eye-tracking files: `_physio.tsv.gz` and its sidecar, in a dataset."""

import gzip
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io import arrow
from evpupil.io.naming import naming
from evpupil.io.tracks.writing import rounded
from evpupil.tracks import STATES, rows_at

BIDS_VERSION = "1.11.0"
MAX_HOURS = 24
_RATE_HZ = 1000
"""For tracks whose rows come at no fixed rate."""
_BATCH_ROWS = 2**17
_RECORDINGS = {"left": "eye1", "right": "eye2"}
_DATATYPES = ("beh", "eeg", "emg", "func", "ieeg", "meg", "nirs")

_COLUMNS = {
    "t_us": ("Time on the event camera's clock.", "us"),
    "x_px": ("Pupil centre on the sensor, rightwards from its first pixel's centre.", "pixel"),
    "y_px": ("Pupil centre on the sensor, downwards from its first pixel's centre.", "pixel"),
    "major_px": ("Pupil diameter on the sensor: the full major axis of its ellipse.", "pixel"),
    "minor_px": ("The full minor axis of the pupil's ellipse.", "pixel"),
    "angle_deg": ("Direction of the major axis, from +x towards +y.", "deg"),
    "confidence": ("The tracker's confidence, from 0 to 1.", None),
    "state": (f"The tracker's state: {', '.join(STATES)}.", None),
    "gaze_x_px": ("Gaze on the screen, from its left edge.", "pixel"),
    "gaze_y_px": ("Gaze on the screen, from its top edge.", "pixel"),
    "gaze_x_deg": ("Gaze to the right of the screen's centre.", "deg"),
    "gaze_y_deg": ("Gaze below the screen's centre.", "deg"),
}


@dataclass(frozen=True)
class Entities:
    """Where a recording belongs in a dataset."""

    subject: str
    task: str
    eye: str
    session: str | None = None
    run: int | None = None
    datatype: str = "beh"

    def __post_init__(self) -> None:
        for name in ("subject", "task", "session"):
            label = getattr(self, name)
            if label is not None and not re.fullmatch("[0-9A-Za-z]+", label):
                raise InputError(f"BIDS allows only letters and digits in a {name}, not {label!r}")
        for name, allowed in (("eye", tuple(_RECORDINGS)), ("datatype", _DATATYPES)):
            if getattr(self, name) not in allowed:
                raise InputError(f"the {name} must be one of {', '.join(allowed)}")

    def path(self, root: Path, ending: str) -> Path:
        """The file that belongs to this run and ends so."""
        folders = [f"sub-{self.subject}", *([f"ses-{self.session}"] if self.session else [])]
        run = [] if self.run is None else [f"run-{self.run}"]
        name = "_".join([*folders, f"task-{self.task}", *run, ending])
        return root.joinpath(*folders, self.datatype, name)


def write_bids(
    track: pd.DataFrame, root: Path, entities: Entities, start_time_s: float = 0.0
) -> Path:
    """Add a track from `read_track` to a new or existing dataset, and return its table's path.

    BIDS needs a constant rate, so each sample is the last row at or before its time. The
    coordinates are gaze on the screen if the track has it, and otherwise the pupil's centre.

    Args:
        start_time_s: When the track starts, on the clock of the run's other recordings.
    """
    stem = f"recording-{_RECORDINGS[entities.eye]}_physio"
    table = entities.path(root, f"{stem}.tsv.gz")
    if table.exists():
        raise InputError(f"{table} is already in the dataset; give another --run, or remove it")
    if track.empty or np.ptp(track["t_us"]) > MAX_HOURS * 3600e6:
        raise InputError(f"BIDS takes a track with some rows and of at most {MAX_HOURS} hours")
    if not np.isfinite(start_time_s):
        raise InputError(f"the start time must be a number of seconds, not {start_time_s}")
    on_screen = "gaze_x_px" in track
    if on_screen and "calibration" not in track.attrs:
        raise InputError(
            "the track has gaze, but no record of its calibration's screen; "
            "is its .json file missing?"
        )
    columns = _bids_names(track, on_screen)
    rate_hz = track.attrs.get("rate_hz") or _RATE_HZ
    with atomic_path(table) as partial:
        with partial.open("wb") as raw, gzip.GzipFile("", "wb", 3, raw, mtime=0) as file:
            file.writelines(_lines(track, list(columns), rate_hz))
        sidecar = {
            "TaskName": entities.task,
            "SamplingFrequency": rate_hz,
            "StartTime": start_time_s,
        }
        sidecar |= _description(track.attrs, columns, entities.eye, on_screen)
        if on_screen:
            _describe_screen(root, entities, track.attrs["calibration"]["screen"])
        dataset = {"Name": root.resolve().name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"}
        if not (root / "dataset_description.json").exists():
            _write_json(root / "dataset_description.json", dataset)
        _write_json(entities.path(root, f"{stem}.json"), sidecar)
    return table


def _bids_names(track: pd.DataFrame, on_screen: bool) -> dict[str, str]:
    """The track's columns in BIDS's order, each with its name there."""
    prefix = "gaze_" * on_screen
    names = {"t_us": "timestamp", f"{prefix}x_px": "x_coordinate", f"{prefix}y_px": "y_coordinate"}
    names["major_px"] = "pupil_size"
    return names | {name: name for name in _COLUMNS if name in track and name not in names}


def _lines(track: pd.DataFrame, columns: list[str], rate_hz: float) -> Iterator[bytes]:
    first, last = track["t_us"].iloc[[0, -1]]
    count = int((last - first + 1) * rate_hz / 1e6) + 1
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    for start in range(0, count, _BATCH_ROWS):
        steps = np.arange(start, min(start + _BATCH_ROWS, count))
        t_us = first + np.rint(steps * 1e6 / rate_hz).astype(np.int64)
        rows = rows_at(track, t_us + 1)  # A period that isn't whole may round either way.
        values = {name: rows[name].to_numpy() for name in columns}
        values |= {"t_us": t_us, "state": values["state"].astype(str)}
        text = io.BytesIO()
        pyarrow.csv.write_csv(arrow.to_table(rounded(values)), text, options)
        yield re.sub(rb"\t(?=[\t\n])", b"\tn/a", text.getvalue())


def _description(
    info: Mapping[Any, Any], columns: dict[str, str], eye: str, on_screen: bool
) -> dict[str, Any]:
    made_by = [f"evpupil {info.get('evpupil_version', version('evpupil'))}"]
    made_by += [f"{key} {info[key]}" for key in ("method", "model_digest") if key in info]
    sidecar: dict[str, Any] = {
        "Columns": list(columns.values()),
        "PhysioType": "eyetrack",
        "RecordedEye": eye,
        "EyeTrackingMethod": "Pupil outline in the events of an event camera",
        "PupilFitMethod": "ellipse",
        "SoftwareVersions": ", ".join(made_by),
        "SampleCoordinateSystem": "gaze-on-screen" if on_screen else "custom",
    }
    if on_screen:
        sidecar["AverageCalibrationError"] = info["calibration"]["error_deg"]
        sidecar["MaximalCalibrationError"] = info["calibration"]["max_error_deg"]
    else:
        sidecar["SampleCoordinateSystemDescription"] = "Pixels of the eye camera; not calibrated."
    for name, bids_name in columns.items():
        description, units = _COLUMNS[name]
        if name.startswith("gaze_") and info["calibration"].get("bridged"):
            description += " It is a guess in the states blink and lost, and partly so just after."
        sidecar[bids_name] = {"Description": description} | ({"Units": units} if units else {})
    return sidecar


def _describe_screen(root: Path, entities: Entities, screen: Mapping[str, float]) -> None:
    """BIDS keeps the screen with the task's events. What is already written there stands."""
    geometry = {
        "ScreenDistance": screen["distance_mm"] / 1000,
        "ScreenOrigin": ["top", "left"],
        "ScreenResolution": [screen["width_px"], screen["height_px"]],
        "ScreenSize": [screen["width_mm"] / 1000, screen["height_mm"] / 1000],
    }
    path = entities.path(root, "events.json")
    with naming(path):
        events = json.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    events["StimulusPresentation"] = geometry | events.get("StimulusPresentation", {})
    _write_json(path, events)
    if not path.with_suffix(".tsv").exists():
        with atomic_path(path.with_suffix(".tsv")) as partial:
            partial.write_text("onset\tduration\n")


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
