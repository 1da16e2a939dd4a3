"""How the results' keys and numbers read on the page. Each mapping is in the order shown."""

import math
from typing import NamedTuple

import pandas as pd

from evpupil.datasets.layouts import natural
from evpupil.datasets.registry import DATASETS
from evpupil.evaluation.protocols import RETRAINED
from evpupil.tracking.methods import DEFAULT_METHOD, METHODS

NAMES = {
    "dataset": {name: dataset.title for name, dataset in DATASETS.items()},
    "task": {
        "annotator": "Annotator",
        "detector": "Detector",
        "tracker": "Tracker",
        "blink": "Blinks",
        "gaze": "Gaze",
    },
    "protocol": {
        "unseen": "unseen",
        "seen": "seen",
        "thesis_recording": "causal",
        "thesis_recording_interpolated": "interpolated",
        "within_user": "within a user",
        "across_users": "across users",
        "within_recording": "within a recording",
    },
    # From the most trusted down.
    "reference": {
        "truth": "simulator's truth",
        "hand": "hand labels",
        "own_labels": "own labels",
        "model": "model-labelled frames",
        "edge_fit": "fit to edge labels",
        "simulated_labels": "simulator's labels",
        "annotator": "annotator",
        "target": "screen target",
        "tobii": "Tobii",
    },
    "method": {
        **{method: method for method in sorted([*METHODS, RETRAINED])},
        "unet": "frame U-Net",
        "box_rule": "box rule",
        "calibrated": "calibrated",
        "cnn_lstm": "CNN-LSTM",
        "cnn_lstm_no_skip": "CNN-LSTM without blink skipping",
        "centre": "always the centre",
    },
    "model": {
        "annotator": "Annotator (frame U-Net)",
        "pupil_unet": "PupilUNet",
        DEFAULT_METHOD: "Default model, retrained",
        "cnn_lstm": "CNN-LSTM",
    },
}
NOTHING = "\N{EN DASH}"
_DECIMALS = {"mse": 4, "f1": 3, "dice": 3, "iou": 3, "px": 2, "deg": 2, "hz": 0}


class Origin(NamedTuple):
    """A dataset, as a table's cell or a figure's title."""

    dataset: str
    simulated: bool

    @property
    def name(self) -> str:
        # Simulated people are not the dataset's; only the files' layout is.
        return name("dataset", self.dataset) + " layout" * self.simulated

    def __str__(self) -> str:
        return f"SIMULATED, {self.name}" if self.simulated else self.name


def name(column: str, key: object) -> str:
    """What a value of a column is called."""
    return NAMES.get(column, {}).get(str(key), str(key))


def rank(column: pd.Series) -> pd.Series:
    """A sort key: keys in the order of `NAMES`, then the others in `natural` order."""
    known = list(NAMES.get(str(column.name), ()))
    others = sorted(set(column) - set(known), key=natural)
    return column.map({key: place for place, key in enumerate(known + others)})


def number(metric: str, value: float) -> str:
    """A score, with the digits that its kind deserves."""
    if math.isnan(value):
        return NOTHING
    parts = metric.split("_")
    if "ms" in parts:
        return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
    for part in parts:
        if part in _DECIMALS:
            return f"{value:,.{_DECIMALS[part]}f}"
    # Only a share without a single failure may read 100.0.
    return f"{value if value > 100 - 1e-6 else min(value, 99.9):.1f}"


def count(value: float) -> str:
    """A whole number with its thousands marked."""
    return NOTHING if pd.isna(value) else f"{value:,.0f}"


def duration(seconds: float) -> str:
    """Seconds, minutes or hours, whichever reads best."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
