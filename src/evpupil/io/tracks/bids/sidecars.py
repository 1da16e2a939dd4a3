"""The columns of a recording in BIDS, and the JSON files that describe it."""

import json
from collections.abc import Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io.naming import naming
from evpupil.tracks import STATES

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
    "pupil_mm": ("Pupil diameter, corrected for the angle of gaze.", "mm"),
    "vergence_deg": ("The angle between the eyes' lines of sight.", "deg"),
}


def bids_names(columns: Collection[str]) -> dict[str, str]:
    """Those of one eye's columns that BIDS takes, in its order, each with its name there."""
    prefix = "gaze_" * ("gaze_x_px" in columns)
    names = {"t_us": "timestamp", f"{prefix}x_px": "x_coordinate", f"{prefix}y_px": "y_coordinate"}
    names |= {"major_px": "pupil_size"} if "major_px" in columns else {}
    return names | {name: name for name in _COLUMNS if name in columns and name not in names}


def describe(record: Mapping[Any, Any], names: dict[str, str], eye: str) -> dict[str, Any]:
    """A recording's sidecar, from its eye's record and its `bids_names`."""
    on_screen, calibration = "gaze_x_px" in names, record.get("calibration", {})
    if on_screen and not calibration:
        raise InputError(
            "the track has gaze, but no record of its calibration's screen; "
            "is its .json file missing?"
        )
    made_by = [f"evpupil {record.get('evpupil_version', version('evpupil'))}"]
    made_by += [f"{key} {record[key]}" for key in ("method", "model_digest") if key in record]
    sidecar: dict[str, Any] = {
        "Columns": list(names.values()),
        "PhysioType": "eyetrack",
        "RecordedEye": eye,
        "EyeTrackingMethod": "Pupil outline in the events of an event camera",
        "PupilFitMethod": "ellipse",
        "SoftwareVersions": ", ".join(made_by),
        "SampleCoordinateSystem": "gaze-on-screen" if on_screen else "custom",
    }
    if on_screen:
        errors = calibration.get("eyes", {}).get(eye, calibration)
        sidecar["AverageCalibrationError"] = errors["error_deg"]
        sidecar["MaximalCalibrationError"] = errors["max_error_deg"]
    else:
        sidecar["SampleCoordinateSystemDescription"] = "Pixels of the eye camera; not calibrated."
    # Of two eyes, only the combined gaze is bridged.
    bridged = calibration.get("bridged") and eye not in calibration.get("eyes", {})
    for name, bids_name in names.items():
        description, units = _COLUMNS[name]
        if name.startswith("gaze_") and bridged:
            description += " It is a guess in the states blink and lost, and partly so just after."
        sidecar[bids_name] = {"Description": description} | ({"Units": units} if units else {})
    return sidecar


def read_json(path: Path) -> dict[str, Any]:
    """A sidecar, which is empty if it is not there."""
    with naming(path):
        return dict(json.loads(path.read_text("utf-8-sig"))) if path.exists() else {}


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write a sidecar."""
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
