"""The dataset card: what a folder of samples holds, and on what terms."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from evpupil.datasets.dataset import Dataset
from evpupil.files import write_text
from evpupil.samples.shards import FORMAT_VERSION, INDEX, read_folder

CARD = "dataset_card.yaml"


def write_card(folder: Path, dataset: Dataset) -> None:
    """Describe the samples that were built from a dataset, in their folder."""
    index, settings = read_folder(folder)
    source = {key: getattr(dataset, key) for key in ("title", "credit", "url", "licence")}
    rendered = {"title": f"Simulated eyes in the layout of {dataset.title}", "credit": "evpupil"}
    rendered["licence"] = "As its makers set: it holds nothing of that dataset"
    simulated = sorted(set(index.get("simulated", [False])))
    card = {
        "dataset": dataset.name,
        "sources": [rendered if kind else source for kind in simulated],
        "made_by": f"evpupil {version('evpupil')}",
        "format": FORMAT_VERSION,
        "samples": len(index),
        "samples_by_reference": _counts(index.get("reference", pd.Series())),
        "centres_alone": int(index["major_px"].isna().sum()),
        "recordings": index["recording"].nunique(),
        "sequences": index["sequence"].nunique(),
        "has_times": bool(index["times"].notna().all()),
        "splits": {
            split: {"samples": len(names), "participants": _counts(names)}
            for split, names in index.groupby("split")["participant"]
        },
        "settings": settings,
        "files": {path.name: _digest(path) for path in sorted(folder.glob("shard-*.npy"))}
        | {INDEX: _digest(folder / INDEX)},
    }
    write_text(folder / CARD, yaml.safe_dump(card, sort_keys=False, allow_unicode=True))


def _counts(names: pd.Series) -> dict[Any, int]:
    return names.value_counts(sort=False).to_dict()


def _digest(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"bytes": path.stat().st_size, "sha256": digest}
