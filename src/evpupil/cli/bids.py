"""evpupil bids: tracks into a BIDS dataset."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from evpupil.cli import shared

_FROM_NAME = "from the track's name"


def bids(
    tracks: shared.TrackFiles,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The dataset's folder, new or existing.")
    ],
    subject: Annotated[
        str | None, typer.Option(metavar="LABEL", help="As in sub-LABEL.", show_default=_FROM_NAME)
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="LABEL", help="As in task-LABEL.", show_default=_FROM_NAME)
    ] = None,
    eye: Annotated[
        str | None,
        typer.Option(metavar="left|right", help="The eye, where the track does not say."),
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="LABEL", help="As in ses-LABEL.")] = None,
    run: Annotated[int | None, typer.Option(min=0, metavar="N", help="As in run-N.")] = None,
    datatype: Annotated[
        str, typer.Option(metavar="NAME", help="The folder: beh, or eeg, meg, func and so on.")
    ] = "beh",
    start_time: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="Seconds from the start of the EEG or scan to the track's.",
            show_default="0, or in step with the run's other eye",
        ),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Samples per second.", show_default="the track's"),
    ] = None,
    jobs: shared.Jobs = None,
) -> None:
    """Add tracks to a BIDS dataset, as eye-tracking files."""
    from evpupil.io.tracks.bids.entities import Entities

    given = {"subject": subject, "task": task, "session": session, "run": run, "datatype": datatype}
    runs = {track: Entities.named_in(track, **given) for track in tracks}
    if len(set(runs.values())) < len(runs):
        jobs = 1  # A run's second eye is aligned with its first.
    work = partial(_add, root=output, eye=eye, start_time_s=start_time, rate_hz=rate)
    arguments = [(track, asdict(entities)) for track, entities in runs.items()]
    for tables in shared.for_each_file(work, arguments, jobs):
        print(*tables, sep="\n")


def _add(track: Path, entities: dict[str, Any], **options: Any) -> list[Path]:
    from evpupil.io.tracks.bids import write_bids
    from evpupil.io.tracks.reading import track_batches

    return write_bids(track_batches(track), **entities, **options)
