"""Whom a model was trained on, as its metadata `participants` records it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from evpupil.datasets.registry import DATASETS


def group(dataset: str, simulated: bool = False) -> str:
    """The people whom a dataset shows. Datasets may share them, but no simulated one does."""
    if simulated:
        return f"simulated {dataset}"
    return DATASETS[dataset].people if dataset in DATASETS else dataset


def participants(index: pd.DataFrame) -> dict[str, list[str]]:
    """The names in rows of an index of samples, by `group`.

    Rows that do not say whether they are simulated count as both. Rows of no registered dataset,
    such as the clips, show nobody who is ever tested.
    """
    names, columns = defaultdict(set), ["dataset", "simulated", "participant"]
    rows = index.reindex(columns=columns).drop_duplicates()
    for dataset, said, name in rows[rows["dataset"].isin(list(DATASETS))].to_numpy():
        for simulated in (False, True) if pd.isna(said) else (said,):
            names[group(dataset, simulated)].add(str(name))
    return {people: sorted(own) for people, own in sorted(names.items())}


def has_seen(metadata: Mapping[str, Any], dataset: str, simulated: bool, participant: str) -> bool:
    """Whether a model may have learnt from this person.

    One that lists no participants may have seen everyone in the datasets that it was `trained_on`,
    or anyone at all if it does not list those either.
    """
    people = group(dataset, simulated)
    if "participants" in metadata:
        return participant in metadata["participants"].get(people, ())
    datasets = metadata.get("trained_on", [dataset])
    return dataset in datasets or people in map(group, datasets)
