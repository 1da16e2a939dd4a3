"""The look that all charts share, and the charts that several sections draw."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from evpupil.report import words
from evpupil.report.tables import groups

INK, GREY, WASH, PALE, SIMULATED = "#1d2733", "#98a2ae", "#bfc5ce", "#e6e9ed", "#a3195b"
COLOURS = {
    **dict.fromkeys(("default", "calibrated"), "#0b7a8c"),
    **dict.fromkeys(("thesis", "cnn_lstm", "box_rule"), "#e07b1a"),
    "retrained": "#6b4fbb",
}
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "text.parse_math": False,  # Recordings' names are the user's text.
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": PALE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evpupil",
}
WIDTH_INCHES = 9.6
DODGE = {"default": -0.15, "retrained": 0, "thesis": 0.15}
"""How far aside each method is drawn, in steps of the axis, so that none hides another."""


def data_uri(content: bytes, kind: str) -> str:
    """A picture as an address that holds it, so that the page needs no other file."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def panels(count: int, columns: int = 3, height: float = 2.7) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with `count` panels in rows of equal length."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(WIDTH_INCHES, 0.3 + height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def timeline(heights: Sequence[float]) -> tuple[Figure, list[Axes]]:
    """Panels one above the other, of these heights in inches, that share a time axis."""
    figure = Figure(figsize=(WIDTH_INCHES, 0.9 + sum(heights)), layout="constrained")
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    axes[-1].set_xlabel("Time (s)")
    return figure, list(axes)


def title(axes: Axes, origin: words.Origin, *details: str) -> None:
    """Name a panel's data, so that a picture cut from the page still says if it is simulated."""
    text = "\n".join([str(origin), *details])
    axes.set_title(text, color=SIMULATED if origin.simulated else INK)


def log_axis(axes: Axes, which: str) -> None:
    """Make the axis "x" or "y" logarithmic, with plain numbers."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def strips(axes: Axes, rows: Mapping[str, ArrayLike], colours: Sequence[str], end_s: float) -> None:
    """Named bands of colour from time 0, each a series of indices into `colours`; -1 is blank."""
    palette = np.array([to_rgb(colour) for colour in (*colours, "white")])
    for place, series in enumerate(rows.values()):
        extent = (0, end_s, place + 0.4, place - 0.4)
        axes.imshow(palette[np.asarray(series)][None], aspect="auto", extent=extent)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlim=(0, end_s))
    axes.grid(False)


def finish(figure: Figure) -> str:
    """The figure as an SVG address, under one legend for all its panels."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        figure.legend(entries.values(), entries, loc="outside upper right", ncols=len(entries))
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    return data_uri(content.getvalue(), "svg+xml")


def error_curves(errors: pd.DataFrame) -> str | None:
    """For each dataset, the share of cases within each error. Misses keep a curve below 100%.

    Args:
        errors: Has `error_px` and its count `n`, for one reference and protocol a method.
    """
    datasets = list(groups(errors, "dataset", "reference"))
    if not datasets:
        return None
    figure, all_axes = panels(len(datasets))
    limits = np.geomspace(0.1, 100, 121)
    for axes, ((origin, reference), rows) in zip(all_axes, datasets, strict=True):
        for (label, protocol), own in groups(rows, "method", "protocol"):
            within = [own["n"][own["error_px"] <= limit * 1.0001].sum() for limit in limits]
            axes.plot(
                limits,
                100 * np.array(within) / own["n"].sum(),
                "-" if protocol == "unseen" else "--",
                color=COLOURS[own["method"].iloc[0]],
                label=f"{label}, {protocol} users",
            )
        title(axes, origin, f"against {reference}")
        log_axis(axes, "x")
        axes.set(xlabel="Centre error (px)", ylabel="Cases within (%)")
        axes.set(xlim=(0.1, 100), ylim=(0, 101))
    return finish(figure)


def user_dots(metrics: pd.DataFrame) -> str | None:
    """Each user's P5 by method, from the tidy metrics of single users."""
    p5 = metrics[metrics["metric"] == "p5"]
    best = words.rank(p5["reference"]).groupby([p5["dataset"], p5["user"]]).transform("min")
    p5 = p5[words.rank(p5["reference"]) == best]
    datasets = [pair for pair in groups(p5, "dataset") if pair[1]["user"].nunique() > 1]
    if not datasets:
        return None
    crowded = max(rows["user"].nunique() for _, rows in datasets) > 12
    figure, all_axes = panels(len(datasets), 1 if crowded else 3, 2)
    for axes, ((origin,), rows) in zip(all_axes, datasets, strict=True):
        users = sorted(rows["user"].unique(), key=int)
        for (label, protocol), own in groups(rows, "method", "protocol"):
            method = own["method"].iloc[0]
            colour = COLOURS[method]
            axes.plot(
                [users.index(user) + DODGE[method] for user in own["user"]],
                own["value"],
                "o",
                color=colour,
                markerfacecolor=colour if protocol == "unseen" else "none",
                markersize=5,
                label=f"{label}, {protocol}",
            )
        title(axes, origin)
        axes.set_xticks(range(len(users)), users, fontsize=8)
        axes.set(xlabel="User", ylabel="P5 (%)", xlim=(-0.7, len(users) - 0.3))
        axes.set_ylim(min(rows["value"].min(), 90) - 5, 104)
    return finish(figure)
