"""What the recordings of one run share: its clock, its events and its screen."""

import gzip
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.io.naming import naming
from evpupil.io.tracks.bids.entities import Entities
from evpupil.io.tracks.bids.sidecars import read_json, write_json
from evpupil.io.tracks.eyes import EYES
from evpupil.io.tracks.triggers import trigger_names

_NO_EVENTS = "onset\tduration\n"
_TRIAL_TYPE = {"Description": "An edge on an input of the event camera: its channel and direction."}


def start_time(
    root: Path, entities: Entities, first_us: int, last_us: int, given_s: float | None
) -> float:
    """A recording's `StartTime`, in step with the other eye if that is already in the run.

    Eyes whose times overlap are on one clock, unless this one is given a start of its own.
    """
    for eye in EYES:
        table = entities.path(root, "physio.tsv.gz", eye)
        if not table.exists():
            continue
        sidecar = read_json(entities.path(root, "physio.json", eye))
        other_s = sidecar.get("StartTime")
        if other_s is not None and given_s in (None, other_s):
            other_us = _start_if_overlapping(table, first_us, last_us) if _ours(sidecar) else None
            if other_us is not None:
                return round(other_s + (first_us - other_us) / 1e6, 6)
        if given_s is None:
            raise InputError(
                f"the run's {eye} eye is on another clock, so the two cannot be aligned; "
                "give this one's --start-time, or another --run"
            )
    return given_s or 0.0


def _ours(sidecar: Mapping[str, Any]) -> bool:
    return str(sidecar.get("SoftwareVersions")).startswith("evpupil")


def _start_if_overlapping(table: Path, first_us: int, last_us: int) -> int | None:
    with naming(table), gzip.open(table) as file:
        times = (int(line.partition(b"\t")[0]) for line in file)
        start_us = next(times)
        overlaps = start_us <= last_us and (
            start_us >= first_us or any(t >= first_us for t in times)
        )
    return start_us if overlaps else None


def add_triggers(
    root: Path, entities: Entities, eye: str, triggers: pd.DataFrame, zero_us: float
) -> None:
    """Triggers become the run's events or, if it has some already, this eye's `physioevents`.

    Args:
        zero_us: When the run starts, on the camera's clock.
    """
    path = entities.path(root, "events.tsv")
    events = pd.DataFrame({"onset": triggers["t_us"], "duration": 0})
    events["trial_type"] = trigger_names(triggers)
    taken = path.exists() and path.read_bytes() != _NO_EVENTS.encode()
    sidecar: dict[str, Any] = {"trial_type": _TRIAL_TYPE}
    if taken:
        path = entities.path(root, "physioevents.tsv.gz", eye)
        if path.exists():
            raise InputError(f"{path} is already in the dataset; give another --run, or remove it")
        sidecar |= {"Columns": list(events), "OnsetSource": "timestamp"}
        sidecar |= {"Description": "The event camera's external triggers."}
    else:
        events["onset"] = (events["onset"] - zero_us) / 1e6
    described = path.with_name(path.name.partition(".")[0] + ".json")
    write_json(described, sidecar | read_json(described))
    with atomic_path(path) as partial:
        text = events.to_csv(
            sep="\t", header=not taken, index=False, float_format="%.6f", lineterminator="\n"
        ).encode()
        partial.write_bytes(gzip.compress(text, mtime=0) if taken else text)


def add_screen(root: Path, entities: Entities, screen: Mapping[str, float]) -> None:
    """BIDS keeps the screen with the task's events. What is already written there stands."""
    geometry = {
        "ScreenDistance": screen["distance_mm"] / 1000,
        "ScreenOrigin": ["top", "left"],
        "ScreenResolution": [screen["width_px"], screen["height_px"]],
        "ScreenSize": [screen["width_mm"] / 1000, screen["height_mm"] / 1000],
    }
    path = entities.path(root, "events.json")
    events = read_json(path)
    events["StimulusPresentation"] = geometry | events.get("StimulusPresentation", {})
    write_json(path, events)
    if not path.with_suffix(".tsv").exists():
        with atomic_path(path.with_suffix(".tsv")) as partial:
            partial.write_bytes(_NO_EVENTS.encode())
