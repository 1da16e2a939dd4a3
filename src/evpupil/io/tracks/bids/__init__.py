"""A track as BIDS 1.11 eye-tracking files: a `_physio.tsv.gz` and a sidecar for each eye."""

import gzip
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

import pandas as pd

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io.tracks.bids import run as shared
from evpupil.io.tracks.bids.entities import Entities
from evpupil.io.tracks.bids.sidecars import bids_names, describe, write_json
from evpupil.io.tracks.bids.table import lines
from evpupil.io.tracks.eyes import EYES, eye_record, is_binocular, named_eye
from evpupil.io.tracks.sampling import Batches, evenly, first_and_all
from evpupil.io.tracks.triggers import triggers_of

BIDS_VERSION = "1.11.0"


def write_bids(
    track: Batches,
    root: str | os.PathLike[str],
    subject: str,
    task: str,
    *,
    session: str | None = None,
    run: int | str | None = None,
    datatype: str = "beh",
    eye: str | None = None,
    start_time_s: float | None = None,
    rate_hz: float | None = None,
) -> list[Path]:
    """Add a track and its triggers to a new or existing dataset, and return its tables' paths.

    The coordinates are gaze on the screen if the track has it, and otherwise the pupil's centre.

    Args:
        eye: Which eye a track is of, if its record does not say; or which of two to write alone.
        start_time_s: When the track starts, on the clock of the run's other recordings.
        rate_hz: Samples per second, if not the track's own.
    """
    root, entities = Path(root), Entities(subject, task, session, run, datatype)
    first, parts = first_and_all(track)
    rate_hz, samples = evenly(parts, rate_hz)
    record, triggers, columns = first.attrs, triggers_of(first), _recordings(first, eye)
    tables = {eye: entities.path(root, "physio.tsv.gz", eye) for eye in columns}
    for table in filter(Path.exists, tables.values()):
        raise InputError(f"{table} is already in the dataset; give another --run, or remove it")
    if start_time_s is not None and not math.isfinite(start_time_s):
        raise InputError(f"the start time must be a number of seconds, not {start_time_s}")
    sidecars = {
        eye: describe(eye_record(record, eye), bids_names(names), eye)
        for eye, names in columns.items()
    }
    first_us = last_us = int(first["t_us"].iloc[0])
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        files = [stack.enter_context(_compressed(table)) for table in tables.values()]
        writing: Iterable[None] = ()
        for part in samples:  # The next part is read while this one is written.
            part.attrs, last_us = {}, int(part["t_us"].iloc[-1])
            list(writing)
            writing = pool.map(_write, files, repeat(part), columns.values())
        list(writing)
        start_s = shared.start_time(root, entities, first_us, last_us, start_time_s)
        if len(triggers):
            zero_us = first_us - round(start_s * 1e6)
            shared.add_triggers(root, entities, next(iter(columns)), triggers, zero_us)
        if any("gaze_x_px" in names for names in columns.values()):
            shared.add_screen(root, entities, record["calibration"]["screen"])
        dataset = {"Name": root.resolve().name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"}
        if not (root / "dataset_description.json").exists():
            write_json(root / "dataset_description.json", dataset)
        timing = {"TaskName": task, "SamplingFrequency": rate_hz, "StartTime": start_s}
        for name, sidecar in sidecars.items():
            write_json(entities.path(root, "physio.json", name), timing | sidecar)
    return list(tables.values())


def _recordings(track: pd.DataFrame, eye: str | None) -> dict[str, dict[str, str]]:
    """For each of BIDS's recordings, its columns by their names in a track of one eye."""
    if not is_binocular(track) or eye:
        eye = named_eye(track, eye)
        return {eye: _columns(track.columns, f"{eye}_" * is_binocular(track))}
    recordings = {eye: _columns(track.columns, f"{eye}_") for eye in EYES}
    return recordings | ({"cyclopean": _columns(track.columns, "")} if "gaze_x_px" in track else {})


def _columns(columns: Iterable[str], prefix: str) -> dict[str, str]:
    own = {name.removeprefix(prefix): name for name in columns if name.startswith(prefix)}
    return {name: own.get(name, name) for name in bids_names(own)}


@contextmanager
def _compressed(path: Path) -> Iterator[Any]:
    with atomic_path(path) as partial, partial.open("wb") as raw:  # noqa: SIM117
        with gzip.GzipFile("", "wb", 1, raw, mtime=0) as file:
            yield file


def _write(file: Any, samples: pd.DataFrame, columns: Mapping[str, str]) -> None:
    file.write(lines(samples, columns))
