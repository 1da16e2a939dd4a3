"""What a track can be scored against."""

import numpy as np
import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS


def labels_name(recording: Recording) -> str:
    """What a recording's labels are called as a reference."""
    return "simulated_labels" if recording.simulated else DATASETS[recording.dataset].reference


def references(
    recording: Recording, exposure_offset_us: int, annotations: pd.DataFrame | None = None
) -> dict[str, pd.DataFrame]:
    """Every reference that a recording has, by name.

    The names are `truth` (the simulator's, every millisecond), `labels_name`, `model` (a reference
    file) and, for a recording without labels, `annotator` (on frames that no detector trained on).

    Each table has `t_us`, `x_px` and `y_px` (NaN unless the eye is open) and `closed` (1, 0, or
    NaN where the reference does not say). The truth also has `saccade`; labels have `dense`.
    """
    found = {}
    if (truth := recording.truth()) is not None:
        found["truth"] = _reference(truth, truth["blink"]).assign(saccade=truth["saccade"])
    if len(labels := recording.labels(exposure_offset_us)):
        closed = labels["closed"] if recording.marks_blinks else np.nan
        found[labels_name(recording)] = _reference(labels, closed).assign(dense=labels["dense"])
    elif annotations is not None:
        ours = annotations.query("dataset == @recording.dataset and recording == @recording.name")
        tests = ours[ours["split"].isin(["seen", "unseen"])].dropna(subset="x_px")
        if len(tests):
            timed = tests.assign(t_us=tests["frame_t_us"] + exposure_offset_us)
            found["annotator"] = _reference(timed, np.nan)
    if (table := recording.reference(exposure_offset_us)) is not None:
        found["model"] = _reference(table, table["closed"])
    return found


def _reference(table: pd.DataFrame, closed: pd.Series | float) -> pd.DataFrame:
    reference = table[["t_us", "x_px", "y_px"]].assign(closed=closed * 1.0)
    reference.loc[reference["closed"] == 1, ["x_px", "y_px"]] = np.nan
    return reference
