"""What the report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.evaluation.tables import POOLED, read_metrics, read_skipped
from evpupil.samples.shards import read_index
from evpupil.samples.storage import stack


@dataclass(frozen=True)
class Sources:
    """The results on disk.

    Attributes:
        metrics: The joined table.
        evaluations: The folders that `Scorecard.write` filled.
        histories, models: By the model's kind. `default` is the one retrained by the workflow.
    """

    metrics: Path
    evaluations: Sequence[Path]
    recordings: Sequence[Path]
    samples: Sequence[Path]
    annotations: Path | None
    histories: Mapping[str, Path]
    models: Mapping[str, Path]


@dataclass(frozen=True)
class Run:
    """How the results were made.

    Attributes:
        config: Every setting in force.
        edges: Pairs of a rule and one that uses its output.
        jobs: A row per job, with `rule`, `seconds`, `cpu_seconds` and `peak_mb`.
    """

    config: Mapping[str, Any]
    edges: Sequence[tuple[str, str]]
    jobs: pd.DataFrame


class Results:
    """The sources, with the tables that several sections use already read."""

    def __init__(self, sources: Sources, run: Run) -> None:
        self.sources, self.run = sources, run
        self.metrics = read_metrics(sources.metrics)
        self.recordings = [Recording(folder) for folder in sources.recordings]
        self.simulated = {recording.dataset for recording in self.recordings if recording.simulated}
        self.index = self._marked(read_index(sources.samples))
        self.skipped = self._marked(stack(map(read_skipped, sources.evaluations)))

    def pooled(self, **wanted: str | Sequence[str]) -> pd.DataFrame:
        """The metrics over all users whose columns have the wanted value, or one of them."""
        return select(self.metrics, user=POOLED, **wanted)

    def by_user(self, **wanted: str | Sequence[str]) -> pd.DataFrame:
        """Likewise, the metrics of single users."""
        return select(self.metrics[self.metrics["user"] != POOLED], **wanted)

    def detail(self, name: str) -> pd.DataFrame:
        """The evaluations' tables of this name. Empty and without columns if there is none."""
        paths = (folder / f"{name}.parquet" for folder in self.sources.evaluations)
        return self._marked(stack(pd.read_parquet(path) for path in paths if path.exists()))

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        return (
            table.assign(simulated=table["dataset"].isin(self.simulated)) if len(table) else table
        )


def select(table: pd.DataFrame, **wanted: str | Sequence[str]) -> pd.DataFrame:
    """The rows whose columns have the wanted value, or one of the wanted values."""
    for column, values in wanted.items() if len(table.columns) else ():
        table = table[table[column].isin([values] if isinstance(values, str) else values)]
    return table
