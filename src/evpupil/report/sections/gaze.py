"""Gaze: the second paper's three tables, the calibrated estimator, Tobii and saccades."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from evpupil.datasets.registry import DATASETS
from evpupil.report import charts, published, words
from evpupil.report.sections.blinks import MATCHES
from evpupil.report.sources import Results, select
from evpupil.report.tables import Table, groups, score_table

_PROTOCOLS = ("within_user", "across_users")
_ACCURACY = {"mse": "MSE", "error_deg": "Error (degrees)", "n:error_deg": "n"}
_SKIPPING = {
    "mse": "MSE, kept frames",
    "error_deg": "Degrees, kept frames",
    "mse_all_frames": "MSE, all frames",
    "error_deg_all_frames": "Degrees, all frames",
    "kept_share": "Kept (%)",
    "n:mse": "n, kept",
}
_BRIDGING = {
    "error_deg": "Degrees, blinks bridged",
    "error_deg_unbridged": "Degrees, last gaze held",
    "n:error_deg": "n",
    "error_deg_found": "Degrees, frames with a pupil",
    "n:error_deg_found": "n, with a pupil",
}


def build(results: Results) -> dict[str, Any]:
    gaze = results.pooled(task="gaze")
    screen = select(gaze, protocol=_PROTOCOLS)
    targets = select(screen, reference="target")
    networks = select(targets, method=["cnn_lstm", "cnn_lstm_no_skip"])
    compared = ["cnn_lstm", "calibrated", "centre"]
    keys = ["dataset", "protocol", "method"]
    with_tobii = [name for name, dataset in DATASETS.items() if dataset.has_gaze_reference]
    saccades = results.detail("saccades")
    return {
        "accuracy": score_table(
            select(screen, method=compared),
            ["dataset", "reference", *keys[1:]],
            _ACCURACY,
            protocol="Protocol",
        ),
        "bridging": score_table(select(targets, method="calibrated"), ["dataset"], _BRIDGING),
        "skipping": score_table(networks, keys, _SKIPPING, protocol="Protocol"),
        "run_time": score_table(
            select(gaze, metric="step_ms"),
            keys,
            {"step_ms": "One frame (ms)", "n:step_ms": "n"},
            protocol="Protocol",
        ),
        "published": Table(
            ["Method", "MSE within a user", "MSE across users", "One inference (ms)"],
            [[method, *figures] for method, figures in published.GAZE.items()],
        ),
        "users": score_table(
            results.by_user(task="gaze", protocol=_PROTOCOLS, reference="target"),
            ["dataset", "protocol", "user", "method"],
            _ACCURACY,
            protocol="Protocol",
        ),
        "trace": _trace(results),
        "tobii": score_table(
            select(gaze, reference="tobii"),
            ["dataset", "method"],
            {"error_deg": "Error (degrees)", "found": "Found (%)", "n:error_deg": "n"},
        ),
        "tobii_skipped": list(
            select(results.skipped, task="gaze", dataset=with_tobii).get("reason", ())
        ),
        "saccades": score_table(
            select(gaze, method="movements"), ["dataset", "reference"], MATCHES
        ),
        "main_sequence": charts.by_dataset(saccades, _main_sequence, height=3),
        "simulated_saccades": any(saccades.get("simulated", ())),
    }


def _trace(results: Results) -> tuple[str, bool] | None:
    """The first user's test stretch, and whether it is simulated."""
    traces = results.detail("traces")
    if traces.empty:
        return None
    (origin, user), rows = next(groups(traces, "dataset", "user"))
    figure, all_axes = charts.timeline([1.3, 1.3])
    for axes, column in zip(all_axes, ("x_px", "y_px"), strict=True):
        for method, width in (("target", 5), ("cnn_lstm", 1), ("calibrated", 1)):
            if len(own := select(rows, method=method)):
                colour = charts.WASH if method == "target" else charts.colour(method)
                label = words.name("method", method)
                axes.plot(own[column].to_numpy(), color=colour, lw=width, label=label)
        axes.set_ylabel(f"Screen {column[0]} (px)")
    all_axes[-1].set_xlabel("Test frame")
    charts.title(all_axes[0], origin, f"user {user}")
    return charts.finish(figure), origin.simulated


def _main_sequence(axes: Axes, saccades: pd.DataFrame) -> None:
    for source, label, style in (
        ("truth", words.name("reference", "truth"), {"color": charts.GREY, "fillstyle": "none"}),
        ("tracked", "found in the track", {"color": charts.TEAL, "ms": 3}),
    ):
        if len(own := select(saccades, source=source)):
            points = own["amplitude_deg"], own["peak_velocity_deg_s"]
            axes.plot(*points, "o", label=label, rasterized=len(own) > 500, **style)
    axes.set(xlabel="Amplitude (degrees)", ylabel="Peak velocity (degrees/s)")
    axes.set(xlim=(0, None), ylim=(0, None))
