"""3ET+: 640x480 recordings with the pupil's centre and an eye-closed flag at 100 Hz."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.errors import InputError

_PERIOD_US = 10_000
_LINE = re.compile(r"\(?\s*(-?\d+(?:\.\d*)?)[,;\s]+(-?\d+(?:\.\d*)?)[,;\s]+([01])\s*\)?")


def read_labels(path: Path) -> pd.DataFrame:
    """`t_us`, `x_px`, `y_px` and `closed`, from lines such as `(475, 218, 0)`.

    The lines carry no time. The dataset's own code pairs each with the next 10 ms of events,
    so a label is dated at the end of its 10 ms.
    """
    rows = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if match := _LINE.fullmatch(line.strip()):
            rows.append((float(match[1]), float(match[2]), match[3] == "1"))
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected (x, y, closed), not {line[:40]!r}")
    labels = pd.DataFrame(rows, columns=["x_px", "y_px", "closed"])
    return labels.assign(t_us=_PERIOD_US * np.arange(1, len(rows) + 1))
