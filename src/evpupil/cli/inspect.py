"""evpupil inspect: what a recording or a dataset's folder holds, lacks and has wrong."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evpupil.cli import shared
from evpupil.errors import InputError

if TYPE_CHECKING:
    from evpupil.datasets.dataset import Source
    from evpupil.io.events.survey import Survey

Facts = dict[str, str]
_HOT_PIXELS_SHOWN = 5
_UNREADABLE = "unreadable"


def inspect(
    paths: Annotated[list[Path], typer.Argument(help="Event files, or folders.")],
    size: shared.Size = None,
    camera: shared.Camera = None,
    columns: shared.Columns = None,
    time_unit: shared.TimeUnit = None,
    jobs: shared.Jobs = None,
) -> None:
    """Describe recordings or a dataset: rates, hot pixels, faults."""
    items = [item for path in paths for item in (_contents(path) if path.is_dir() else [path])]
    describe = partial(_describe, reading=shared.reading(size, camera, columns, time_unit))
    failures = 0
    for item, facts in zip(items, shared.for_each(describe, items, jobs), strict=True):
        if isinstance(facts, Exception):
            failures += 1
            shared.say(f"error: {shared.explain(facts)}")
            continue
        failures += _UNREADABLE in facts
        print(item if isinstance(item, Path) else f"{item.dataset} {item.name}")
        print("".join(f"  {label:<12}{fact}\n" for label, fact in facts.items()))
    if len(items) > 1:
        print(f"{len(items)} inspected, {failures} not readable in full")
    if failures:
        raise typer.Exit(1)


def _contents(path: Path) -> list[Path | Source]:
    """The datasets' recordings under a folder and, unless they are public, its own event files."""
    from evpupil.datasets.discovery import discover_any
    from evpupil.datasets.registry import DATASETS
    from evpupil.io.events.stream import READERS
    from evpupil.io.tracks.reading import is_track

    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in READERS]
    loose = [file for file in files if file.is_file() and not is_track(file)]
    try:
        sources = discover_any(path)
    except InputError:
        if not loose:
            raise
        return [*loose]
    return [*sources, *([] if DATASETS[sources[0].dataset].url else loose)]


def _describe(item: Path | Source, reading: dict[str, Any]) -> Facts:
    if not isinstance(item, Path):
        return _describe_slices(item, item.slices) if item.slices else _describe_recording(item)
    return _describe_file(item, reading)


def _describe_file(path: Path, reading: dict[str, Any]) -> Facts:
    from evpupil.io.events.stream import stream_events
    from evpupil.io.events.survey import survey

    stream = stream_events(path, **reading)
    facts = {"format": stream.format, "sensor": f"{stream.width}x{stream.height}"}
    facts |= _event_facts(survey(shared.with_progress(stream), stream.width, stream.height))
    if stream.camera:
        facts["camera"] = stream.camera
    if len(triggers := stream.triggers):
        channels = ", ".join(map(str, sorted(set(triggers["channel"].tolist()))))
        first_us, last_us = triggers["t_us"][[0, -1]]
        facts["triggers"] = f"{len(triggers):,} on channel {channels}, {first_us} to {last_us} us"
    return facts | {"faults": "; ".join(stream.faults.describe()) or "none"}


def _describe_slices(source: Source, path: Path) -> Facts:
    from evpupil.datasets.registry import DATASETS

    dataset = DATASETS[source.dataset]
    usable = [piece.ellipse is not None for piece in dataset.read_slices(path, 0)]
    slices = f"{len(usable):,}, {sum(usable):,} with a usable label"
    return {"format": dataset.title, "slices": slices}


def _describe_recording(source: Source) -> Facts:
    """By the workflow's own extraction, so that this says just what the workflow would find."""
    import logging
    from tempfile import TemporaryDirectory

    from evpupil.datasets.extract import extract
    from evpupil.io.events.survey import survey

    logging.getLogger("evpupil").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        recording = extract(source, Path(folder))
        facts = {}
        if recording.has_events:
            facts = {"sensor": f"{recording.width}x{recording.height}"}
            facts |= _event_facts(survey(recording.stream(), recording.width, recording.height))
    counts = {"frames": "frames", "labels": "labels", "masks": "pairs"}
    facts |= {
        name: f"{recording.checks[key]:,}" for name, key in counts.items() if recording.checks[key]
    }
    faults = list(recording.notes)
    if repaired := recording.checks.get("repaired_frame_times"):
        faults.append(f"frames with a wild time, corrected: {repaired:,}")
    if recording.skipped:
        facts["missing"] = "; ".join(recording.skipped.values())
    if recording.errors:
        facts[_UNREADABLE] = "; ".join(recording.errors.values())
    return facts | {"faults": "; ".join(faults) or "none"}


def _event_facts(found: Survey) -> Facts:
    facts = {
        "events": f"{found.events:,}, {found.brighter / found.events:.0%} brighter",
        "time": f"{found.duration_s:,.3f} s, from {found.first_t_us} to {found.last_t_us} us; "
        f"longest gap {found.longest_gap_us / 1000:,.1f} ms",
        "rate": "none: all events have the same time",
        "hot pixels": "none",
    }
    if found.duration_s:
        mean = found.events / found.duration_s
        peak = max(found.peak_per_s, mean)
        facts["rate"] = f"{mean:,.0f} events/s; {peak:,.0f} in the busiest 10 ms"
    if hot := found.hot_pixels:
        share = sum(count for _, _, count in hot) / found.events
        shown = ", ".join(f"({x}, {y})" for x, y, _ in hot[:_HOT_PIXELS_SHOWN])
        facts["hot pixels"] = f"{len(hot)}, with {share:.1%} of the events; busiest {shown}"
    return facts
