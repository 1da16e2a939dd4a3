"""What a results folder remembers: where it was made, its graph, and the costs of its jobs."""

import hashlib
import json
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evpupil.errors import InputError
from evpupil.files import write_text
from evpupil.workflow.fingerprints import code_digest

_PLAN = "logs/plan.json"
_ORIGIN = "logs/origin.json"
_TOKEN = Path(".snakemake/evpupil-token")


def check_origin(config: dict[str, Any], inventory: object, scripts: Iterable[Path]) -> None:
    """Refuse new settings, code or data for results of which this working directory has no record.

    Snakemake's record lies in `.snakemake/`. Without it, it takes any file for up to date.
    """
    origin = _foreign_origin(config)
    if origin and origin["run"] != _run_digest(config, inventory, scripts):
        raise InputError(
            f"{config['results']} was made with other settings, code or data, and from another "
            "working directory or before .snakemake was deleted, so there is no telling what in "
            "it is stale. Run from where it was made, delete it, or give --config results=OTHER."
        )


def note_origin(config: dict[str, Any], inventory: object, scripts: Iterable[Path]) -> None:
    """Tie the results to this working directory's record, unless they belong to another."""
    if _foreign_origin(config):
        return
    if not _TOKEN.exists():
        _TOKEN.write_text(uuid.uuid4().hex)
    origin = {"token": _TOKEN.read_text(), "run": _run_digest(config, inventory, scripts)}
    write_text(Path(config["results"], _ORIGIN), json.dumps(origin))


def write_plan(results: Path, edges: Iterable[tuple[str, str]], logs: Iterable[str]) -> None:
    """Note which rules feed which, and the logs of all jobs, whether or not they must run now."""
    write_text(results / _PLAN, json.dumps({"edges": sorted(set(edges)), "logs": list(logs)}))


def read_history(results: Path) -> tuple[list[tuple[str, str]], list[dict[str, Any]]]:
    """The planned edges, and the costs of the planned jobs that ran here and not in a cache."""
    if not (results / _PLAN).exists():  # Snakemake was told to skip its hooks.
        return [], []
    plan = json.loads((results / _PLAN).read_text())
    costs = [Path(log).with_suffix(".json") for log in plan["logs"]]
    return (
        [(upstream, downstream) for upstream, downstream in plan["edges"]],
        [json.loads(path.read_text()) for path in costs if path.exists()],
    )


def _foreign_origin(config: dict[str, Any]) -> dict[str, str] | None:
    path = Path(config["results"], _ORIGIN)
    origin = json.loads(path.read_text()) if path.exists() else None
    return None if origin and _TOKEN.exists() and origin["token"] == _TOKEN.read_text() else origin


def _run_digest(config: dict[str, Any], inventory: object, scripts: Iterable[Path]) -> str:
    run = [
        config | {"results": None, "use_gpu": None},
        inventory,
        sorted(map(code_digest, scripts)),
    ]
    return hashlib.sha256(repr(run).encode()).hexdigest()
