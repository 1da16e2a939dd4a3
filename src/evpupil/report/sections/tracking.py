"""The trackers side by side: accuracy, rhythm, confidence and a trajectory."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evpupil.datasets.dataset import Challenge
from evpupil.datasets.registry import DATASETS
from evpupil.report import charts, words
from evpupil.report.sources import Results, select
from evpupil.report.tables import CENTRE_COLUMNS, Table, groups, headline_rows, score_table
from evpupil.tracks import STATES, rows_at

_KEYS = ["dataset", "reference", "protocol", "method"]
_ACCURACY = CENTRE_COLUMNS | {"held_error_px": "Held error (px)", "held_p5": "Held P5", "n:p5": "n"}
_SACCADES = {"saccade_error_px": "Error (px)", "saccade_p5": "P5", "n:saccade_p5": "n"}
_RHYTHM = {
    "output_hz": "Output rate (Hz)",
    "age_ms": "Age of the output (ms)",
    "compute_ms": "Compute a row (ms)",
    "compute_ms_per_s": "Compute a second (ms)",
    "detections": "Detections (%)",
    "detect_ms": "One detection (ms)",
    "update_ms": "One update (ms)",
}
_STATE_COLOURS = dict(zip(STATES, (charts.INK, "#b5dbe2", "#e9b730", "#d64550"), strict=True))
_LEAST_CASES = 10


def build(results: Results) -> dict[str, Any]:
    pooled = results.pooled(task="tracker", protocol=["seen", "unseen"])
    users = results.by_user(task="tracker")
    counts = headline_rows(results.detail("distributions"))
    real = pooled.loc[~pooled["simulated"], "dataset"]
    return {
        "accuracy": score_table(pooled, _KEYS, _ACCURACY),
        "saccades": score_table(pooled, ["dataset", "protocol", "method"], _SACCADES),
        "challenges": [
            (dataset, _challenge(select(pooled, dataset=name), dataset.challenge))
            for name, dataset in DATASETS.items()
            if dataset.challenge and name in set(real)
        ],
        "rhythm": score_table(pooled, ["dataset", "protocol", "method"], _RHYTHM),
        "development": [d for d in DATASETS.values() if d.development and d.name in set(real)],
        "users": score_table(users, [*_KEYS[:3], "user", "method"], _ACCURACY),
        "user_dots": charts.user_dots(users),
        "recordings": _recordings(results.detail("recordings")),
        "curves": charts.by_dataset(counts, charts.error_curves, "reference"),
        "confidence": charts.by_dataset(_plentiful(counts.dropna()), _confidence, "reference"),
        "trajectories": [
            _trajectory(origin, name, rows)
            for (origin, name), rows in groups(
                results.detail("trajectories"), "dataset", "recording"
            )
        ],
    }


def _challenge(metrics: pd.DataFrame, challenge: Challenge) -> Table:
    error, within = f"error_{challenge.size}_px", f"p{challenge.within_px}_{challenge.size}"
    columns = {error: "Error (px)"} | (
        {within: f"P{challenge.within_px}"} if challenge.within_px else {}
    )
    return score_table(metrics, ["dataset", "protocol", "method"], columns | {f"n:{error}": "n"})


def _recordings(scores: pd.DataFrame) -> Table:
    """Each recording's scores, the worst first."""
    metrics = ("error_px", "p5", "found")
    rows = [
        [origin, method, row["recording"], words.name("reference", row["reference"])]
        + [words.number(metric, row[metric]) for metric in metrics]
        + [words.count(row["n"])]
        for (origin, method), own in groups(scores, "dataset", "method")
        for row in own.sort_values(["p5", "recording"]).to_dict("records")
    ]
    head = ["Data", "Method", "Recording", "Reference", *map(_ACCURACY.__getitem__, metrics), "n"]
    return Table(head, rows, labels=4)


def _plentiful(counts: pd.DataFrame) -> pd.DataFrame:
    if counts.empty:
        return counts
    return counts[counts.groupby("dataset")["n"].transform("sum") >= 10 * _LEAST_CASES]


def _confidence(axes: Axes, counts: pd.DataFrame) -> None:
    """The errors' median, with a band from the 10th to the 90th percentile, by confidence."""
    for (method,), own in groups(counts, "method"):
        points = [
            (
                np.average(s["confidence"], weights=s["n"]) + charts.dodges(counts)[method] / 20,
                *np.quantile(s["error_px"], [0.1, 0.5, 0.9], weights=s["n"], method="inverted_cdf"),
            )
            for _, s in own.groupby((20 * own["confidence"]).round())
            if s["n"].sum() >= _LEAST_CASES
        ]
        confidence, low, median, high = np.reshape(points, (-1, 4)).T
        axes.vlines(confidence, low, high, color=charts.colour(method), alpha=0.3, linewidth=4)
        axes.plot(confidence, median, "o-", color=charts.colour(method), ms=3.5, label=method)
    axes.set(xlabel="Confidence", ylabel="Centre error (px)", xlim=(0, 1.03))
    charts.log_axis(axes, "y")
    axes.set_ylim(min(axes.get_ylim()[0], 0.3), max(axes.get_ylim()[1], 10))


def _trajectory(origin: words.Origin, name: str, excerpt: pd.DataFrame) -> str:
    excerpt = excerpt.assign(t_s=excerpt["t_us"] / 1e6).sort_values("t_us", kind="stable")
    outputs = excerpt[excerpt["source"] == excerpt["method"]]
    methods = {label: rows.sort_values("t_us") for (label,), rows in groups(outputs, "method")}
    reference = select(excerpt.drop(outputs.index), method=excerpt["method"].iloc[0])
    figure, (across, down, states) = charts.timeline([1.25, 1.25, 0.15 + 0.22 * len(methods)])
    for axes, column in ((across, "x_px"), (down, "y_px")):
        for source, rows in reference.groupby("source"):
            style = "-" if source == "truth" else "."
            label = words.name("reference", source)
            axes.plot(rows["t_s"], rows[column], style, color=charts.WASH, lw=5, ms=9, label=label)
        for label, rows in reversed(methods.items()):
            colour = charts.colour(label)
            axes.step(rows["t_s"], rows[column], where="post", color=colour, lw=1.1, label=label)
        axes.set_ylabel(f"{column[0]} (px)")
    clock_us = np.arange(0, excerpt["t_us"].max() + 1000, 1000)
    codes = {
        label: pd.Categorical(rows_at(rows, clock_us)["state"], STATES).codes
        for label, rows in methods.items()
    }
    charts.strips(states, codes, _STATE_COLOURS, len(clock_us) / 1e3)
    charts.title(across, origin, name)
    return charts.finish(figure)
