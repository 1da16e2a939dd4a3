"""Pure scoring functions.

Every score is a sum divided by a count, and carries that count, so the scores of many recordings
pool exactly without keeping their errors. Shares are percentages; F1, Dice and IoU run from 0 to 1.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evpupil.ellipse import Ellipse

WITHIN_PX = (1, 3, 5, 10)
"""The distances of the scores `p1` to `p10`."""


class Score(NamedTuple):
    """A mean or share, and the count that it is taken over. NaN when that count is 0."""

    value: float
    n: int


Scores = dict[str, Score]


def mean(values: ArrayLike) -> Score:
    """The mean of the values that are not NaN."""
    array = np.asarray(values, dtype=float)
    known = array[~np.isnan(array)]
    return ratio(known.sum(), len(known))


def share(flags: ArrayLike) -> Score:
    """The percentage of flags that are set."""
    return ratio(100 * int(np.count_nonzero(flags)), np.size(flags))


def ratio(total: float, n: float) -> Score:
    """`total` divided by the count `n`."""
    return Score(float(total / n) if n else math.nan, int(n))


def pool(parts: Iterable[Mapping[str, Score]]) -> Scores:
    """The scores that the parts' cases would have had if they had been scored together."""
    totals: dict[str, float] = defaultdict(float)
    counts: dict[str, int] = defaultdict(int)
    for part in parts:
        for name, score in part.items():
            totals[name] += score.value * score.n if score.n else 0
            counts[name] += score.n
    return {name: ratio(totals[name], n) for name, n in counts.items()}


def centre_errors(found: ArrayLike, reference: ArrayLike) -> NDArray[np.float64]:
    """Distances (n,) between two sets of points (n, 2). A point of NaNs, a miss, gives NaN."""
    return np.linalg.norm(np.asarray(found, float) - np.asarray(reference, float), axis=-1)


def centre_scores(errors_px: ArrayLike) -> Scores:
    """Score centre errors, in which NaN is a miss.

    Returns:
        `error_px`, the mean over the cases found; `found`, their share; `p1` to `p10`, the share
        of all cases within that many pixels, equality included, so that a miss is a failure; and
        `p1_found` to `p10_found`, the same among those found, as Liu (2025) counts.
    """
    errors = np.asarray(errors_px, dtype=float)
    found = ~np.isnan(errors)
    return {
        "error_px": mean(errors),
        "found": share(found),
        **{f"p{px}": share(errors <= px) for px in WITHIN_PX},
        **{f"p{px}_found": share(errors[found] <= px) for px in WITHIN_PX},
    }


def overlap(found: Ellipse, reference: Ellipse, width: int, height: int) -> tuple[float, float]:
    """Dice and IoU of two filled ellipses, over the sensor's pixels. 0 if neither covers any."""
    # Only the box around both can hold their pixels.
    centres = np.array([found[:2], reference[:2]])
    radii = np.array([[found.major_px], [reference.major_px]]) / 2
    left, top = np.maximum(np.floor((centres - radii).min(axis=0)), 0)
    right, bottom = np.minimum((centres + radii).max(axis=0) + 1, (width, height))
    x, y = np.arange(left, right), np.arange(top, bottom)[:, None]
    first, second = (ellipse.normalised_radius(x, y) <= 1 for ellipse in (found, reference))
    both, either = int((first & second).sum()), int((first | second).sum())
    return (2 * both / (both + either), both / either) if either else (0.0, 0.0)


def match_scores(matched: int, reported: int, actual: int) -> Scores:
    """`precision`, `recall` and `f1`, when `matched` of the reported cases are actual ones.

    F1's count is its denominator: the reported cases plus the actual ones.
    """
    return {
        "precision": ratio(100 * matched, reported),
        "recall": ratio(100 * matched, actual),
        "f1": ratio(2 * matched, reported + actual),
    }


def flag_scores(reported: ArrayLike, actual: ArrayLike) -> Scores:
    """`match_scores` of two boolean series (n,), such as "the eye is closed now"."""
    said, true = np.asarray(reported, dtype=bool), np.asarray(actual, dtype=bool)
    return match_scores(int((said & true).sum()), int(said.sum()), int(true.sum()))
