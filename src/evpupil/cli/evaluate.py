"""evpupil evaluate: a track against labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evpupil.cli import shared
from evpupil.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from evpupil.metrics import Scores

_CENTRE = {
    f"{axis}_px": (
        f"{axis}_px",
        axis,
        f"c{axis}",
        f"center_{axis}",
        f"centre_{axis}",
        f"pupil_{axis}",
    )
    for axis in "xy"
}
_CLOSED = {"closed": ("closed", "blink", "eye_closed")}
_WORDS = {"yes": 1, "no": 0, "closed": 1, "open": 0}


def evaluate(
    track: shared.TrackFile,
    labels: Annotated[
        Path,
        typer.Argument(
            help="A table of time, x, y and optionally closed; or EV-Eye's or 3ET+'s label file."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the scores as csv.")
    ] = None,
    offset_us: Annotated[
        int | None,
        typer.Option(help="Added to the labels' times.", show_default="0; 5000 for EV-Eye"),
    ] = None,
    time_unit: shared.TimeUnit = None,
) -> None:
    """Score a track against labelled pupil centres."""
    from evpupil.files import atomic_path
    from evpupil.io.tracks.files import side_file
    from evpupil.io.tracks.reading import read_track

    if output:
        shared.protect_inputs(output, track, side_file(track), labels)
        shared.protect_others(output, "a table of scores", b"metric,value,n")
    rows = read_track(track)
    if rows.empty:
        raise InputError(f"{track} has no rows to score")
    first = rows.attrs.get("first_t_us", rows["t_us"].iloc[0])
    last = rows.attrs.get("last_t_us", rows["t_us"].iloc[-1])
    table = _read_labels(labels, first, last, offset_us, time_unit)
    during = table["t_us"].between(first, last)
    if not during.any():
        raise InputError(
            f"no label lies within the recording, which runs from {first} to {last} us, while the "
            f"labels run from {table['t_us'].min()} to {table['t_us'].max()}; "
            "check --time-unit and --offset-us"
        )
    if not during.all():
        shared.say(f"warning: labels outside the recording, left out: {(~during).sum():,}")
    scores = _score(rows, table[during]).items()
    print(f"{'metric':<16}{'value':>9}{'n':>9}")
    print("\n".join(f"{name:<16}{value:>9.3f}{n:>9}" for name, (value, n) in scores))
    if output:
        with atomic_path(output) as partial:
            lines = (f"{name},{value if n else ''},{n}\n" for name, (value, n) in scores)
            partial.write_text("metric,value,n\n" + "".join(lines))


def _read_labels(
    path: Path, first_us: int, last_us: int, offset_us: int | None, time_unit: str | None
) -> pd.DataFrame:
    from evpupil.datasets import ev_eye, three_et
    from evpupil.datasets.settings import Labels
    from evpupil.io.tables import read_timed_table

    with path.open("rb") as file:
        start = file.read(4096).lower()
    if b"region_shape_attributes" in start:
        table = ev_eye.read_labels(path, (first_us, last_us))
        offset_us = Labels().exposure_offset_us if offset_us is None else offset_us
    elif start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"("):
        table = three_et.read_labels(path)
    else:
        table = read_timed_table(path, _CENTRE, _CLOSED, time_unit, last_us - first_us, _WORDS)
    return table.assign(t_us=table["t_us"] + (offset_us or 0))


def _score(track: pd.DataFrame, labels: pd.DataFrame) -> Scores:
    """Centres where the eye is open and has one; blinks if the labels say when it is closed."""
    from evpupil.evaluation.track_scores import CENTRE, blink_scores
    from evpupil.metrics import centre_errors, centre_scores
    from evpupil.tracks import rows_at

    labels = labels.reindex(columns=["t_us", *CENTRE, "closed"]).astype({"closed": float})
    open_eye = labels[~(labels["closed"] > 0)].dropna(subset=CENTRE)
    found = rows_at(track, open_eye["t_us"])[CENTRE].to_numpy()
    scores = centre_scores(centre_errors(found, open_eye[CENTRE].to_numpy()))
    if labels["closed"].notna().any():
        scores |= {f"blink_{name}": score for name, score in blink_scores(track, labels).items()}
    return scores
