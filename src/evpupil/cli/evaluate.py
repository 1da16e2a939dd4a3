"""evpupil evaluate: a track against labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.cli import shared
from evpupil.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from evpupil.metrics import Scores

_CENTRE = ["x_px", "y_px"]


def evaluate(
    track: shared.TrackFile,
    labels: Annotated[
        Path,
        typer.Argument(
            help="A table of time, x, y and optionally closed; or a dataset's own label file."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the scores as csv.")
    ] = None,
    offset_us: Annotated[
        int | None,
        typer.Option(
            help="Added to the labels' times.", show_default="0; 5000 for labels on frames"
        ),
    ] = None,
    time_unit: shared.TimeUnit = None,
    eye: shared.Eye = None,
) -> None:
    """Score a track against labelled pupil centres."""
    from evpupil.cli.outputs import protect
    from evpupil.files import atomic_path
    from evpupil.io.labels import coverage_fault
    from evpupil.io.tracks.eyes import one_eye
    from evpupil.io.tracks.reading import read_track, recorded_span

    if output:
        protect(output, "a table of scores", rb"\Ametric,value,n", track, labels)
    rows = one_eye(read_track(track, [*_CENTRE, "major_px"]), eye)
    if rows.empty:
        raise InputError(f"{track} has no rows to score")
    first, last = recorded_span(rows.attrs) or (rows["t_us"].iloc[0], rows["t_us"].iloc[-1])
    size = (rows.attrs["width"], rows.attrs["height"]) if rows.attrs.get("width") else None
    table = _read_labels(labels, (first, last), size, offset_us, time_unit)
    during = table["t_us"].between(first, last)
    if not during.any():
        raise InputError(
            f"no label lies within the recording, which runs from {first} to {last} us, while the "
            f"labels run from {table['t_us'].min()} to {table['t_us'].max()}; "
            "check --time-unit and --offset-us"
        )
    if not during.all():
        shared.say(f"warning: labels outside the recording, left out: {(~during).sum():,}")
    if fault := coverage_fault(table["t_us"], first, last):
        shared.say(f"warning: {labels}: {fault}")
    scores = _score(rows, table[during]).items()
    print(f"{'metric':<16}{'value':>9}{'n':>9}")
    print("\n".join(f"{name:<16}{value:>9.3f}{n:>9}" for name, (value, n) in scores))
    if output:
        with atomic_path(output) as partial:
            lines = (f"{name},{value if n else ''},{n}\n" for name, (value, n) in scores)
            partial.write_text("metric,value,n\n" + "".join(lines))


def _read_labels(
    path: Path,
    span_us: tuple[int, int],
    size: tuple[int, int] | None,
    offset_us: int | None,
    time_unit: str | None,
) -> pd.DataFrame:
    from evpupil.datasets.discovery import dataset_of_labels
    from evpupil.datasets.settings import Labels
    from evpupil.io.labels import read_labels

    if dataset := dataset_of_labels(path):
        table = dataset.read_labels(path, span_us, size)
    else:
        table = read_labels(path, span_us[1] - span_us[0], size, time_unit)
    if offset_us is None:
        offset_us = Labels().exposure_offset_us if "frame" in table else 0
    return table.assign(t_us=table["t_us"] + offset_us)


def _score(track: pd.DataFrame, labels: pd.DataFrame) -> Scores:
    """Centres where the eye is open and has one; blinks if the labels say when it is closed."""
    from evpupil.metrics import centre_errors, centre_scores, flag_scores
    from evpupil.tracks import rows_at

    labels = labels.reindex(columns=["t_us", *_CENTRE, "closed"]).astype({"closed": float})
    rows = rows_at(track, labels["t_us"], _hold_us(track)).set_axis(labels.index)
    is_open = ~(labels["closed"] > 0) & labels[_CENTRE].notna().all(axis=1)
    errors = centre_errors(*(table.loc[is_open, _CENTRE].to_numpy() for table in (rows, labels)))
    pupils = rows.loc[is_open, "major_px"]
    if (errors > pupils).sum() > pupils.count() / 2:
        shared.say(
            "warning: most labels lie over a pupil's width from the track; check that they are "
            "of this eye and in the sensor's pixels, rather than screen targets"
        )
    scores = centre_scores(errors)
    if (known := labels["closed"].notna()).any():
        blinks = flag_scores(rows.loc[known, "state"] == "blink", labels.loc[known, "closed"])
        scores |= {f"blink_{name}": score for name, score in blinks.items()}
    return scores


def _hold_us(track: pd.DataFrame) -> float:
    """How long a row stands. Without a fixed rate, no step between rows counts as a gap."""
    steps = track["t_us"].diff().dropna()
    low, usual, high = steps.quantile([0.25, 0.5, 0.75]) if len(steps) else (0, 0, 0)
    return 1.5 * usual if high - low <= usual / 10 else steps.max()
