"""The recordings that a run covers, listed before any job starts."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from evpupil.datasets.discovery import DATASETS, discover, e_track_files, recording_name
from evpupil.workflow.fingerprints import data_digest

_THESIS_RECORDING = "user1_left_1_0_2"


@dataclass
class Inventory:
    """What the datasets hold, or will once they are simulated.

    Attributes:
        users: For each dataset, the user of each recording.
        digests: Of each real recording's raw files, by dataset and name.
        tracked: For each dataset, the recordings on which the trackers are compared.
        simulated: The datasets that the simulator stands in for.
        e_track: The digest of E-Track's files, if it is given.
        references: Files of reference ellipses that lie beside the Angelopoulos dataset.
    """

    users: dict[str, dict[str, int]] = field(default_factory=dict)
    digests: dict[tuple[str, str], str] = field(default_factory=dict)
    tracked: dict[str, list[str]] = field(default_factory=dict)
    simulated: list[str] = field(default_factory=list)
    e_track: str | None = None
    references: list[Path] = field(default_factory=list)


def take_inventory(config: dict[str, Any]) -> Inventory:
    """Look through the datasets that a resolved config names."""
    inventory = Inventory()
    for dataset in DATASETS:
        if config[dataset]:
            sources = discover(dataset, Path(config[dataset]))
            users = {source.name: source.user for source in sources}
            inventory.digests |= {(dataset, s.name): data_digest(s.parts) for s in sources}
            candidates = [source.name for source in sources if source.events]
        else:
            users = _planned(dataset, config)
            inventory.simulated += [dataset] if users else []
            # The simulated Angelopoulos users are there for gaze, and are long to track.
            candidates = list(users) if dataset == "ev_eye" else []
        inventory.users[dataset] = users
        unseen = config["users"].get(dataset, {}).get("unseen", ())
        candidates.sort(key=lambda name: (name != _THESIS_RECORDING, users[name] not in unseen))
        inventory.tracked[dataset] = candidates[: config["comparison"]["max_recordings"] or None]
    if config["e_track"]:
        inventory.e_track = data_digest(e_track_files(Path(config["e_track"])))
    if config["angelopoulos"]:
        root = Path(config["angelopoulos"])
        beside = root.parent if root.name == "eye_data" else root
        inventory.references = sorted(beside.glob("user*_reference.csv"))
    return inventory


def _planned(dataset: str, config: dict[str, Any]) -> dict[str, int]:
    users, plan = config["simulated_users"].get(dataset, ()), config["simulation"]
    takes = product(plan["eyes"], plan["sessions"]) if dataset == "ev_eye" else [("left", "")]
    return {recording_name(dataset, user, *take): user for user, take in product(users, takes)}
