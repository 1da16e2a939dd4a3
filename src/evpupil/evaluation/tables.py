"""The tidy table that every evaluation writes, and the join of them all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.files import atomic_path
from evpupil.io.tables import as_text
from evpupil.metrics import Score, Scores, pool

POOLED = "all"
"""The `user` of the rows that pool every user."""


class Trial(NamedTuple):
    """What was scored on what: the columns that a set of scores shares."""

    dataset: str
    simulated: bool
    task: str
    method: str
    protocol: str
    reference: str

    @classmethod
    def on(cls, source: Recording, task: str, method: str, protocol: str, reference: str) -> Trial:
        return cls(source.dataset, source.simulated, task, method, protocol, reference)


def origin(source: Recording) -> dict[str, Any]:
    """The columns that name a recording in the tables behind the plots."""
    names = {"recording": source.name, "user": source.participant}
    return {"dataset": source.dataset, "simulated": source.simulated, **names}


COLUMNS = [*Trial._fields, "user", "metric", "value", "n"]
SKIPPED_COLUMNS = ["dataset", "task", "method", "reason"]


class Scorecard:
    """Gathers one evaluation's scores, and its reasons for the tests that it could not run."""

    def __init__(self) -> None:
        self._scores: dict[Trial, dict[str, Scores]] = defaultdict(dict)
        self._skipped: list[tuple[str, str, str, str]] = []

    def add(self, trial: Trial, scores: Mapping[str, Score], user: str | None = None) -> None:
        """Pool `scores` into the rows of `user`, and into those of all users.

        Call it as often as there are recordings. Without a user, only pooled rows are written.
        """
        users = self._scores[trial]
        own = [] if user is None else [f"{user} (participant)" if user == POOLED else str(user)]
        for name in (POOLED, *own):
            users[name] = pool([users.get(name, {}), scores])

    def skip(self, dataset: str, task: str, reason: str, method: str = "") -> None:
        """Record why a test did not run, as a sentence for the report."""
        self._skipped.append((dataset, task, method, reason))

    def table(self) -> pd.DataFrame:
        """The tidy table. A score over no cases has no row."""
        rows = [
            (*trial, user, metric, *score)
            for trial, users in self._scores.items()
            for user, scores in users.items()
            for metric, score in scores.items()
            if score.n
        ]
        return pd.DataFrame(rows, columns=COLUMNS)

    def write(self, folder: Path, **details: pd.DataFrame) -> None:
        """Write `metrics.csv`, `skipped.csv` and, for each keyword, NAME.parquet."""
        for name, table in details.items():
            with atomic_path(folder / f"{name}.parquet") as path:
                table.to_parquet(path, index=False)
        skipped = pd.DataFrame(self._skipped, columns=SKIPPED_COLUMNS).drop_duplicates()
        _write_csv(skipped, folder / "skipped.csv")
        # Last, so that a folder with this file is whole.
        _write_csv(self.table(), folder / "metrics.csv")


def read_metrics(path: Path) -> pd.DataFrame:
    """Read a tidy table. Users stay text, whether they look like numbers or not."""
    types = dict.fromkeys(COLUMNS, "str") | {"simulated": "bool", "value": "float", "n": "int"}
    return _read_csv(path, dtype=types, na_values={"value": [""]})


def read_skipped(folder: Path) -> pd.DataFrame:
    """The tests that the evaluation in `folder` could not run, with the reasons."""
    return _read_csv(folder / "skipped.csv", dtype=str)


def join_metrics(folders: Iterable[Path], output: Path) -> None:
    """Join the evaluations' tables into one."""
    _write_csv(pd.concat([read_metrics(folder / "metrics.csv") for folder in folders]), output)


def _write_csv(table: pd.DataFrame, output: Path) -> None:
    with atomic_path(output) as path:
        as_text(table).to_csv(path, index=False, float_format="%.8g")


def _read_csv(path: Path, **options: Any) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, **options).replace("^'", "", regex=True)
