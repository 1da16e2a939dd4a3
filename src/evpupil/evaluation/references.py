"""What a track can be scored against."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.errors import InputError

_EYE_CLOSED = {"open": 0.0, "partly": np.nan, "closed": 1.0}


def references(
    recording: Recording,
    exposure_offset_us: int,
    annotations: pd.DataFrame | None = None,
    reference_files: Iterable[Path] = (),
) -> dict[str, pd.DataFrame]:
    """Every reference that a recording has, by name.

    The names are `truth` (the simulator's, every millisecond), `hand` (the dataset's own labels,
    or `simulated_labels` if the simulator wrote them), `model` (a reference file) and, for a
    recording without labels, `annotator` (on frames that no detector trained on).

    Each table has `t_us`, `x_px` and `y_px` (NaN unless the eye is open) and `closed` (1, 0, or
    NaN where the reference does not say). The truth also has `saccade`; labels have `dense`.

    Raises:
        InputError: The recording's reference file cannot be read.
    """
    found = {}
    if (truth := recording.truth()) is not None:
        found["truth"] = _reference(truth, truth["blink"]).assign(saccade=truth["saccade"])
    if len(labels := recording.labels(exposure_offset_us)):
        # EV-Eye leaves closed eyes unlabelled, so its labels cannot test blinks.
        closed = labels["closed"] if recording.dataset == "three_et" else np.nan
        name = "simulated_labels" if recording.simulated else "hand"
        found[name] = _reference(labels, closed).assign(dense=labels["dense"])
    elif annotations is not None:
        ours = annotations[annotations["recording"] == recording.name]
        tests = ours[ours["split"].isin(["seen", "unseen"])].dropna(subset="x_px")
        if len(tests):
            timed = tests.assign(t_us=tests["frame_t_us"] + exposure_offset_us)
            found["annotator"] = _reference(timed, np.nan)
    if recording.dataset == "angelopoulos" and not recording.simulated:
        for path in reference_files:
            if path.name == f"{recording.name.removesuffix('_left')}_reference.csv":
                found["model"] = _read_reference_file(path, exposure_offset_us)
    return found


def _reference(table: pd.DataFrame, closed: pd.Series | float) -> pd.DataFrame:
    reference = table[["t_us", "x_px", "y_px"]].assign(closed=closed * 1.0)
    reference.loc[reference["closed"] == 1, ["x_px", "y_px"]] = np.nan
    return reference


def _read_reference_file(path: Path, exposure_offset_us: int) -> pd.DataFrame:
    """Columns `t` (as in the frame's name), `eye` (open, partly or closed), `x` and `y`."""
    try:
        table = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", comment="#")
        table = table.dropna(how="all").rename(columns=lambda name: name.strip().lower())
        eye = table["eye"].astype(str).str.strip().str.lower()
        if unknown := set(eye) - set(_EYE_CLOSED):
            raise ValueError(f"its column eye holds {unknown.pop()!r}")
        centres = table[["x", "y"]].astype(float).where(eye == "open")
        times = table["t"].astype("int64") + exposure_offset_us
    except (KeyError, ValueError, OSError, csv.Error) as error:
        raise InputError(
            f"{path.name} needs the columns t (microseconds), eye (open, partly or closed), "
            f"x and y, but cannot be read: {error}"
        ) from error
    columns = {"x_px": centres["x"], "y_px": centres["y"], "closed": eye.map(_EYE_CLOSED)}
    return pd.DataFrame({"t_us": times, **columns}).sort_values("t_us")
