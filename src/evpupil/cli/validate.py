"""evpupil validate: a calibration's accuracy on new targets, and the correction of its drift."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.cli import shared
from evpupil.cli import targets as shown
from evpupil.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def validate(
    track: shared.TrackFile,
    targets: shown.TargetsFile,
    calibration: Annotated[Path, typer.Option(help="From `evpupil calibrate`.")] = Path(
        "calibration.json"
    ),
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A csv file. The picture goes beside it, as a png.",
            show_default="TRACK_validation.csv",
        ),
    ] = None,
    correct_drift: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the calibration, moved to meet the targets."),
    ] = None,
    eye: shared.Eye = None,
    offset_s: shown.Offset = None,
    time_unit: shared.TimeUnit = None,
    trigger_channel: shown.TriggerChannel = None,
    first_trigger: shown.FirstTrigger = None,
) -> None:
    """Measure a calibration's accuracy, precision and data loss on new targets."""
    from evpupil.cli.outputs import protect, source_digest
    from evpupil.files import atomic_path
    from evpupil.gaze.calibration import FORMAT, Calibration, validation
    from evpupil.plots.validation import MARK, plot_validation

    table_path = output or track.with_name(f"{track.stem}_validation.csv")
    if table_path.suffix.lower() != ".csv":
        raise InputError(f"{table_path}: the validation is csv, so its name must end in .csv")
    rows, fitted = shown.read_pupils(track, eye), Calibration.load(calibration)
    table, offset_us = shown.read_targets(
        targets, rows, offset_s, time_unit, trigger_channel, first_trigger
    )
    picture, inputs = table_path.with_suffix(".png"), (track, targets, calibration)
    source = source_digest(*inputs, eye)
    protect(
        table_path, "a validation", rb"\Aeye,target,", *inputs, source=None if output else source
    )
    protect(picture, "a picture of a validation", MARK.encode(), *inputs)
    if correct_drift:
        protect(correct_drift, "a calibration", FORMAT.encode(), *inputs)
        if correct_drift.resolve() in (table_path.resolve(), picture.resolve()):
            raise InputError(f"{correct_drift} is the validation's name; give another")

    scores = validation.validate(rows, table, fitted, offset_us)
    with atomic_path(table_path) as partial:
        scores.assign(source=source).to_csv(
            partial, index=False, float_format="%.4f", lineterminator="\n"
        )
    plot_validation(picture, scores, track.name)
    _describe(scores, estimated=offset_us is None)
    shared.say(f"wrote {table_path} and {picture}")
    if correct_drift:
        corrected = validation.correct_drift(rows, table, fitted, scores.attrs["offset_us"])
        replace(corrected, source=source).save(correct_drift)
        shared.say(f"wrote {correct_drift}, with the drift corrected")


def _describe(scores: pd.DataFrame, estimated: bool) -> None:
    from evpupil.gaze.calibration.validation import MEASURES

    formats = ["{:.2f}", "{:.3f}", "{:.3f}", "{:.0%}", "{:.0f}", "{:.0f}"]
    writers = {n: f.format for n, f in zip([*MEASURES, "x_px", "y_px"], formats, strict=True)}
    for eye, part in scores.groupby("eye", sort=False):
        print(
            part[["x_px", "y_px", *MEASURES]].to_string(index=False, formatters=writers, na_rep="")
        )
        mean = part[MEASURES].mean()
        print(
            f"{eye or 'gaze'!s}: accuracy {mean['accuracy_deg']:.2f} degrees "
            f"(worst {part['accuracy_deg'].max():.2f}), RMS {mean['rms_deg']:.3f}, "
            f"SD {mean['sd_deg']:.3f}, data loss {mean['data_loss']:.0%}\n"
        )
    print(f"clock offset: {scores.attrs['offset_us'] / 1e6:.3f} s{' (estimated)' * estimated}")
