"""The training samples: how many, how confident, and what they look like."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from evpupil.errors import InputError
from evpupil.evaluation.ellipse_scores import FOUND
from evpupil.report import charts, pictures, words
from evpupil.report.sources import Results
from evpupil.report.tables import Table, groups
from evpupil.samples.storage import read_table
from evpupil.tracking.thesis.settings import SitsSettings

_SPLITS = {
    "train": "Training",
    "validation": "Validation",
    "seen": "Test, seen",
    "unseen": "Test, unseen",
}
_PERCENTILES = (5, 30, 50, 70, 95)


def build(results: Results) -> dict[str, Any]:
    index = results.index.assign(simulated=results.index["dataset"].isin(results.simulated))
    datasets = [(origin, rows) for (origin,), rows in groups(index, "dataset")]
    counts = [
        [origin, *(words.count((rows["split"] == split).sum()) for split in _SPLITS)]
        for origin, rows in datasets
    ]
    path = results.sources.annotations
    outcomes = read_table(path)["outcome"] if path else pd.Series()
    return {
        "counts": Table(["Data", *_SPLITS.values()], counts),
        "annotated": len(outcomes),
        "implausible": int((outcomes == "no pupil").sum()),
        "unreadable": int((outcomes == "unreadable").sum()),
        "galleries": [(origin, _gallery(results, rows)) for origin, rows in datasets],
        "confidence": _histograms(datasets) if datasets else None,
    }


def _gallery(results: Results, samples: pd.DataFrame) -> list[list[pictures.Tile]]:
    """Samples across the range of confidence: a row of frames, if any, over one of surfaces."""
    ranked = samples.dropna(subset="confidence").sort_values("confidence", kind="stable")
    places = sorted(
        {len(ranked) * percent // 100 for percent in _PERCENTILES} if len(ranked) else ()
    )
    recordings = {(source.dataset, source.name): source for source in results.recordings}
    settings = SitsSettings(**results.run.config["sits"])
    frames, surfaces = [], []
    for place in places:
        sample = ranked.iloc[place]
        image = pictures.surface(ranked.iloc[[place]], settings)
        caption = f"user {sample.user}, confidence {sample.confidence:.2f}"
        surfaces.append(pictures.tile(image, caption, donut=sample[FOUND]))
        if source := recordings.get((sample.dataset, sample.recording)):
            file = source.frames().set_index("frame")["file"][sample.frame]
            # Frames are read from the raw dataset, which may have been put away since.
            with suppress(InputError):
                caption = f"{source.name}, frame {sample.frame}"
                frames.append(pictures.tile(source.image(file), caption, reference=sample[FOUND]))
    return [frames, surfaces]


def _histograms(datasets: list[tuple[words.Origin, pd.DataFrame]]) -> str:
    figure, all_axes = charts.panels(len(datasets), height=2.1)
    for axes, (origin, rows) in zip(all_axes, datasets, strict=True):
        counts, edges = np.histogram(rows["confidence"].dropna(), 40, (0, 1))
        axes.stairs(counts, edges, fill=True, color=charts.COLOURS["default"])
        charts.title(axes, origin)
        axes.set(xlabel="Confidence", ylabel="Samples", xlim=(0, 1))
    return charts.finish(figure)
