"""The trackers side by side: accuracy, rhythm, confidence and a trajectory."""

from typing import Any

import numpy as np
import pandas as pd

from evpupil.report import charts, words
from evpupil.report.sources import Results, select
from evpupil.report.tables import Table, groups, headline_rows, score_table
from evpupil.tracks import STATES, rows_at

_KEYS = ["dataset", "reference", "protocol", "method"]
_ACCURACY = {
    "error_px": "Error (px)",
    **{f"p{px}": f"P{px}" for px in (1, 3, 5, 10)},
    "found": "Found",
    "p5_found": "P5 of found",
    "held_error_px": "Held error (px)",
    "held_p5": "Held P5",
    "n:p5": "n",
}
_SACCADES = {"saccade_error_px": "Error (px)", "saccade_p5": "P5", "n:saccade_p5": "n"}
_THREE_ET = {"error_80x60_px": "Error (px)", "p10_80x60": "P10", "n:error_80x60_px": "n"}
_RHYTHM = {
    "output_hz": "Output rate (Hz)",
    "age_ms": "Age of the output (ms)",
    "compute_ms": "Compute a row (ms)",
    "compute_ms_per_s": "Compute a second (ms)",
    "detections": "Detections (%)",
    "detect_ms": "One detection (ms)",
    "update_ms": "One update (ms)",
}
_STATE_COLOURS = (charts.INK, "#b5dbe2", "#e9b730", "#d64550")
_LEAST_CASES = 10


def build(results: Results) -> dict[str, Any]:
    pooled = results.pooled(task="tracker", protocol=["seen", "unseen"])
    users = results.by_user(task="tracker")
    counts = headline_rows(results.detail("distributions"))
    real = pooled.loc[~pooled["simulated"], "dataset"]
    return {
        "accuracy": score_table(pooled, _KEYS, _ACCURACY),
        "saccades": score_table(pooled, ["dataset", "protocol", "method"], _SACCADES),
        "three_et": score_table(pooled, ["dataset", "method"], _THREE_ET),
        "rhythm": score_table(pooled, ["dataset", "protocol", "method"], _RHYTHM),
        "development": bool(real.isin(["angelopoulos", "three_et"]).any()),
        "users": score_table(users, [*_KEYS[:3], "user", "method"], _ACCURACY),
        "user_dots": charts.user_dots(users),
        "recordings": _recordings(results.detail("recordings")),
        "curves": charts.error_curves(counts),
        "confidence": _confidence(counts),
        "trajectories": [
            _trajectory(origin, name, rows)
            for (origin, name), rows in groups(
                results.detail("trajectories"), "dataset", "recording"
            )
        ],
    }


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


def _confidence(counts: pd.DataFrame) -> str | None:
    """The errors' median, with a band from the 10th to the 90th percentile, by confidence."""
    datasets = [
        pair
        for pair in groups(counts.dropna(), "dataset", "reference")
        if pair[1]["n"].sum() >= 10 * _LEAST_CASES
    ]
    if not datasets:
        return None
    figure, all_axes = charts.panels(len(datasets))
    for axes, ((origin, reference), rows) in zip(all_axes, datasets, strict=True):
        for (label,), own in groups(rows, "method"):
            points = [
                (
                    np.average(step["confidence"], weights=step["n"]),
                    *np.quantile(
                        step["error_px"], [0.1, 0.5, 0.9], weights=step["n"], method="inverted_cdf"
                    ),
                )
                for _, step in own.groupby((20 * own["confidence"]).round())
                if step["n"].sum() >= _LEAST_CASES
            ]
            confidence, low, median, high = np.reshape(points, (-1, 4)).T
            method = own["method"].iloc[0]
            colour, confidence = charts.COLOURS[method], confidence + charts.DODGE[method] / 20
            axes.vlines(confidence, low, high, color=colour, alpha=0.3, linewidth=4)
            axes.plot(confidence, median, "o-", color=colour, markersize=3.5, label=label)
        charts.title(axes, origin, f"against {reference}")
        axes.set(xlabel="Confidence", ylabel="Centre error (px)", xlim=(0, 1.03))
        charts.log_axis(axes, "y")
        axes.set_ylim(min(axes.get_ylim()[0], 0.3), max(axes.get_ylim()[1], 10))
    return charts.finish(figure)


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
            colour = charts.COLOURS[rows["method"].iloc[0]]
            axes.step(rows["t_s"], rows[column], where="post", color=colour, lw=1.1, label=label)
        axes.set_ylabel(f"{column[0]} (px)")
    clock_us = np.arange(0, excerpt["t_us"].max() + 1000, 1000)
    codes = {
        label: pd.Categorical(rows_at(rows, clock_us)["state"], STATES).codes
        for label, rows in methods.items()
    }
    charts.strips(states, codes, _STATE_COLOURS, len(clock_us) / 1e3)
    for state, colour in zip(STATES, _STATE_COLOURS, strict=True):
        states.plot([], [], "s", color=colour, label=state)
    charts.title(across, origin, name)
    return charts.finish(figure)
