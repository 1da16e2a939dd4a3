"""Pairing each annotated frame with the events that led up to it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from evpupil.datasets.recording import Recording
from evpupil.datasets.settings import Labels
from evpupil.events import Events
from evpupil.samples.donuts import confidence, read_donuts
from evpupil.samples.shards import COLUMNS, Row, write_samples
from evpupil.samples.storage import read_table


def build_samples(
    annotations: Path,
    donuts: Path,
    recordings: Iterable[Path],
    output: Path,
    window_events: int,
    labels: Labels,
) -> None:
    """Write a folder of samples: one for each frame in which a pupil was found.

    A sample holds the last `window_events` events up to and including its label's time, or as
    many as there are. Recordings are read in blocks, so memory does not grow with their length.
    """
    table, pixels = read_table(annotations), read_donuts(donuts)
    table["t_us"] = table["frame_t_us"] + labels.exposure_offset_us
    found = table[table["outcome"] == "found"].reindex(columns=COLUMNS)
    by_name = {(r.dataset, r.name): r for r in map(Recording, recordings)}

    def samples() -> Iterator[tuple[Events, Row]]:
        for (dataset, name), rows in found.groupby(["dataset", "recording"]):
            windows = by_name[str(dataset), str(name)].windows(rows["t_us"], window_events)
            for number, row, events in zip(rows.index, rows.to_numpy(), windows, strict=True):
                weight = confidence(events, pixels[number])
                yield events, dict(zip(COLUMNS, row, strict=True), confidence=weight)

    write_samples(output, samples())
