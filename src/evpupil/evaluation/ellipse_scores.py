"""Scores of a table of ellipses, each beside its reference."""

import numpy as np
import pandas as pd

from evpupil.ellipse import Ellipse
from evpupil.metrics import Scores, centre_errors, centre_scores, mean, overlap

FOUND = list(Ellipse._fields)
REFERENCE = [f"reference_{name}" for name in FOUND]


def measure(table: pd.DataFrame) -> pd.DataFrame:
    """Add `error_px`, `dice` and `iou`, NaN for a miss. Rows without a reference are dropped.

    A reference that is a centre alone has no overlap.

    Args:
        table: Has the columns `FOUND`, `REFERENCE`, `width` and `height`.
    """
    table = table.dropna(subset=REFERENCE[:2])
    found, reference = table[FOUND].to_numpy(float), table[REFERENCE].to_numpy(float)
    sizes = table[["width", "height"]].to_numpy()
    overlaps = np.full((len(table), 2), np.nan)
    for row in np.flatnonzero(~np.isnan(found + reference).any(axis=1)):
        overlaps[row] = overlap(Ellipse(*found[row]), Ellipse(*reference[row]), *sizes[row])
    errors = centre_errors(found[:, :2], reference[:, :2])
    return table.assign(error_px=errors, dice=overlaps[:, 0], iou=overlaps[:, 1])


def ellipse_scores(measured: pd.DataFrame) -> Scores:
    """`metrics.centre_scores`, with `dice` and `iou` over the ellipses found."""
    overlaps = {name: mean(measured[name]) for name in ("dice", "iou")}
    return centre_scores(measured["error_px"]) | overlaps
