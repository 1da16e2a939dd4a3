"""A track's traces as a figure."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path

SUFFIXES = (".png", ".svg", ".pdf")
_PANELS = {
    "x (px)": {"x_px": "pupil"},
    "y (px)": {"y_px": "pupil"},
    "axes (px)": {"major_px": "major", "minor_px": "minor"},
    "gaze (deg)": {"gaze_x_deg": "right", "gaze_y_deg": "down"},
    "confidence": {"confidence": "confidence"},
}
_COLOURS = ("#0072b2", "#009e73")
_SHADES = {"blink": "#f5d9a8", "lost": "#dddddd"}
_MAX_POINTS = 20_000


def plot_track(
    path: str | os.PathLike[str],
    track: pd.DataFrame,
    title: str = "",
    start_s: float = 0,
    duration_s: float = np.inf,
    truth: pd.DataFrame | None = None,
    stills: Mapping[int, NDArray[np.uint8]] | None = None,
) -> None:
    """Plot centre, axes, any gaze, and confidence against time, shading `blink` and `lost`.

    Args:
        start_s: From the first row.
        truth: A reference with `t_us` and some of the track's columns, drawn dashed.
        stills: Images to show above the traces, by their `t_us`.
    """
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}")
    first_us = track["t_us"].min()
    seconds = (track["t_us"] - first_us) / 1e6
    track = track.assign(t_s=seconds)[seconds.between(start_s, start_s + duration_s)]
    if len(track) < 2:
        raise InputError(f"the track has fewer than two rows to plot from {start_s:g} s on")
    panels = {label: lines for label, lines in _PANELS.items() if set(lines) <= set(track)}
    heights = [1.9 * bool(stills), 1.15 * len(panels) + 0.6]
    figure = Figure(figsize=(10, sum(heights)), dpi=130, layout="constrained")
    parts = figure.subfigures(2, squeeze=False, height_ratios=heights) if stills else None
    above, below = (figure, figure) if parts is None else parts[:, 0]
    figure.suptitle(title, parse_math=False)
    axes = below.subplots(len(panels), sharex=True)
    for ax, (label, lines) in zip(axes, panels.items(), strict=True):
        _panel(ax, track, lines)
        ax.set_ylabel(label)
        if truth is not None and set(lines) <= set(truth):
            ax.plot((truth["t_us"] - first_us) / 1e6, truth[list(lines)], "k--", linewidth=0.7)
    axes[-1].set(xlabel="time (s)", xlim=track["t_s"].iloc[[0, -1]], ylim=(-0.05, 1.05))
    key = [Patch(color=shade, label=state) for state, shade in _SHADES.items()]
    known = [] if truth is None else axes[0].plot([], "k--", linewidth=0.7, label="truth")
    below.legend(handles=[*key, *known], loc="outside upper right", ncols=3, frameon=False)
    if stills:
        row = above.subplots(1, len(stills), squeeze=False)[0]
        for ax, (t_us, image) in zip(row, stills.items(), strict=True):
            ax.imshow(image)
            ax.set_axis_off()
            ax.set_title(f"{(t_us - first_us) / 1e6:.2f} s", fontsize="medium")
    with atomic_path(path) as partial:
        figure.savefig(partial)


def _panel(ax: Axes, track: pd.DataFrame, lines: dict[str, str]) -> None:
    t = track["t_s"].to_numpy()
    for (column, name), colour in zip(lines.items(), _COLOURS, strict=False):
        ax.plot(*_envelope(t, track[column].to_numpy()), color=colour, linewidth=1.2, label=name)
    for state, shade in _SHADES.items():
        edges = np.flatnonzero(np.diff(track["state"] == state, prepend=False, append=False))
        starts, ends = t[np.minimum(edges, len(t) - 1)].reshape(-1, 2).T
        spans = list(zip(starts, ends - starts, strict=True))
        ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), color=shade, linewidth=0)
    ax.spines[["top", "right"]].set_visible(False)
    if len(lines) > 1:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handlelength=1)


def _envelope(t: NDArray, values: NDArray) -> tuple[NDArray, NDArray]:
    """A long trace as each short stretch's least and greatest value, so that no spike is lost."""
    if len(t) <= _MAX_POINTS:
        return t, values
    starts = np.linspace(0, len(t), _MAX_POINTS // 2, endpoint=False).astype(int)
    extremes = [extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax)]
    return t[starts].repeat(2), np.column_stack(extremes).ravel()
