"""Finding a dataset's recordings on disk, and telling which dataset a file belongs to."""

import re
from codecs import BOM_UTF8
from pathlib import Path

from evpupil.datasets.dataset import Dataset, Source
from evpupil.datasets.layouts import NothingFoundError
from evpupil.datasets.registry import DATASETS
from evpupil.errors import InputError
from evpupil.io.via import has_marked_pictures


def discover(dataset: str, root: Path, user: int | str | None = None) -> list[Source]:
    """Every recording of which any part lies under `root`, ordered by participant.

    Given a participant, it finds only theirs, and does not look into the others' folders.

    Raises:
        InputError: There is none, one lies there twice, or the dataset is only partly unpacked.
    """
    if dataset not in DATASETS:
        raise InputError(f"{dataset!r} is not one of the datasets: {', '.join(DATASETS)}")
    if not root.is_dir():
        problem = "is a file" if root.exists() else "does not exist"
        raise InputError(f"{dataset}: {root} {problem}. Give the folder of the unpacked dataset.")
    participant = None if user is None else str(user)
    try:
        sources = DATASETS[dataset].find(dataset, root, participant)
    except InputError as error:
        raise type(error)(f"{dataset}: {error}") from error
    return [source for source in sources if participant in (None, source.participant)]


def discover_any(root: Path) -> list[Source]:
    """The recordings of whichever public datasets lie under `root`, or else of a plain folder.

    Almost any folder looks like a plain one, so that comes first only if it has labels.
    """
    public: list[Source] = []
    plain: list[Source] = []
    failure = None
    for name, dataset in DATASETS.items():
        try:
            (public if dataset.url else plain).extend(dataset.find(name, root, None))
        except InputError as error:
            if dataset.url and not isinstance(error, NothingFoundError):
                raise
            failure = error
    if failure and not public + plain:
        raise failure
    return plain if any(source.labels for source in plain) else public or plain


def dataset_of_labels(path: Path) -> Dataset | None:
    """The dataset in whose own format a label file is, or None for any other table."""
    if has_marked_pictures(path):  # EV-Eye's labels come from the same annotator.
        return None
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(BOM_UTF8).lower()
    for dataset in DATASETS.values():
        if dataset.label_signature and re.search(dataset.label_signature, start):
            return dataset
    return None
