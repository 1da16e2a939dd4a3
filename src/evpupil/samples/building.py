"""A dataset's samples: each annotated frame, label or slice, with the events that led up to it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evpupil.datasets.dataset import Source
from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS
from evpupil.datasets.settings import Labels, Users
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.samples.card import write_card
from evpupil.samples.choice import choose_labels, split_names
from evpupil.samples.donuts import confidence, donut_pixels, read_donuts
from evpupil.samples.outlines import common_outline
from evpupil.samples.sequences import shared_windows
from evpupil.samples.settings import ChoiceSettings, DonutSettings, SplitSettings
from evpupil.samples.shards import COLUMNS, Row, write_samples
from evpupil.samples.storage import read_table
from evpupil.tracking.thesis.settings import SitsSettings
from evpupil.typed_settings import settings

_JOIN_US = 100_000  # Labels this dense keep every event between them, for a model with state.
_SHAPE = Ellipse._fields[2:]


@settings
class Recipe:
    """The settings that shape a dataset's samples, which are stored with them."""

    users: Users
    seed: int = 0
    split: SplitSettings = SplitSettings()
    donut: DonutSettings = DonutSettings()
    samples: ChoiceSettings = ChoiceSettings()
    sits: SitsSettings = SitsSettings()
    labels: Labels = Labels()

    def stored(self) -> dict[str, Any]:
        """Without the surface's decay, which is chosen when a sample is drawn."""
        return asdict(self) | {"sits": {"window_events": self.sits.window_events}}


def build_samples(
    name: str,
    folders: Iterable[Path],
    annotations: Path | None,
    donuts: Path | None,
    output: Path,
    recipe: Recipe,
) -> None:
    """Write a sample for each frame in which a pupil was found, and each label to learn from.

    A sample holds the last `sits.window_events` events up to and including its time, or as many as
    there are. Recordings are read in blocks, so memory does not grow with their length.
    """
    dataset = DATASETS[name]
    recordings = {recording.name: recording for recording in map(Recording, folders)}
    rows: list[dict[str, Any]] = []
    if annotations and donuts:
        table = read_table(annotations).assign(donut=pd.Series(read_donuts(donuts), dtype=object))
        table = table[(table["dataset"] == dataset.name) & (table["outcome"] == "found")]
        table["t_us"] = table["frame_t_us"] + recipe.labels.exposure_offset_us
        rows += _records(table.reindex(columns=[*COLUMNS, "donut"]), "annotator")
    if dataset.trains_on_labels:
        rule = recipe.samples, recipe.split, recipe.users, recipe.seed
        labels = choose_labels(list(recordings.values()), *rule)
        rows += _records(labels.reindex(columns=COLUMNS), dataset.reference)
        if recipe.users.train and not any(row["split"] == "train" for row in rows):
            raise InputError(
                f"{name} gives no samples to train on: {', '.join(recipe.users.train)} had no "
                "label of an open eye among the events, and no frame in which the annotator "
                "found a pupil. Try `evpupil inspect` on the folder."
            )
    by_name = groupby(sorted(rows, key=itemgetter("recording", "t_us")), itemgetter("recording"))
    sequences = (s for key, own in by_name for s in _sequences(recordings[key], [*own], recipe))
    write_samples(output, sequences, recipe.stored())
    write_card(output, dataset)


def build_slice_samples(name: str, sources: Iterable[Source], output: Path, recipe: Recipe) -> None:
    """Write the listed participants' slices that have a pupil, divided at random.

    `recording` is the file, `frame` the slice's place in it, and `t_us` is 0.
    """
    dataset, random = DATASETS[name], np.random.default_rng(recipe.seed)
    facts = {"simulated": False, "reference": dataset.reference}

    def samples(source: Source) -> Iterator[tuple[Events, Row]]:
        if not (source.slices and (role := recipe.users.role(source.participant))):
            return
        origin = dataset.name, source.name, source.participant
        for frame, (events, ellipse) in enumerate(dataset.read_slices(source.slices, recipe.seed)):
            if ellipse:
                split = role if role == "unseen" else split_names(random.random(), recipe.split)
                weight = confidence(events, _donut(ellipse, events, recipe))
                values = *origin, frame, 0, str(split), *ellipse, weight
                yield events, dict(zip(COLUMNS, values, strict=True)) | facts

    used = {key: recipe.stored()[key] for key in ("users", "seed", "split", "donut", "sits")}
    write_samples(output, chain.from_iterable(map(samples, sources)), used, timed=False)
    write_card(output, dataset)


def _sequences(
    recording: Recording, rows: list[dict[str, Any]], recipe: Recipe
) -> Iterator[tuple[Events, Sequence[Row]]]:
    count = recipe.sits.window_events
    if bare := [row for row in rows if math.isnan(row["major_px"])]:
        windows = recording.windows((row["t_us"] for row in bare), count)
        outline = common_outline(windows, np.array([(row["x_px"], row["y_px"]) for row in bare]))
        for row in bare:
            row |= {f"donut_{name}": float(getattr(outline, name)) for name in _SHAPE}
    join_us = _JOIN_US if rows[0]["frame"] < 0 else 0
    for events, labels in shared_windows(recording.stream(), rows, count, join_us):
        for row in labels:
            window = events[row["start"] : row["start"] + row["count"]]
            if (donut := row.pop("donut", None)) is None:
                shape = (row.get(f"donut_{name}", row[name]) for name in _SHAPE)
                donut = _donut(Ellipse(row["x_px"], row["y_px"], *shape), window, recipe)
            row |= {"confidence": confidence(window, donut), "simulated": recording.simulated}
        yield events, labels


def _donut(ellipse: Ellipse, events: Events, recipe: Recipe) -> np.ndarray:
    return donut_pixels(ellipse, events.width, events.height, recipe.donut.thickness_px)


def _records(table: pd.DataFrame, reference: str) -> list[dict[str, Any]]:
    return table.assign(reference=reference).to_dict("records")  # type: ignore[return-value]
