"""An adaptation as a picture: the held-out labels, and the tracker before and after."""

import os

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from evpupil.files import atomic_path

MARK = "evpupil adaptation"
"""Stands in the metadata of every such picture."""

_COLOURS = {"before": "#d55e00", "after": "#0072b2"}
_MOST_LABELS = 400


def plot_adaptation(
    path: str | os.PathLike[str], before: pd.DataFrame, after: pd.DataFrame, held_out: str
) -> None:
    """Draw two tables of the same labels, with `track_x_px`, `track_y_px` and `error_px`."""
    figure = Figure(figsize=(11, 5), dpi=130, layout="constrained")
    axes = figure.subplot_mosaic([["x", "error"], ["y", "error"]], width_ratios=[2, 1])
    for name, table in {"before": before, "after": after}.items():
        is_open = table[table["closed"] == 0].reset_index(drop=True)
        shown, errors = is_open[:_MOST_LABELS], is_open["error_px"]
        for axis in "xy":
            axes[axis].plot(shown[f"track_{axis}_px"], ".-", color=_COLOURS[name], lw=0.8, ms=3)
        label = f"{name}: {errors.mean():.1f} px"
        axes["error"].ecdf(errors.clip(lower=0.01), color=_COLOURS[name], label=label)
    for axis in "xy":
        axes[axis].plot(shown[f"{axis}_px"], "k+", markersize=5, markeredgewidth=0.7, label="label")
        axes[axis].set(ylabel=f"{axis} (px)")
    axes["x"].legend(frameon=False)
    axes["y"].set(xlabel="held-out labels of open eyes, in order")
    axes["error"].set(xscale="log", xlabel="error (px)", ylabel="share of labels within it")
    axes["error"].set_yticks(np.linspace(0, 1, 5), ["0%", "25%", "50%", "75%", "100%"])
    axes["error"].xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}")
    axes["error"].minorticks_off()
    axes["error"].legend(frameon=False, loc="upper left")
    for ax in axes.values():
        ax.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Held out: {held_out}", parse_math=False)
    with atomic_path(path) as partial:
        figure.savefig(partial, format="png", metadata={"Description": MARK})
