"""What the report was made from, the headline figures, and ours beside the thesis's."""

from typing import Any

import pandas as pd

from evpupil.datasets.registry import DATASETS
from evpupil.evaluation.protocols import RETRAINED, model_metadata
from evpupil.evaluation.runs import duration_ms
from evpupil.report import published, words
from evpupil.report.sources import Results, select
from evpupil.report.tables import Table, groups, headline_rows, score_table
from evpupil.report.words import Origin
from evpupil.tracking.methods import DEFAULT_METHOD

_HEADLINE = {"error_px": "Error (px)", "p5": "P5 (%)", "found": "Found (%)", "n:p5": "n"}


def build(results: Results) -> dict[str, Any]:
    data, shipped = _data(results), model_metadata(DEFAULT_METHOD)
    other = set(select(results.index, split="train")["dataset"]) - {published.DATASET}
    unseen = results.pooled(protocol="unseen", metric=list(_HEADLINE))
    headline = [headline_rows(select(unseen, task=task)) for task in ("detector", "tracker")]
    keys = ["task", "dataset", "reference", "method"]
    return {
        "data": data,
        "simulated": [row[0].name for row in data.rows if row[0].simulated],
        "real": [row[0].name for row in data.rows if not row[0].simulated],
        "headline": score_table(pd.concat(headline), keys, _HEADLINE),
        "beside": _beside_thesis(results),
        "own_recording": score_table(
            results.pooled(protocol=["thesis_recording", "thesis_recording_interpolated"]),
            ["method", "protocol"],
            {"error_px": "Error (px)", "p5": "P5 (%)", "p10": "P10 (%)", "n:p5": "n"},
            protocol="Scoring",
        ),
        "retrained": bool((results.metrics["method"] == RETRAINED).any()),
        "stood_in": published.DATASET in results.simulated,
        "also_trained_on": [words.name("dataset", name) for name in sorted(other)],
        "skipped": [
            (task, origin, list(dict.fromkeys(rows["reason"])))
            for (task, origin), rows in groups(results.skipped, "task", "dataset")
        ],
        "credited": [d for name, d in DATASETS.items() if name in shipped.get("trained_on", ())],
    }


def _data(results: Results) -> Table:
    rows = []
    for dataset in words.NAMES["dataset"]:
        recordings = [source for source in results.recordings if source.dataset == dataset]
        samples = select(results.index, dataset=dataset)
        if not recordings and samples.empty:
            continue
        seconds = sum(map(duration_ms, recordings)) / 1e3
        counts = [
            len({source.participant for source in recordings} | set(samples["participant"])),
            len(recordings),
            *(sum(r.checks[part] for r in recordings) for part in ("events", "frames", "labels")),
            len(samples),
        ]
        cells = [words.count(n) if n else words.NOTHING for n in counts]
        length = words.duration(seconds) if seconds else words.NOTHING
        rows.append([Origin(dataset, dataset in results.simulated), *cells[:2], length, *cells[2:]])
    head = ["Data", "Users", "Recordings", "Length", "Events", "Frames", "Labels", "Samples"]
    return Table(head, rows)


def _beside_thesis(results: Results) -> Table:
    """A column for each dataset that the thesis's method trained on, scored on its seen users."""
    trained = [name for name, dataset in DATASETS.items() if dataset.trains]
    ours = results.pooled(protocol="seen", method=published.METHODS, dataset=trained)
    # The thesis's references are labels and the annotator: it had no truth to score against.
    ours = ours[ours["reference"] != "truth"]
    datasets = list(groups(ours, "dataset"))
    rows = []
    for task, label, metric, quoted in published.THESIS:
        row = [words.name("task", task), label, quoted]
        for _, scores in datasets:
            match = select(scores, task=task, metric=metric)
            first = match.sort_values("reference", key=words.rank)[["value", "n"]].to_numpy()
            value, n = first[0] if len(first) else (float("nan"),) * 2
            row += [words.number(metric, value), words.count(n)]
        rows.append(row)
    head: list[Any] = [cell for (origin,), _ in datasets for cell in (origin, "n")]
    return Table(["Stage", "Measure", "Thesis", *head], rows, labels=2)
