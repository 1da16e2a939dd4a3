"""The box rule and the default tracker's blinks, side by side."""

from typing import Any

import numpy as np
import pandas as pd

from evpupil.report import charts, words
from evpupil.report.sources import Results
from evpupil.report.tables import groups, score_table
from evpupil.tracking.methods import DEFAULT_METHOD
from evpupil.tracks import rows_at

MATCHES = {"f1": "F1", "precision": "Precision (%)", "recall": "Recall (%)", "n:recall": "n"}
_BANDS = {"closed": "reference", "box_rule": "box rule", DEFAULT_METHOD: DEFAULT_METHOD}


def build(results: Results) -> dict[str, Any]:
    side_by_side = results.pooled(task="blink", protocol="side_by_side")
    tracker = results.pooled(task="blink", protocol=["seen", "unseen"])
    return {
        "side_by_side": score_table(side_by_side, ["dataset", "reference", "method"], MATCHES),
        "tracker": score_table(tracker, ["dataset", "reference", "protocol", "method"], MATCHES),
        "plots": [
            _plot(origin, frames)
            for (origin,), frames in groups(results.detail("blinks"), "dataset")
        ],
    }


def _plot(origin: words.Origin, frames: pd.DataFrame) -> str:
    """The dataset's first recording in which the reference has the eye closed, if there is one."""
    name = frames.sort_values(["closed", "recording"], ascending=[False, True])["recording"].iloc[0]
    frames = frames[frames["recording"] == name].sort_values("t_us")
    frames = frames.assign(t_us=frames["t_us"] - frames["t_us"].min())
    figure, (box, bands) = charts.timeline([1.1, 0.75])
    for column, label, colour in (
        ("box_events", "events in the box", charts.colour("box_rule")),
        ("threshold", "threshold", charts.INK),
    ):
        box.plot(frames["t_us"] / 1e6, frames[column], color=colour, linewidth=1, label=label)
    box.set_ylabel("Events")
    charts.title(box, origin, name)
    now = rows_at(frames, np.arange(0, frames["t_us"].max() + 1000, 1000))
    series = {label: now[key].astype(float).fillna(-1).astype(int) for key, label in _BANDS.items()}
    charts.strips(bands, series, {"open": charts.PALE, "blink": charts.INK}, len(now) / 1e3)
    return charts.finish(figure)
