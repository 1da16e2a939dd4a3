"""What the report was made from, the headline figures, and ours beside the thesis's."""

from typing import Any

import pandas as pd

from evpupil.evaluation.runs import duration_ms
from evpupil.report import published, words
from evpupil.report.sources import Results, select
from evpupil.report.tables import Table, groups, headline_rows, score_table
from evpupil.report.words import Origin

_HEADLINE = {"error_px": "Error (px)", "p5": "P5 (%)", "found": "Found (%)", "n:p5": "n"}


def build(results: Results) -> dict[str, Any]:
    data = _data(results)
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
        "retrained": bool((results.metrics["method"] == "retrained").any()),
        "with_e_track": bool((results.index["dataset"] == "e_track").any()),
        "skipped": _skipped(results),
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
            len({source.user for source in recordings} | set(samples["user"])),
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
    ours = results.pooled(protocol="seen", method=["unet", "thesis"], dataset=["ev_eye", "e_track"])
    # The thesis's references are labels and the annotator: it had no truth to score against.
    ours = ours[ours["reference"] != "truth"]
    datasets = list(groups(ours, "dataset"))
    rows = []
    for quoted in published.THESIS:
        row = [words.name("task", quoted.task), quoted.label, quoted.value]
        for _, scores in datasets:
            match = select(scores, task=quoted.task, metric=quoted.metric)
            first = match.sort_values("reference", key=words.rank)[["value", "n"]].to_numpy()
            value, n = first[0] if len(first) else (float("nan"),) * 2
            row += [words.number(quoted.metric, value), words.count(n)]
        rows.append(row)
    head: list[Any] = [cell for (origin,), _ in datasets for cell in (origin, "n")]
    return Table(["Stage", "Measure", "Thesis", *head], rows, labels=2)


def _skipped(results: Results) -> list[tuple[str, Origin, list[str]]]:
    if results.skipped.empty:
        return []
    skipped = results.skipped.assign(simulated=results.skipped["dataset"].isin(results.simulated))
    return [
        (task, origin, list(dict.fromkeys(rows["reason"])))
        for (task, origin), rows in groups(skipped, "task", "dataset")
    ]
