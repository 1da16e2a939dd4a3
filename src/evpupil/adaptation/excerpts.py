"""The labelled stretches of a rig's recordings, of which a bounded amount is held in memory."""

import logging
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.adaptation.dark_pupil import find_pupils
from evpupil.datasets.dataset import Source
from evpupil.datasets.extract import extract
from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS
from evpupil.datasets.settings import Labels
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.io.events.aedat4 import Aedat4Frames
from evpupil.samples.sequences import denoised_stream, shared_windows
from evpupil.tracking.default.crop import SPAN

log = logging.getLogger(__name__)

MOST_RECORDINGS, MOST_LABELS, MOST_EVENTS = 24, 4000, 30_000_000
"""Of more than this, an even spread is taken."""
LEAST_PUPIL_SHARE = 0.2
"""If fewer of a recording's frames have a pupil, those few are likely to be something else."""

_LEAD_IN = 2 * SPAN  # The events before a label, from which a tracker must have found the pupil.
_LEAST_EVENTS = 300
_LEAST_STEP_US = 15_000  # Labels any closer show the same events.
_CELL_US, _CELL_EVENTS = 1_000_000, 200_000  # Labels are taken or left in runs of at most this.
_SLICES, _SLICE_STEP_US = 100, 20  # Of a file. Slices have no times, so get a usual rate.
_COLUMNS = ["t_us", *Ellipse._fields, "closed"]


class Excerpt(NamedTuple):
    """Denoised events without a gap, and their labels.

    Attributes:
        labels: `t_us`, the ellipse, whose shape may be NaN, and `closed`. A doubtful frame has
            neither a centre nor `closed`.
    """

    source: Source
    events: Events
    labels: pd.DataFrame


def gather(sources: Sequence[Source], scratch: Path) -> list[Excerpt]:
    """From the recordings that have labels or frames. One that cannot be used is named.

    Args:
        scratch: A folder for one extracted recording at a time, which is removed afterwards.

    Raises:
        InputError: None can be used.
    """
    usable = [s for s in sources if s.slices or (s.events and (s.labels or s.frames))]
    if not usable:
        raise InputError(
            "no recording has labels (NAME.labels.csv beside it) or frames to learn from; "
            "`evpupil label` draws pictures to label"
        )
    chosen, excerpts, faults = _in_turns(usable)[:MOST_RECORDINGS], list[Excerpt](), []
    if len(chosen) < len(sources):
        log.info("taking %d of %d recordings", len(chosen), len(sources))
    for source in sorted(chosen, key=usable.index):
        try:
            excerpts += _sliced(source) if source.slices else _cut(source, scratch, len(chosen))
        except InputError as error:
            faults.append(f"{source.name}: {error}")
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    if not excerpts and faults:
        raise InputError("\n".join(faults))
    for fault in faults:
        log.warning("left out %s", fault)
    return excerpts


def _in_turns(sources: list[Source]) -> list[Source]:
    """Everyone's first recording, then everyone's second. Those with labels come first."""
    people: dict[str, list[Source]] = {}
    for source in sorted(sources, key=lambda source: not source.labels):
        people.setdefault(source.participant, []).append(source)
    return list(filter(None, chain.from_iterable(zip_longest(*people.values()))))


def _sliced(source: Source) -> Iterator[Excerpt]:
    assert source.slices
    slices = DATASETS[source.dataset].read_slices(source.slices, 0)
    for events, pupil in islice((piece for piece in slices if piece.ellipse), _SLICES):
        events.t_us = _SLICE_STEP_US * events.t_us
        labels = pd.DataFrame([[events.t_us[-1], *(pupil or ()), 0.0]], columns=_COLUMNS)
        yield Excerpt(source, events, labels)


def _cut(source: Source, scratch: Path, shares: int) -> list[Excerpt]:
    """One recording's excerpts, within one of so many shares of the limits."""
    # Unpacking every frame of an .aedat4 would take longer than all the rest.
    packed = source.frames is not None and source.frames.is_file()
    recording = extract(
        replace(source, masks=None, frames=None if packed else source.frames), scratch
    )
    if fault := recording.errors.get("events") or recording.errors.get("labels"):
        raise InputError(fault)
    labels, image = recording.labels(Labels().exposure_offset_us), None
    if labels.empty:
        labels, image = _frames(source, recording)
    else:
        labels = labels[labels["x_px"].notna() | labels["closed"]].astype({"closed": float})
    labels = _spread(_within(labels, recording, "frames" if image else "labels"), recording, shares)
    if image:
        labels = _from_frames(labels, image, source.name)
    else:
        log.info("%s: %d labels", source.name, len(labels))
    rows = [{"t_us": t_us} for t_us in labels["t_us"]]
    labels = labels.reindex(columns=_COLUMNS)
    return [
        Excerpt(source, events, labels[labels["t_us"].between(own[0]["t_us"], own[-1]["t_us"])])
        for events, own in shared_windows(denoised_stream(recording.stream()), rows, _LEAD_IN)
    ]


type _Reader = Callable[[int], NDArray[np.uint8]]


def _frames(source: Source, recording: Recording) -> tuple[pd.DataFrame, _Reader]:
    """The `t_us` that each frame shows, and a reader of the frames by that table's index."""
    if source.frames and source.frames.is_file():
        frames = Aedat4Frames(source.frames)
        table, read = pd.DataFrame({"t_us": frames.t_us + frames.exposure_us // 2}), None
    else:
        table = recording.frames(Labels().exposure_offset_us)
        read = table["file"].to_dict().__getitem__
    if table.empty:
        raise InputError("it has no labels and no frames; `evpupil label` draws pictures to label")
    return table, lambda index: recording.image(read(index)) if read else frames[index]


def _within(labels: pd.DataFrame, recording: Recording, what: str) -> pd.DataFrame:
    """Those that lie among the events, in order, and no closer than is of use."""
    first_us, last_us = recording.checks["first_t_us"], recording.checks["last_t_us"]
    t_us = labels["t_us"]
    inside = labels[t_us.between(first_us, last_us)].sort_values("t_us")
    crammed = len(t_us) > 4 and t_us.max() - t_us.min() < (last_us - first_us) / 900
    if len(inside) < len(labels) / 4 or (crammed and t_us.diff().median() < _LEAST_STEP_US):
        raise InputError(
            f"the {what} are on another clock, or in another unit of time: they run from "
            f"{t_us.min()} to {t_us.max()} us, and the events from {first_us} to {last_us} us"
        )
    return inside[~(inside["t_us"] // _LEAST_STEP_US).duplicated()]


def _spread(labels: pd.DataFrame, recording: Recording, shares: int) -> pd.DataFrame:
    """As many runs of labels as the limits allow, from all over the recording."""
    t_us, before = labels["t_us"].to_numpy(), np.zeros(len(labels), int)
    for packet in denoised_stream(recording.stream()):
        before += np.searchsorted(packet.t_us, t_us, side="right")
    enough = before >= _LEAST_EVENTS
    labels, t_us, before = labels[enough], t_us[enough], before[enough]
    begins = np.diff(t_us // _CELL_US + before // _CELL_EVENTS, prepend=-1) != 0
    runs = np.cumsum(begins) - 1
    events = np.where(begins, _LEAD_IN, np.diff(before, prepend=0).clip(max=_LEAD_IN))
    if len(labels) <= MOST_LABELS / shares and before.max(initial=0) <= MOST_EVENTS / shares:
        return labels
    # However many are taken in this order, they lie evenly.
    order = np.argsort(np.arange(begins.sum()) * (math.sqrt(5) - 1) / 2 % 1)
    cost = np.maximum(np.bincount(runs) / MOST_LABELS, np.bincount(runs, events) / MOST_EVENTS)
    return labels[np.isin(runs, order[np.cumsum(cost[order]) <= 1 / shares])]


def _from_frames(frames: pd.DataFrame, image: _Reader, name: str) -> pd.DataFrame:
    finds = zip(frames.index, find_pupils(map(image, frames.index)), strict=True)
    pupils = {index: pupil for index, pupil in finds if pupil}
    if len(pupils) < LEAST_PUPIL_SHARE * len(frames):
        raise InputError(
            f"only {len(pupils)} of {len(frames)} frames show a clear, dark pupil. That takes "
            "infrared light and a sharp picture; without them, use `evpupil label`"
        )
    doubtful = len(frames) - len(pupils)
    log.info("%s: a pupil in %d frames; %d doubtful ones left out", name, len(pupils), doubtful)
    found = pd.DataFrame(list(pupils.values()), list(pupils), list(Ellipse._fields), float)
    return frames[["t_us"]].join(found.assign(closed=0.0))
