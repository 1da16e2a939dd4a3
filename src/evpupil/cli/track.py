"""evpupil track: its options, and where each recording's track goes."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared
from evpupil.errors import InputError
from evpupil.tracking.methods import DEFAULT_METHOD, METHODS

Method = StrEnum("Method", list(METHODS))  # type: ignore[misc]


class Format(StrEnum):
    csv = "csv"
    parquet = "parquet"


def track(
    sources: Annotated[
        list[str], typer.Argument(help="Event files; or, live, tcp://HOST:PORT or usb://[SERIAL].")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="A .csv or .parquet file, or a folder for NAME_pupil.csv."
        ),
    ] = Path(),
    method: Annotated[Method, typer.Option(help="The tracker.")] = Method[DEFAULT_METHOD],
    model: Annotated[
        Path | None, typer.Option(help="An ONNX model, in place of any that ships.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Rows per second.", show_default="1000")
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="For files: use later events too, for a better track.")
    ] = False,
    calibration: Annotated[
        Path | None, typer.Option(help="From `evpupil calibrate`; adds gaze columns.")
    ] = None,
    bridge_blinks: Annotated[
        bool,
        typer.Option(
            "--bridge-blinks", help="Guess the gaze during blinks, from the movement before them."
        ),
    ] = False,
    lsl: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Also publish the rows to the local network as this Lab Streaming Layer stream. "
            "A file is then replayed in real time.",
        ),
    ] = None,
    eye: Annotated[
        str | None,
        typer.Option(
            metavar="left|right|both",
            help="The eye that was recorded; both, for two cameras in one file.",
            show_default="from the camera's name",
        ),
    ] = None,
    right: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="The right eye's, which makes the source the left's."),
    ] = None,
    size: shared.Size = None,
    camera: shared.Camera = None,
    columns: shared.Columns = None,
    time_unit: shared.TimeUnit = None,
    file_format: Annotated[
        Format, typer.Option("--format", help="Of the tracks written into a folder.")
    ] = Format.csv,
    jobs: shared.Jobs = None,
) -> None:
    """Track the pupil in recordings or a live stream."""
    from evpupil.cli.tracking_job import TrackingJob
    from evpupil.io.events.stream import is_live

    sources = list(dict.fromkeys(sources))
    if len(sources) > 1 and (lsl or right or any(map(is_live, sources))):
        raise InputError("a live source, --right and --lsl take one source at a time")
    if offline and lsl:
        raise InputError("--offline uses later events, so it cannot go with --lsl")
    outputs = output_paths(sources, output, f".{file_format}")
    job = TrackingJob(
        shared.reading(size, camera, columns, time_unit) | {"eye": eye, "right": right},
        {"method": method.value, "model": model, "rate_hz": rate, "offline": offline},
        calibration,
        bridge_blinks,
        lsl,
        named_by_user=outputs == [output],
    )
    for outcome in shared.for_each_file(job.run, list(zip(sources, outputs, strict=True)), jobs):
        for warning in outcome.warnings:
            shared.say(f"warning: {warning}")
        print(outcome.summary)


def output_paths(sources: list[str], output: Path, suffix: str) -> list[Path]:
    """A track's path for each source."""
    from evpupil.cli.outputs import names_in_folder
    from evpupil.io.events.stream import is_live
    from evpupil.io.tracks.files import SUFFIXES, check_track_path

    names_a_track = output.suffix.lower() in SUFFIXES
    if len(sources) == 1 and (names_a_track or (output.suffix and not output.is_dir())):
        return [check_track_path(output)]
    if names_a_track or output.is_file():
        raise InputError(f"{output} names a file, but a folder is needed for these tracks")
    names = ["live"] if is_live(sources[0]) else names_in_folder(sources)
    return [output / f"{name}_pupil{suffix}" for name in names]
