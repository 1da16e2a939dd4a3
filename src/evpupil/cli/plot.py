"""evpupil plot: a track's traces."""

import math
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared


def plot(
    track: shared.TrackFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .png, .svg or .pdf.", show_default="TRACK.png"),
    ] = None,
    start: shared.Start = 0,
    duration: shared.Duration = None,
) -> None:
    """Plot a track's centre, axes, gaze and confidence against time."""
    from evpupil.io.tracks.reading import read_track
    from evpupil.plots.traces import plot_track

    rows = read_track(track)
    output = output or track.with_suffix(".png")
    shared.protect_inputs(output, track)
    plot_track(output, rows, track.name, start, duration or math.inf)
    print(output)
