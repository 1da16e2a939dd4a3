"""evpupil bids: a track into a BIDS dataset."""

from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared


def bids(
    track: shared.TrackFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The dataset's folder, new or existing.")
    ],
    subject: Annotated[str, typer.Option(metavar="LABEL", help="As in sub-LABEL.")],
    task: Annotated[str, typer.Option(metavar="LABEL", help="As in task-LABEL.")],
    eye: Annotated[str, typer.Option(metavar="left|right", help="The eye that was recorded.")],
    session: Annotated[str | None, typer.Option(metavar="LABEL", help="As in ses-LABEL.")] = None,
    run: Annotated[int | None, typer.Option(min=0, metavar="N", help="As in run-N.")] = None,
    datatype: Annotated[
        str, typer.Option(metavar="NAME", help="The folder: beh, or eeg, meg, func and so on.")
    ] = "beh",
    start_time: Annotated[
        float,
        typer.Option(metavar="S", help="Seconds from the start of the EEG or scan to the track's."),
    ] = 0.0,
) -> None:
    """Add a track to a BIDS dataset, as eye-tracking files."""
    from evpupil.io.tracks.bids import Entities, write_bids
    from evpupil.io.tracks.reading import read_track

    entities = Entities(subject, task, eye, session, run, datatype)
    print(write_bids(read_track(track), output, entities, start_time))
