"""evpupil label: pictures of the events, on which to mark the pupil for `evpupil adapt`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared
from evpupil.errors import InputError


def label(
    recording: Annotated[Path, typer.Argument(help="An event file.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A new folder.", show_default="NAME.pictures, here"),
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, max=1000, help="Pictures.")] = 40,
    model: Annotated[
        Path | None,
        typer.Option(help="The model whose uncertainty counts.", show_default="the shipped one"),
    ] = None,
    size: shared.Size = None,
    columns: shared.Columns = None,
    time_unit: shared.TimeUnit = None,
) -> None:
    """Draw varied and uncertain moments, for the VGG Image Annotator."""
    from evpupil.adaptation.pictures import choose_moments, write_pictures
    from evpupil.io.events.stream import stream_events

    folder = output or Path(f"{recording.stem}.pictures")
    if not recording.is_file():
        raise InputError(f"{recording} is not a file")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; give another output")
    read = partial(stream_events, recording, **shared.reading(size, None, columns, time_unit))
    if not len(moments := choose_moments(shared.with_progress(read()), count, model)):
        raise InputError(f"{recording} has too few events for a picture")
    write_pictures(folder, recording.stem, shared.with_progress(read()), moments)
    print(
        f"{folder}: {len(moments)} pictures. In the VGG Image Annotator, put a point on each "
        "pupil's centre, or a polyline along a closed eye. Export the annotations as csv, to "
        f"{recording.with_suffix('.labels.csv')}"
    )
