"""Angelopoulos et al.'s events.aerdat: packed 9-byte records with no header."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io.events.repair import on_sensor
from evpupil.io.events.source import (
    BLOCK_EVENTS,
    DAVIS346,
    Block,
    Faults,
    Options,
    Source,
    read_records,
)

RECORD = np.dtype([("p", "u1"), ("y", "<u2"), ("x", "<u2"), ("t", "<u4")])
"""The row comes before the column, whatever the dataset's README says."""

_LARGEST_SENSOR = (1280, 960)


def open_aerdat(path: Path, options: Options, faults: Faults) -> Source:
    """The dataset's cameras are DAVIS346s."""
    count = path.stat().st_size // RECORD.itemsize
    return Source("Angelopoulos .aerdat", options.size or DAVIS346, _blocks(path, faults), count)


def write_aerdat(path: str | os.PathLike[str], events: Events) -> None:
    """Write the dataset's format. Times wrap at 2^32 us, as its cameras' do."""
    records = np.empty(len(events), RECORD)
    for name, column in zip("txyp", events.columns, strict=True):
        records[name] = column
    with atomic_path(path) as partial:
        records.tofile(partial)


def _blocks(path: Path, faults: Faults) -> Iterator[Block]:
    for index, records in enumerate(read_records(path, RECORD, faults)):
        block = [np.ascontiguousarray(records[name]) for name in "txyp"]
        impossible = ~on_sensor(block, _LARGEST_SENSOR)
        if np.count_nonzero(impossible) > max(1, min(50, len(records) / 2)):
            byte = (index * BLOCK_EVENTS + np.argmax(impossible)) * RECORD.itemsize
            raise InputError(
                f"is not .aerdat's 9-byte records from byte {byte} on: "
                "it is shifted by a missing or extra byte, or is in another format"
            )
        yield block
