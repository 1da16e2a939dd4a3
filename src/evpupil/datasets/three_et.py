"""3ET+: 640x480 recordings with the pupil's centre and an eye-closed flag at 100 Hz."""

from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.dataset import Challenge, Dataset, Size, Span
from evpupil.datasets.layouts import Layout
from evpupil.io.tables import read_table

_PERIOD_US = 10_000
_CLIP = r"/(?P<user>\d+)_(?P<session>\d+)/"
_PARTS = {"events": _CLIP + r"\d+_\d+\.h5", "labels": _CLIP + r"label\.txt"}
_COLUMNS = {name: (name,) for name in ("x_px", "y_px", "closed")}


def read_labels(path: Path, events: Span | None = None, size: Size | None = None) -> pd.DataFrame:
    """`t_us`, `x_px`, `y_px` and `closed`, from lines such as `(475, 218, 0)`.

    The lines carry no time. The dataset's own code pairs each with the next 10 ms of events,
    so a label is dated at the end of its 10 ms.
    """
    table = read_table(path, _COLUMNS, header=list(_COLUMNS), filled=True)
    times = _PERIOD_US * np.arange(1, len(table) + 1)
    return table.assign(closed=table["closed"] > 0, t_us=times)


DATASET = Dataset(
    name="three_et",
    title="3ET+",
    licence="Not known",
    credit="Wang et al. 2024",
    url="https://github.com/EETChallenge/3et_challenge_2025",
    find=Layout("train/1_2/1_2.h5", "{user}_{session}", _PARTS).find,
    sensor=(640, 480),
    expected={
        "events": "there is no .h5 file of events",
        "labels": "there is no label.txt (the test set's labels are not public)",
    },
    read_labels=read_labels,
    label_signature=rb"\A\s*\(",
    challenge=Challenge("80x60", shrink=8, within_px=10),
    tests_blinks=True,
    development=("5_1", "7_3"),
)
