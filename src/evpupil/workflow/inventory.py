"""The recordings that a run covers, and who is held out, listed before any job starts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evpupil.datasets.dataset import Dataset, Source
from evpupil.datasets.discovery import discover
from evpupil.datasets.registry import DATASETS
from evpupil.errors import InputError
from evpupil.workflow.fingerprints import data_digest

_HELD_OUT_SHARE = 0.2


@dataclass
class Inventory:
    """What the datasets hold, or will once they are simulated. One with nothing is left out.

    Attributes:
        sources: Each dataset's recordings, or files of slices, by name.
        digests: Of each real source's raw files, by dataset and name.
        users: Each dataset's participants under `train` and `unseen`.
        tracked: Each dataset's recordings on which the trackers are compared.
        simulated: The datasets that the simulator stands in for.
    """

    sources: dict[str, dict[str, Source]] = field(default_factory=dict)
    digests: dict[tuple[str, str], str] = field(default_factory=dict)
    users: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    tracked: dict[str, list[str]] = field(default_factory=dict)
    simulated: list[str] = field(default_factory=list)


def take_inventory(config: dict[str, Any]) -> Inventory:
    """Look through the datasets that a resolved config names."""
    inventory = Inventory()
    for name, dataset in DATASETS.items():
        if config[name]:
            sources = discover(name, Path(config[name]))
            _require_usable(dataset, sources, config["scale"])
            inventory.digests |= {(name, s.name): data_digest(s.parts.values()) for s in sources}
            tracked = [source for source in sources if source.events]
        elif sources := _planned(dataset, config):
            inventory.simulated.append(name)
            tracked = sources if dataset.trains else []  # The rest are there for gaze, and long.
        else:
            continue
        inventory.sources[name] = {source.name: source for source in sources}
        users = inventory.users[name] = _users(dataset, sources, config["users"])
        tracked.sort(
            key=lambda s: (s.name != dataset.thesis_recording, s.participant not in users["unseen"])
        )
        limit = config["comparison"]["max_recordings"] or None
        inventory.tracked[name] = [source.name for source in tracked[:limit]]
    return inventory


def _planned(dataset: Dataset, config: dict[str, Any]) -> list[Source]:
    return [
        Source(dataset.name, name, str(user), eye, "", Path(), events=Path(file))
        for user in config["simulated_users"].get(dataset.name, ())
        for name, eye, file in dataset.simulated(user, config["simulation"])
    ]


def _teaches(source: Source) -> bool:
    return bool(source.slices or (source.events and (source.labels or source.frames)))


def _require_usable(dataset: Dataset, sources: list[Source], scale: str) -> None:
    where, bare = f"{dataset.name}: {sources[0].root}", sum(not s.events for s in sources)
    if dataset.full_scale and scale == "full" and bare > len(sources) / 2:
        raise InputError(
            f"{where} is incomplete: {bare} of its {len(sources)} recordings have no events. "
            "Unpack the rest, or give scale=demo to try the workflow on what is there."
        )
    if dataset.trains_on_labels and not any(map(_teaches, sources)):
        raise InputError(f"{where} has nothing to learn from: {dataset.expected['labels']}.")


def _users(dataset: Dataset, sources: list[Source], given: dict[str, Any]) -> dict[str, list[str]]:
    """By default, the last fifth are held out, and at least one, unless nobody else is left."""
    train, unseen = (given.get(dataset.people, {}).get(key) for key in ("train", "unseen"))
    if not dataset.trains and dataset.people not in given:
        return {"train": [], "unseen": []}
    everyone = list(dict.fromkeys(source.participant for source in sources if _teaches(source)))
    if not dataset.url and (unknown := {*(train or ()), *(unseen or ())} - {*everyone}):
        raise InputError(
            f"users.{dataset.name} lists {min(unknown)!r}, who has no labels or frames in "
            f"{sources[0].root}. These have: {', '.join(everyone)}."
        )
    if unseen is None:
        count = max(round(_HELD_OUT_SHARE * len(everyone)), 1) if len(everyone) > 1 else 0
        others = [name for name in everyone if name not in (train or ())]
        unseen = others[len(others) - count :] if train is None else others
    if train is None:
        train = [name for name in everyone if name not in unseen]
    return {"train": train, "unseen": unseen}
