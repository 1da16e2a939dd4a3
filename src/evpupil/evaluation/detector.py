"""The stage that scores the detectors, all on the same test samples."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS
from evpupil.evaluation.ellipse_scores import FOUND, REFERENCE, ellipse_scores, measure
from evpupil.evaluation.protocols import Protocols, algorithm, model_metadata
from evpupil.evaluation.tables import Scorecard, Trial
from evpupil.metrics import mean
from evpupil.samples.participants import has_seen
from evpupil.samples.shards import Windows, read_index
from evpupil.samples.storage import stack
from evpupil.tracking.api import Detector
from evpupil.tracking.methods import find_method
from evpupil.tracks import rows_at

SAMPLE = ["dataset", "recording", "frame", "t_us"]
"""The columns of the samples' index that name one sample."""

_WARM_UP_SAMPLES = 30  # Some kernels run only once a pupil is found.


def score_detectors(
    samples: Sequence[Path],
    recordings: Sequence[Path],
    models: Mapping[str, Path | None],
    settings: Any,
    output: Path,
) -> None:
    """Score each method on the splits `seen` and `unseen`, by dataset and user.

    The reference is the sample's own ellipse and, for simulated data, also the truth. Besides the
    tidy table, the folder `output` gets `detections`, with a row per sample, method and reference.

    Args:
        models: The model of each method; None for the shipped one.
        settings: For the methods that take settings of its class.
    """
    index = read_index(samples)
    sources = [Recording(folder) for folder in recordings]
    simulated, protocols = {s.dataset for s in sources if s.simulated}, Protocols(index)
    tests = index[index["split"].isin(["seen", "unseen"])].reset_index(drop=True)
    known = list(_references(tests, sources))
    card, detections = Scorecard(), []
    for method, model in models.items():
        takes = isinstance(settings, find_method(algorithm(method)).settings or ())
        found = _detect(Detector(algorithm(method), model, settings if takes else None), tests)
        metadata = model_metadata(method, model)
        measured = stack(measure(found.join(reference, how="inner")) for reference in known)
        for _, rows in measured.groupby(["dataset", "reference", "user"]) if len(measured) else ():
            dataset, reference, user = rows.iloc[0][["dataset", "reference", "user"]]
            person = dataset, dataset in simulated, user
            protocol = protocols.of(*person, has_seen(metadata, *person))
            trial = Trial(*person[:2], "detector", method, protocol, reference)
            card.add(trial, ellipse_scores(rows) | {"latency_ms": mean(rows["latency_ms"])}, user)
            detections.append(rows.assign(protocol=protocol, method=method, simulated=person[1]))

    tested = set(zip(tests["dataset"], tests["split"], strict=True))
    given = {*index["dataset"], *(s.dataset for s in sources if DATASETS[s.dataset].trains)}
    for dataset, split in product(sorted(given), ("seen", "unseen")):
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
    names = tests[[*SAMPLE, "width", "height"]].assign(user=tests["participant"])
    return names.assign(**found, latency_ms=1e3 * seconds)


def _references(tests: pd.DataFrame, sources: Sequence[Recording]) -> Iterator[pd.DataFrame]:
    """Tables of `REFERENCE` and its name, each indexed like the samples that it covers."""
    usual = {key: d.reference if d.trains_on_labels else "annotator" for key, d in DATASETS.items()}
    # Format 1 does not name a sample's reference.
    names = tests.reindex(columns=["reference"])["reference"].astype(object)
    names = names.fillna(tests["dataset"].map(usual))
    yield tests[FOUND].set_axis(REFERENCE, axis=1).assign(reference=names)
    for source in sources:
        own = tests[(tests["dataset"] == source.dataset) & (tests["recording"] == source.name)]
        if len(own) and (truth := source.truth()) is not None:
            rows = rows_at(truth, own["t_us"]).set_axis(own.index)
            visible = rows.loc[rows["blink"].eq(False), FOUND]
            yield visible.set_axis(REFERENCE, axis=1).assign(reference="truth")
