"""How the results were made: the rules, their times, the settings and the versions."""

import platform
import re
from contextlib import suppress
from importlib import metadata
from typing import Any

import pandas as pd
import yaml

from evpupil.report import graph, words
from evpupil.report.sources import Results
from evpupil.report.tables import Table


def build(results: Results) -> dict[str, Any]:
    jobs = results.run.jobs
    return {
        "graph": graph.lay_out(results.run.edges),
        "times": _times(jobs),
        "total": words.duration(jobs["seconds"].sum()),
        "settings": yaml.safe_dump(
            dict(results.run.config), sort_keys=False, default_flow_style=None
        ),
        "versions": _versions(),
        "python": platform.python_version(),
        "system": f"{platform.system()} on {platform.machine()}",
    }


def _times(jobs: pd.DataFrame) -> Table:
    total = jobs["seconds"].sum()
    rows = [
        [
            rule,
            words.count(len(own)),
            words.duration(own["seconds"].sum()),
            words.number("share", 100 * own["seconds"].sum() / total),
            words.duration(own["seconds"].max()),
            words.duration(own["cpu_seconds"].sum()),
            words.count(own["peak_mb"].max()),
        ]
        for rule, own in sorted(jobs.groupby("rule"), key=lambda pair: -pair[1]["seconds"].sum())
    ]
    return Table(["Rule", "Jobs", "Time", "Share (%)", "Longest", "CPU time", "Peak (MB)"], rows)


def _versions() -> dict[str, str]:
    """Of evpupil and its installed requirements, but for the developers' tools."""
    needed = [line for line in metadata.requires("evpupil") or () if "'dev'" not in line]
    versions = {}
    for name in ["evpupil", *sorted({re.split(r"[^\w.-]", line)[0] for line in needed})]:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
