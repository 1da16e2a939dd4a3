"""evpupil track: its options, and where each recording's track goes."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared
from evpupil.errors import InputError


class Method(StrEnum):
    default = "default"
    thesis = "thesis"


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
    method: Annotated[Method, typer.Option(help="The tracker.")] = Method.default,
    model: Annotated[
        Path | None, typer.Option(help="An ONNX model from the workflow; `thesis` needs one.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Rows per second.", show_default="1000")
    ] = None,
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
    from evpupil.io.tracks.files import side_file
    from evpupil.io.tracks.reading import is_track

    sources = list(dict.fromkeys(sources))
    if len(sources) > 1 and (lsl or any(map(is_live, sources))):
        raise InputError("a live source, and --lsl, take one source at a time")
    outputs = output_paths(sources, output, f".{file_format}")
    inputs = [*map(Path, sources), model, calibration]
    for path in outputs:
        shared.protect_inputs(path, *inputs)
        shared.protect_inputs(side_file(path), *inputs)
        if path.exists() and is_live(sources[0]):
            raise InputError(f"{path} exists, and a live session never replaces a file")
        # Guards against `-o *.csv` and its like, which make a recording the output.
        if path.exists() and path.stat().st_size and not is_track(path):
            raise InputError(f"{path} exists and is not a track; give another output, or remove it")
    options = shared.reading(size, camera, columns, time_unit)
    job = TrackingJob(options, method.value, model, rate, calibration, bridge_blinks, lsl)
    failures = 0
    outcomes = shared.for_each(job.run, list(zip(sources, outputs, strict=True)), jobs)
    for source, outcome in zip(sources, outcomes, strict=True):
        if isinstance(outcome, Exception):
            failures += 1
            shared.say(f"error: {source}: {shared.explain(outcome).removeprefix(f'{source}: ')}")
            continue
        for warning in outcome.warnings:
            shared.say(f"warning: {warning}")
        print(outcome.summary)
    if failures:
        if len(sources) > 1:
            shared.say(f"{failures} of {len(sources)} recordings failed")
        raise typer.Exit(1)


def output_paths(sources: list[str], output: Path, suffix: str) -> list[Path]:
    """A track's path for each source. In a folder, names keep as much path as tells them apart."""
    from evpupil.io.events.stream import is_live
    from evpupil.io.tracks.files import SUFFIXES, check_track_path

    if len(sources) == 1 and output.suffix and not output.is_dir():
        return [check_track_path(output)]
    if output.is_file() or (output.suffix.lower() in SUFFIXES and not output.is_dir()):
        raise InputError(f"{output} names a file, but a folder is needed for these tracks")
    if is_live(sources[0]):
        return [output / f"live_pupil{suffix}"]
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 (keeps links)
    below = [path.relative_to(os.path.commonpath([p.parent for p in paths])) for path in paths]
    for names in (
        [path.stem for path in paths],
        ["_".join([*path.parent.parts, path.stem]) for path in below],
        ["_".join(path.parts).replace(".", "_") for path in below],
    ):
        if len({name.lower() for name in names}) == len(names):
            return [output / f"{name}_pupil{suffix}" for name in names]
    raise InputError("two of the recordings would give tracks of the same name")
