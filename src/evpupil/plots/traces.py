"""A track's traces as a figure."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io.tracks.eyes import EYES, PREFIXES, STATE_COLUMNS, is_binocular
from evpupil.io.tracks.sampling import Batches, first_and_all
from evpupil.io.tracks.triggers import triggers_of
from evpupil.plots import MARK

SUFFIXES = (".png", ".svg", ".pdf")
_PANELS = {
    "x (px)": {"x_px": "pupil"},
    "y (px)": {"y_px": "pupil"},
    "axes (px)": {"major_px": "major", "minor_px": "minor"},
    "diameter (mm)": {"pupil_mm": "pupil"},
    "gaze (deg)": {"gaze_x_deg": "right", "gaze_y_deg": "down"},
    "vergence (deg)": {"vergence_deg": "vergence"},
    "confidence": {"confidence": "confidence"},
}
COLUMNS = [column for lines in _PANELS.values() for column in lines]
"""What a plot needs of a track, beside its times and states."""
_COLOURS, _EYE_COLOURS = ("#0072b2", "#009e73"), ("#0072b2", "#d55e00")
_SHADES = {"blink": "#f5d9a8", "lost": "#dddddd"}
_MAX_POINTS = 20_000
_MAX_TRIGGERS = 2000


def plot_track(
    path: str | os.PathLike[str],
    track: Batches,
    title: str = "",
    start_s: float = 0,
    duration_s: float = np.inf,
    truth: pd.DataFrame | None = None,
    stills: Mapping[int, NDArray[np.uint8]] | None = None,
    source: str = "",
) -> None:
    """Plot centre, axes, any gaze, and confidence against time, shading `blink` and `lost`.

    Of two eyes, the left is shaded in the upper half of each panel, and the right in the lower.

    Args:
        start_s: From the first row.
        truth: A reference with `t_us` and some of the track's columns, drawn dashed.
        stills: Images to show above the traces, by their `t_us`.
        source: What tells this track from others, for the file's `MARK`.
    """
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}")
    first, parts = first_and_all(track)
    first_us, panels = first["t_us"].iloc[0], _panels(first)
    columns = [column for lines in panels.values() for column in lines]
    traces = _gather(parts, columns, first_us, start_s, start_s + duration_s)
    if len(t := traces["t_s"]) < 2:
        raise InputError(f"the track has fewer than two rows to plot from {start_s:g} s on")
    heights = [1.9 * bool(stills), 1.15 * len(panels) + 0.6]
    figure = Figure(figsize=(10, sum(heights)), dpi=130, layout="constrained")
    halves = figure.subfigures(2, squeeze=False, height_ratios=heights) if stills else None
    above, below = (figure, figure) if halves is None else halves[:, 0]
    figure.suptitle(title, parse_math=False)
    axes = below.subplots(len(panels), sharex=True)
    shades = [_spans(t, traces[name]) for name in STATE_COLUMNS if name in traces]
    for ax, (label, lines) in zip(axes, panels.items(), strict=True):
        _panel(ax, traces, lines, shades)
        ax.set_ylabel(label)
        if truth is not None and set(lines) <= set(truth):
            ax.plot((truth["t_us"] - first_us) / 1e6, truth[list(lines)], "k--", linewidth=0.7)
    axes[-1].set(xlabel="time (s)", xlim=t[[0, -1]], ylim=(-0.05, 1.05))
    key = [Patch(color=shade, label=state) for state, shade in _SHADES.items()]
    known = [] if truth is None else axes[0].plot([], "k--", linewidth=0.7, label="truth")
    onsets_s = (triggers_of(first).query("value == 1")["t_us"] - first_us) / 1e6
    if len(onsets_s := onsets_s[onsets_s.between(t[0], t[-1])]):
        onsets_s = onsets_s[
            np.diff((onsets_s - t[0]) // (np.ptp(t) / _MAX_TRIGGERS), prepend=-1) > 0
        ]
        top, transform = np.ones(len(onsets_s)), axes[0].get_xaxis_transform()
        known += axes[0].plot(
            onsets_s, top, "k|", transform=transform, clip_on=False, label="trigger"
        )
    below.legend(handles=[*key, *known], loc="outside upper right", ncols=4, frameon=False)
    if stills:
        row = above.subplots(1, len(stills), squeeze=False)[0]
        for ax, (t_us, image) in zip(row, stills.items(), strict=True):
            ax.imshow(image)
            ax.set_axis_off()
            ax.set_title(f"{(t_us - first_us) / 1e6:.2f} s", fontsize="medium")
    with atomic_path(path) as partial:
        figure.savefig(partial, metadata={"Creator": MARK + source})


def _panels(track: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Each panel's columns and their labels. Eyes share a panel, unless they are combined."""
    panels = {}
    for label, lines in _PANELS.items():
        if set(lines) <= set(track):
            panels[label] = lines
        elif is_binocular(track) and PREFIXES[0] + (column := next(iter(lines))) in track:
            name = label if len(lines) == 1 else f"{lines[column]} {label.split()[-1]}"
            panels[name] = {f"{eye}_{column}": f"{eye} eye" for eye in EYES}
    return panels


def _gather(
    parts: Iterable[pd.DataFrame], columns: list[str], first_us: int, start_s: float, stop_s: float
) -> dict[str, NDArray]:
    """`t_s`, the columns as float32, and each state as 1 + its place in `_SHADES`, or 0."""
    pieces = defaultdict(list)
    for part in parts:
        t_s = (part["t_us"].to_numpy() - first_us) / 1e6
        shown = slice(np.searchsorted(t_s, start_s), np.searchsorted(t_s, stop_s, side="right"))
        pieces["t_s"].append(t_s[shown])
        for column in columns:
            pieces[column].append(part[column].to_numpy()[shown].astype(np.float32))
        for column in set(STATE_COLUMNS).intersection(part):
            found = [(part[column] == state).to_numpy()[shown] for state in _SHADES]
            pieces[column].append(np.select(found, np.arange(1, len(found) + 1, dtype=np.uint8)))
    return {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}


def _spans(t: NDArray, states: NDArray) -> dict[str, NDArray]:
    """For each shade, its stretches' starts and lengths. Gaps too brief to see are closed."""
    spans = {}
    for code, shade in enumerate(_SHADES.values(), 1):
        edges = np.flatnonzero(np.diff(states == code, prepend=False, append=False))
        times = t[np.minimum(edges, len(t) - 1)]
        unseen = 1 + 2 * np.flatnonzero(times[2::2] - times[1:-1:2] < np.ptp(t) / _MAX_POINTS)
        starts, ends = np.delete(times, [*unseen, *unseen + 1]).reshape(-1, 2).T
        spans[shade] = np.column_stack([starts, ends - starts])
    return spans


def _panel(
    ax: Axes, traces: dict[str, NDArray], lines: dict[str, str], shades: list[dict[str, NDArray]]
) -> None:
    colours = _EYE_COLOURS if next(iter(lines)).startswith(PREFIXES) else _COLOURS
    for (column, name), colour in zip(lines.items(), colours, strict=False):
        ax.plot(*_envelope(traces["t_s"], traces[column]), color=colour, linewidth=1.2, label=name)
    height, transform = 1 / len(shades), ax.get_xaxis_transform()
    for place, eye in enumerate(shades, 1):
        for shade, spans in eye.items():
            band = (1 - place * height, height)
            ax.broken_barh(spans.tolist(), band, transform=transform, color=shade, linewidth=0)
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
