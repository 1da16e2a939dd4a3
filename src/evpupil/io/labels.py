"""A table of pupil labels, as `evaluate` takes it and a plain folder holds it."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.io.tables import read_timed_table
from evpupil.io.time_units import inner
from evpupil.io.via import has_marked_pictures, read_marks

COLUMNS = ["t_us", *Ellipse._fields, "closed"]
LEAST_COVERED = 0.75

_CENTRE = {
    f"{a}_px": (f"{a}_px", a, f"c{a}", f"center_{a}", f"centre_{a}", f"pupil_{a}") for a in "xy"
}
_OPTIONAL = {
    "major_px": ("major_px", "major"),
    "minor_px": ("minor_px", "minor"),
    "angle_deg": ("angle_deg",),
    "closed": ("closed", "blink", "eye_closed"),
}
_WORDS = {"yes": 1, "no": 0, "closed": 1, "open": 0}


def read_labels(
    path: str | os.PathLike[str],
    span_us: int | None,
    size: tuple[int, int] | None = None,
    time_unit: str | None = None,
) -> pd.DataFrame:
    """`COLUMNS` in order of time, with NaN for whatever the table does not give.

    Args:
        span_us: The recording's length, which may settle the unit of a bare `t`.
        size: The sensor's width and height, on which the centres must then lie.
    """
    if has_marked_pictures(path):
        table = read_marks(Path(path))
    else:
        table = read_timed_table(path, _CENTRE, _OPTIONAL, time_unit, span_us, _WORDS, least_us=0)
    table = table.reindex(columns=COLUMNS)
    centres = table[list(_CENTRE)]
    if (half := centres.isna().sum(axis=1) == 1).any():
        raise InputError(f"{path}: row {half.argmax() + 1} has only one of x and y")
    if size:
        seen = centres[~(table["closed"] > 0)].dropna()
        outside = seen[(seen > list(size)).any(axis=1) | (seen < -1).any(axis=1)]
        # A pupil at the sensor's edge may have its centre beyond it, but not often.
        if len(outside) > len(seen) / 4:
            x, y = outside.iloc[0]
            raise InputError(
                f"{path}: {len(outside):,} of {len(seen):,} centres, such as ({x:g}, {y:g}), lie "
                f"off the {size[0]}x{size[1]} sensor; labels are the pupil's place in the "
                "sensor's pixels, and screen targets are for `evpupil calibrate`"
            )
    return table.sort_values("t_us", kind="stable", ignore_index=True)


def coverage_fault(t_us: ArrayLike, first_us: int, last_us: int) -> str | None:
    """Words for labels that stretch over only a part of their recording."""
    t = np.unique(np.asarray(t_us))
    t = t[(t >= first_us) & (t <= last_us)]
    if not len(t):
        return "no label lies within the recording"
    count, t = len(t), inner(t)
    step = np.median(np.diff(t)) if len(t) > 1 else 0
    if t[-1] - t[0] + step >= LEAST_COVERED * (last_us - first_us):
        return None
    start_s, stop_s, length_s = (np.array([t[0], t[-1], last_us]) - first_us) / 1e6
    return (
        f"the labels cover only part of the recording: {count:,} of them"
        + (f" at {1e6 / step:.4g} Hz" if step else "")
        + f", from {start_s:.3f} to {stop_s:.3f} of its {length_s:.3f} s"
    )
