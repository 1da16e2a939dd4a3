"""How a model does on excerpts, and whether it has become worse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from evpupil.adaptation.excerpts import Excerpt
from evpupil.evaluation.track_scores import CENTRE, compare
from evpupil.metrics import Scores, mean, share
from evpupil.silences import Dropouts
from evpupil.tracking.default.tracker import DefaultTracker
from evpupil.tracking.methods import Setup
from evpupil.tracking.models import Model
from evpupil.tracks import rows_at

_RATE_HZ = 500


class Figure(NamedTuple):
    """One score as users see it. `worse` is the change, in its unit, that refuses a model."""

    title: str
    unit: str
    worse: float


FIGURES = {
    "error_px": Figure("error", "px", 1e-9),
    "found": Figure("found", "%", -2),
    "false_blinks": Figure("false blinks", "%", 2),
    "blinks_found": Figure("blinks found", "%", -25),
}


def track(excerpt: Excerpt, model: Model) -> pd.DataFrame:
    """The causal tracker's rows, from a cold start."""
    events = excerpt.events
    tracker = DefaultTracker(Setup(events.width, events.height, model, _RATE_HZ, None))
    resumed, _ = Dropouts().find(events.t_us)
    parts = []
    for start, stop in zip([0, *resumed], [*resumed, len(events)], strict=True):
        parts.append(tracker.feed(events[start:stop]))
        if stop < len(events):
            parts.append(tracker.interrupt(int(events.t_us[stop])))
    return pd.DataFrame(np.concatenate(parts))


def at_labels(excerpts: Sequence[Excerpt], tracks: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A row for each label, with the track's `state` and place, and `error_px` of open eyes.

    Where the track has no position, the error is that of the last one that it had.
    """
    parts = []
    for (source, events, labels), rows in zip(excerpts, tracks, strict=True):
        said = rows_at(rows, labels["t_us"])[["state", *CENTRE]].add_prefix("track_")
        part = labels.reset_index(drop=True).join(said).assign(recording=source.name)
        is_open = part["closed"] == 0
        errors = compare(rows, part[is_open], events.width, events.height)["held_error_px"]
        parts.append(part.assign(error_px=errors.set_axis(part.index[is_open])))
    return pd.concat(parts, ignore_index=True)


def scores(compared: pd.DataFrame) -> Scores:
    """Those of `FIGURES`, for rows from `at_labels`."""
    is_open, closed = (compared[compared["closed"] == value] for value in (0, 1))
    return {
        "error_px": mean(is_open["error_px"]),
        "found": share(is_open["track_x_px"].notna()),
        "false_blinks": share(is_open["track_state"] == "blink"),
        "blinks_found": share(closed["track_state"] == "blink"),
    }


def table(before: Scores, after: Scores) -> list[str]:
    """The scores that have any labels, as lines of text."""
    lines = [f"{'':16}{'before':>8}{'after':>8}{'labels':>8}"]
    for name, (title, unit, _) in FIGURES.items():
        (old, count), (new, _) = before[name], after[name]
        if count:
            lines.append(f"{f'{title}, {unit}':16}{old:8.2f}{new:8.2f}{count:8}")
    return lines


def setbacks(before: Scores, after: Scores) -> list[str]:
    """Words for each score that is worse. A share may always change by one label."""
    found = []
    for name, (title, unit, worse) in FIGURES.items():
        (old, count), (new, _) = before[name], after[name]
        change = (new - old) * np.sign(worse)
        if change > abs(worse) and (unit != "%" or change * count / 100 > 1.5):
            found.append(f"{title} went from {old:.2f} to {new:.2f} {unit}")
    return found
