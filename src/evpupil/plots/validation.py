"""A validation as a picture of the screen: each target, and where the gaze fell."""

import os

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from evpupil.files import atomic_path

MARK = "evpupil validation"
"""Stands in the metadata of every such picture."""

_COLOURS = {"left": "#0072b2", "right": "#009e73"}
_MAIN_COLOUR = "#d55e00"
_MOST_LABELS = 30


def plot_validation(path: str | os.PathLike[str], scores: pd.DataFrame, title: str = "") -> None:
    """Draw the result of `evpupil.validate` as a png. The numbers are of its last eye."""
    screen = scores.attrs["screen"]
    right, bottom = screen.to_degrees(screen.size_px)
    figure = Figure(figsize=(9, 1.3 + 8.3 * min(bottom / right, 1)), dpi=130, layout="constrained")
    ax = figure.subplots()
    ax.fill([-right, right, right, -right], [-bottom, -bottom, bottom, bottom], "#f4f4f4", zorder=0)
    for eye, part in scores.groupby("eye", sort=False):
        main = eye == scores["eye"].iloc[-1]
        colour = _MAIN_COLOUR if main else _COLOURS[str(eye)]
        targets = screen.to_degrees(part[["x_px", "y_px"]])
        gazes = screen.to_degrees(part[["gaze_x_px", "gaze_y_px"]])
        ax.plot(*np.stack([targets, gazes]).transpose(2, 0, 1), color=colour, linewidth=0.8)
        label = f"{eye or 'gaze'!s}: {part['accuracy_deg'].mean():.2f}°"
        ax.plot(*gazes.T, "o", color=colour, markersize=4 if main else 3, label=label)
    for target, gaze, (_, row) in zip(targets, gazes, part.iterrows(), strict=True):
        ax.add_patch(Circle(gaze, row["sd_deg"], color=_MAIN_COLOUR, alpha=0.25, linewidth=0))
        if len(part) <= _MOST_LABELS:
            text = f"{row['accuracy_deg']:.2f}°" if row["accuracy_deg"] >= 0 else "no gaze"
            text += f"\n{row['data_loss']:.0%} lost" * (0.005 < row["data_loss"] < 1)
            ax.annotate(text, target, (0, -14), textcoords="offset points", ha="center", va="top")
    ax.plot(*targets.T, "k+", markersize=11, markeredgewidth=0.8, label="target")
    ax.plot([], "o", color=_MAIN_COLOUR, alpha=0.25, markersize=9, label="SD")
    ax.set(xlabel="right (degrees)", ylabel="down (degrees)", aspect="equal")
    ax.margins(0.02)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(title, parse_math=False)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    with atomic_path(path) as partial:
        figure.savefig(partial, format="png", metadata={"Description": MARK})
