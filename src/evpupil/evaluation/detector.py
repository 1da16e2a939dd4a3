"""The stage that scores the detectors, all on the same test samples."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.evaluation.ellipse_scores import FOUND, REFERENCE, ellipse_scores, measure
from evpupil.evaluation.protocols import ALGORITHMS, Exposure
from evpupil.evaluation.tables import Scorecard, Trial, stack
from evpupil.metrics import mean
from evpupil.samples.shards import Windows, read_index
from evpupil.tracking.api import Detector
from evpupil.tracking.thesis.settings import ThesisSettings
from evpupil.tracks import rows_at

SAMPLE = ["dataset", "recording", "user", "frame"]
"""The columns of the samples' index that name one sample."""

_WARM_UP_SAMPLES = 30  # Some kernels run only once a pupil is found.


def score_detectors(
    samples: Sequence[Path],
    recordings: Sequence[Path],
    models: Mapping[str, Path | None],
    settings: ThesisSettings | None,
    output: Path,
) -> None:
    """Score each method on the splits `seen` and `unseen`, by dataset and user.

    The reference is the sample's own ellipse and, for simulated data, also the truth. Besides the
    tidy table, the folder `output` gets `detections`, with a row per sample, method and reference.

    Args:
        models: The model of each method (see `protocols.ALGORITHMS`); None for the shipped one.
        settings: Those of the thesis's method.
    """
    index = read_index(samples)
    sources = [Recording(folder) for folder in recordings]
    exposure = Exposure(index, sources)
    tests = index[index["split"].isin(["seen", "unseen"])].reset_index(drop=True)
    known = list(_references(tests, sources))
    card, detections = Scorecard(), []
    for method, model in models.items():
        algorithm = ALGORITHMS[method]
        detector = Detector(algorithm, model, settings if algorithm == "thesis" else None)
        found = _detect(detector, tests)
        people = tests[["dataset", "user"]].itertuples(index=False)
        found["protocol"] = [exposure.protocol(*person) for person in people]
        measured = stack(measure(found.join(reference, how="inner")) for reference in known)
        if measured.empty:
            continue
        for _, rows in measured.groupby(["dataset", "protocol", "reference", "user"]):
            first = rows.iloc[0]
            simulated = first.dataset in exposure.simulated
            trial = Trial(
                first.dataset, simulated, "detector", method, *first[["protocol", "reference"]]
            )
            scores = ellipse_scores(rows) | {"latency_ms": mean(rows["latency_ms"])}
            card.add(trial, scores, first.user)
            detections.append(rows.assign(method=method, simulated=simulated))

    tested = set(zip(tests["dataset"], tests["split"], strict=True))
    for dataset in sorted({"ev_eye", *index["dataset"]}):
        for split in ("seen", "unseen"):
            if (dataset, split) not in tested:
                reason = f"No test sample of {split} users has both events and a reference."
                card.skip(dataset, "detector", reason)
    card.write(output, detections=stack(detections))


def _detect(detector: Detector, tests: pd.DataFrame) -> pd.DataFrame:
    """Each sample's ellipse, NaN for a miss, and the CPU time from its events to that answer."""
    for events in Windows(tests.head(_WARM_UP_SAMPLES)):
        if detector.detect(events):  # Loads the compiled kernels, which is not latency.
            break
    ellipses, seconds = np.full((len(tests), len(FOUND)), np.nan), np.zeros(len(tests))
    for row, events in enumerate(Windows(tests)):
        before = time.thread_time()
        ellipses[row] = detector.detect(events) or np.nan
        seconds[row] = time.thread_time() - before
    found = dict(zip(FOUND, ellipses.T, strict=True))
    return tests[[*SAMPLE, "width", "height"]].assign(**found, latency_ms=1e3 * seconds)


def _references(tests: pd.DataFrame, sources: Sequence[Recording]) -> Iterator[pd.DataFrame]:
    """Tables of `REFERENCE` and its name, each indexed like the samples that it covers."""
    names = np.where(tests["dataset"] == "e_track", "edge_fit", "annotator")
    yield tests[FOUND].set_axis(REFERENCE, axis=1).assign(reference=names)
    for source in sources:
        own = tests[(tests["dataset"] == source.dataset) & (tests["recording"] == source.name)]
        if len(own) and (truth := source.truth()) is not None:
            rows = rows_at(truth, own["t_us"]).set_axis(own.index)
            visible = rows.loc[rows["blink"].eq(False), FOUND]
            yield visible.set_axis(REFERENCE, axis=1).assign(reference="truth")
