"""evpupil plot: tracks' traces."""

import math
import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared
from evpupil.cli.outputs import names_in_folder, protect, source_digest
from evpupil.errors import InputError
from evpupil.plots import MARK


def plot(
    tracks: shared.TrackFiles,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A .png, .svg or .pdf; or a folder.", show_default="TRACK.png"
        ),
    ] = None,
    start: shared.Start = 0,
    duration: shared.Duration = None,
    jobs: shared.Jobs = None,
) -> None:
    """Plot each track's centre, axes, gaze and confidence against time."""
    tracks = list(dict.fromkeys(tracks))
    if output is None:
        outputs = [track.with_suffix(".png") for track in tracks]
    elif output.is_dir() or not output.suffix:
        outputs = [output / f"{name}.png" for name in names_in_folder(tracks)]
    else:
        outputs = [output]
    if len(set(outputs)) < len(tracks):
        raise InputError("these tracks would share a plot; give a folder with -o")
    work = partial(_plot, outputs == [output], start, duration or math.inf)
    for path in shared.for_each_file(work, list(zip(tracks, outputs, strict=True)), jobs):
        print(path)


def _plot(
    named_by_user: bool, start_s: float, duration_s: float, track: Path, output: Path
) -> Path:
    from evpupil.io.tracks.reading import track_batches
    from evpupil.plots.traces import COLUMNS, plot_track

    # By its place, not its content, so that a track that was made again is plotted again.
    source = source_digest(os.path.relpath(track, output.parent))
    protect(output, "a plot", MARK.encode(), track, source=None if named_by_user else source)
    plot_track(
        output, track_batches(track, COLUMNS), track.name, start_s, duration_s, source=source
    )
    return output
