"""The stage that scores the frame U-Net on the labelled frames that it did not train on."""

from collections.abc import Sequence
from pathlib import Path

from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS
from evpupil.evaluation.ellipse_scores import ellipse_scores, measure
from evpupil.evaluation.references import labels_name
from evpupil.evaluation.tables import Scorecard, Trial
from evpupil.samples.storage import read_table


def score_annotator(holdout: Path, recordings: Sequence[Path], output: Path) -> None:
    """Score the ellipses that `train_annotator` found on its held-out frames against their masks.

    Those frames are a random share of every user's, as in the thesis, so the protocol is `seen`.
    """
    sources = {
        source.name: source for source in map(Recording, recordings) if source.checks["pairs"]
    }
    card = Scorecard()
    for name, frames in read_table(holdout).groupby("recording"):
        source = sources[str(name)]
        trial = Trial.on(source, "annotator", "unet", "seen", labels_name(source))
        measured = measure(frames.assign(width=source.width, height=source.height))
        card.add(trial, ellipse_scores(measured), source.participant)
    for dataset in DATASETS.values():
        if "masks" in dataset.expected and card.table().empty:
            card.skip(dataset.name, "annotator", "No labelled frame was held out of training.")
    card.write(output)
