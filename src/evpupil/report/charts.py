"""The look that all charts share, and the charts that several sections draw."""

import base64
import io
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from evpupil.evaluation.protocols import RETRAINED
from evpupil.report import words
from evpupil.report.tables import best_rows, groups
from evpupil.tracking.methods import METHODS

INK, GREY, WASH, PALE, SIMULATED = "#1d2733", "#98a2ae", "#bfc5ce", "#e6e9ed", "#a3195b"
TEAL, ORANGE, PURPLE = "#0b7a8c", "#e07b1a", "#6b4fbb"
_COLOURS = {RETRAINED: PURPLE, "calibrated": TEAL, "cnn_lstm": ORANGE, "box_rule": ORANGE}
_COLOURS |= dict(zip(METHODS, (TEAL, ORANGE), strict=False))
_SPARE_COLOURS = ("#3f8f29", "#c23b70", "#2f62c9", "#8a5a2b", "#8f8a00")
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


def colour(method: str) -> str:
    """A method's colour, the same in every chart."""
    return _COLOURS.get(method) or _SPARE_COLOURS[crc32(method.encode()) % len(_SPARE_COLOURS)]


def dodges(rows: pd.DataFrame) -> dict[str, float]:
    """How far aside each method is drawn, in steps of the axis, so that none hides another."""
    methods = rows["method"].drop_duplicates().sort_values(key=words.rank)
    return dict(zip(methods, np.linspace(-0.3, 0.3, len(methods) + 2)[1:], strict=False))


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


def strips(axes: Axes, rows: Mapping[str, ArrayLike], key: Mapping[str, str], end_s: float) -> None:
    """Named bands from time 0, each a series of indices into the key's colours; -1 is blank."""
    palette = np.array([to_rgb(shade) for shade in (*key.values(), "white")])
    for label, shade in key.items():
        axes.plot([], [], "s", color=shade, label=label)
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


def by_dataset(
    table: pd.DataFrame, draw: Callable[[Axes, pd.DataFrame], None], *keys: str, **layout: Any
) -> str | None:
    """A panel for each dataset, and each reference if that is a key. None if there are no rows."""
    if not (parts := list(groups(table, "dataset", *keys))):
        return None
    figure, all_axes = panels(len(parts), **layout)
    for axes, ((origin, *reference), rows) in zip(all_axes, parts, strict=True):
        draw(axes, rows)
        title(axes, origin, *(f"against {name}" for name in reference))
    return finish(figure)


def error_curves(axes: Axes, errors: pd.DataFrame) -> None:
    """The share of cases within each `error_px`, counted by `n`. Misses keep a curve below 100%."""
    limits = np.geomspace(0.1, 100, 121)
    for (method, protocol), own in groups(errors, "method", "protocol"):
        within = [own["n"][own["error_px"] <= limit * 1.0001].sum() for limit in limits]
        shares, style = 100 * np.array(within) / own["n"].sum(), "--" if protocol == "seen" else "-"
        axes.plot(limits, shares, style, color=colour(method), label=f"{method}, {protocol} users")
    log_axis(axes, "x")
    axes.set(xlabel="Centre error (px)", ylabel="Cases within (%)", xlim=(0.1, 100), ylim=(0, 101))


def user_dots(metrics: pd.DataFrame) -> str | None:
    """Each user's P5 by method, from the tidy metrics of single users."""
    p5 = best_rows(metrics[metrics["metric"] == "p5"], "reference", "dataset", "user")
    users = p5.groupby("dataset")["user"].transform("nunique")
    return by_dataset(p5[users > 1], _dots, columns=1 if (users > 12).any() else 3, height=2)


def _dots(axes: Axes, rows: pd.DataFrame) -> None:
    users, aside = list(rows["user"].drop_duplicates().sort_values(key=words.rank)), dodges(rows)
    for (method, protocol), own in groups(rows, "method", "protocol"):
        places = [users.index(user) + aside[method] for user in own["user"]]
        label, fill = f"{method}, {protocol}", "none" if protocol == "seen" else None
        axes.plot(places, own["value"], "o", c=colour(method), mfc=fill, ms=5, label=label)
    upright = max(map(len, users)) > 3
    axes.set_xticks(range(len(users)), [u[:12] for u in users], fontsize=8, rotation=90 * upright)
    axes.set(xlabel="User", ylabel="P5 (%)", xlim=(-0.7, len(users) - 0.3))
    axes.set_ylim(min(rows["value"].min(), 90) - 5, 104)
