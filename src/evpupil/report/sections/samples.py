"""The training samples: how many, how confident, and what they look like."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evpupil.errors import InputError
from evpupil.evaluation.ellipse_scores import FOUND
from evpupil.report import charts, pictures, words
from evpupil.report.sources import Results
from evpupil.report.tables import Table, groups
from evpupil.samples.donuts import donut_ellipses
from evpupil.samples.storage import read_table

_SPLITS = {
    "train": "Training",
    "validation": "Validation",
    "seen": "Test, seen",
    "unseen": "Test, unseen",
}
_PERCENTILES = (5, 30, 50, 70, 95)


def build(results: Results) -> dict[str, Any]:
    datasets = [(origin, rows) for (origin,), rows in groups(results.index, "dataset")]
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
        "confidence": charts.by_dataset(results.index, _histogram, height=2.1),
    }


def _gallery(results: Results, samples: pd.DataFrame) -> list[list[pictures.Tile]]:
    """Samples across the range of confidence: a row of frames, if any, over one of surfaces."""
    ranked = samples.dropna(subset="confidence").sort_values("confidence", kind="stable")
    places = sorted(
        {len(ranked) * percent // 100 for percent in _PERCENTILES} if len(ranked) else ()
    )
    recordings = {(source.dataset, source.name): source for source in results.recordings}
    frames, surfaces = [], []
    for place in places:
        sample = ranked.iloc[place]
        image = pictures.surface(ranked.iloc[[place]], results.run.config)
        caption = f"user {sample.participant}, confidence {sample.confidence:.2f}"
        donut = pd.Series(donut_ellipses(ranked.iloc[[place]])[0])
        surfaces.append(pictures.tile(image, caption, donut=donut))
        if sample.frame >= 0 and (source := recordings.get((sample.dataset, sample.recording))):
            file = source.frames().set_index("frame")["file"][sample.frame]
            # Frames are read from the raw dataset, which may have been put away since.
            with suppress(InputError):
                caption = f"{source.name}, frame {sample.frame}"
                frames.append(pictures.tile(source.image(file), caption, reference=sample[FOUND]))
    return [frames, surfaces]


def _histogram(axes: Axes, samples: pd.DataFrame) -> None:
    axes.stairs(
        *np.histogram(samples["confidence"].dropna(), 40, (0, 1)), fill=True, color=charts.TEAL
    )
    axes.set(xlabel="Confidence", ylabel="Samples", xlim=(0, 1))
