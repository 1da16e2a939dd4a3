"""evpupil quality: one table and one page for many tracks."""

import os
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli import shared
from evpupil.cli.outputs import protect, source_digest
from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.plots import MARK


def quality(
    tracks: shared.TrackFiles,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .html or .csv, with the other beside it; or a folder.",
            show_default="quality.html",
        ),
    ] = None,
    jobs: shared.Jobs = None,
) -> None:
    """Compare tracks' data loss, precision and more, and flag those that need a second look."""
    import pandas as pd

    from evpupil.gaze.quality import COLUMNS
    from evpupil.gaze.quality import quality as measure
    from evpupil.io.tables import as_text
    from evpupil.plots.quality import write_quality_page

    tracks, name = list(dict.fromkeys(tracks)), output or Path()
    if name.is_dir() or not name.suffix:
        name /= "quality.html"
    if (suffix := name.suffix.lower()) not in (".html", ".csv"):
        raise InputError(f"{output}: the name must end in .html or .csv, or be a folder's")
    page, csv = (name if suffix == end else name.with_suffix(end) for end in (".html", ".csv"))
    source = source_digest(*sorted(os.path.relpath(track, page.parent) for track in tracks))
    protect(page, "a quality page", MARK.encode(), *tracks, source=None if output else source)
    protect(csv, "a quality table", rb"\Atrack,eye,duration_s", *tracks)

    results = list(shared.for_each(measure, tracks, jobs))
    parts, failures = [], 0
    for track, result in zip(tracks, results, strict=True):
        if isinstance(result, Exception):
            failures += 1
            reason = shared.explain(result).removeprefix(f"{track}: ")
            shared.say(f"error: {track}: {reason}")
            row = {"track": str(track), "eye": "", "flags": f"cannot be read: {reason}"}
            parts.append(pd.DataFrame([row]).reindex(columns=COLUMNS))
        else:
            parts.append(result)
    if failures == len(tracks):
        raise typer.Exit(1)

    table = pd.concat(parts, ignore_index=True)
    write_quality_page(page, table, source)
    with atomic_path(csv) as partial:
        as_text(table).to_csv(
            partial, index=False, float_format="%.4f", lineterminator="\n", errors="replace"
        )
    flagged = table[table["flags"] != ""]
    for track, eye, flags in flagged[["track", "eye", "flags"]].to_numpy():
        print(f"{track}{f', {eye} eye' if eye else ''}: {flags}")
    count = flagged["track"].nunique()
    shared.say(f"{count} of {len(tracks)} tracks need a second look; see {page} and {csv}")
    if failures:
        raise typer.Exit(1)
