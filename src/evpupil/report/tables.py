"""Tables for the page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from evpupil.report import words
from evpupil.report.words import Origin

CENTRE_COLUMNS = {
    "error_px": "Error (px)",
    **{f"p{px}": f"P{px}" for px in (1, 3, 5, 10)},
    "found": "Found",
    "p5_found": "P5 of found",
}
_HEADS = {"dataset": "Data", "protocol": "Users"}


@dataclass(frozen=True)
class Table:
    """Cells are text or an `Origin`. The first `labels` columns name their row."""

    head: Sequence[str | Origin]
    rows: Sequence[Sequence[Any]]
    labels: int = 1

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def simulated(self) -> bool:
        """Whether any row is about simulated data."""
        return any(isinstance(cell, Origin) and cell.simulated for row in self.rows for cell in row)

    def merged(self) -> Iterator[list[tuple[Any, int]]]:
        """Each row's cells with their heights in rows: a label spans the rows that repeat it."""
        heights = [[1] * len(row) for row in self.rows]
        for column in range(self.labels - 1):
            top = 0
            for place, row in enumerate(self.rows[1:], 1):
                if row[: column + 1] == self.rows[top][: column + 1]:
                    heights[top][column] += 1
                    heights[place][column] = 0
                else:
                    top = place
        return (list(zip(*pair, strict=True)) for pair in zip(self.rows, heights, strict=True))


def groups(table: pd.DataFrame, *keys: str) -> Iterator[tuple[list[Any], pd.DataFrame]]:
    """The rows that share their keys, in the page's order, after those keys as they are shown."""
    if table.empty:
        return
    ordered = table.sort_values(list(keys), key=words.rank)
    for values, rows in ordered.groupby(list(keys), sort=False):
        labels = [
            Origin(str(value), bool(rows["simulated"].any()))
            if key == "dataset"
            else words.name(key, value)
            for key, value in zip(keys, values, strict=True)
        ]
        yield labels, rows


def score_table(
    metrics: pd.DataFrame, keys: Sequence[str], columns: Mapping[str, str], **heads: str
) -> Table:
    """Tidy metrics, with a row for each combination of `keys`.

    Args:
        columns: Each column's metric, and its heading. `n:METRIC` is that metric's count.
        heads: Other headings for keys.
    """
    wanted = metrics[metrics["metric"].isin([column.removeprefix("n:") for column in columns])]
    rows = []
    for labels, scores in groups(wanted, *keys):
        names = list(scores["metric"])
        cells = dict(
            zip(names, map(words.number, names, scores["value"], strict=False), strict=True)
        )
        cells |= {f"n:{m}": words.count(n) for m, n in zip(names, scores["n"], strict=True)}
        rows.append([*labels, *(cells.get(column, words.NOTHING) for column in columns)])
    head = [(_HEADS | heads).get(key, key.capitalize()) for key in keys]
    return Table([*head, *columns.values()], rows, len(keys))


def headline_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Of each dataset and method, the unseen users if there are any, against the best reference."""
    return best_rows(best_rows(table, "protocol", "dataset", "method"), "reference", "dataset")


def best_rows(table: pd.DataFrame, column: str, *keys: str) -> pd.DataFrame:
    """Of the rows that share their keys, those whose `column` comes first in the page's order."""
    if table.empty:
        return table
    table = table.reset_index(drop=True)
    place = words.rank(table[column])
    return table[place == place.groupby([table[key] for key in keys]).transform("min")]
