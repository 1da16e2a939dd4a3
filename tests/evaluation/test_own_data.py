"""A plain folder, with named participants and centres alone, from samples to the report."""

import hashlib

import numpy as np
import pandas as pd
import pytest
import yaml

import evpupil
from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.datasets.settings import Users
from evpupil.evaluation.detector import score_detectors
from evpupil.evaluation.tables import read_metrics
from evpupil.evaluation.tracker import score_trackers
from evpupil.io import write_events
from evpupil.samples.building import Recipe, build_samples

NAMES = ["=Zoë", "<i>P 2"]


@pytest.fixture(scope="module")
def own(tmp_path_factory, world):
    root = tmp_path_factory.mktemp("own")
    for name, recording in zip(NAMES, world.recordings, strict=True):
        (folder := root / "raw" / name).mkdir(parents=True)
        write_events(folder / "take.parquet", recording.stream())
        truth = recording.truth()[50:-50:10]
        truth[["t_us", "x_px", "y_px"]].to_csv(folder / "take.labels.csv", index=False)
    sources = sorted(discover("own_data", root / "raw"), key=lambda s: NAMES.index(s.participant))
    recordings = [extract(source, root / str(n)) for n, source in enumerate(sources)]
    recipe = Recipe(Users(NAMES[:1], NAMES[1:]))
    build_samples("own_data", [r.folder for r in recordings], None, None, root / "samples", recipe)
    return recordings, root / "samples"


def test_the_card_describes_the_build(own):
    _, folder = own
    card = yaml.safe_load((folder / "dataset_card.yaml").read_text())
    index = evpupil.open_samples(folder).index
    assert card["samples"] == card["centres_alone"] == len(index) > 100
    unseen = (index["split"] == "unseen").sum()
    assert card["splits"]["unseen"] == {"samples": unseen, "participants": {NAMES[1]: unseen}}
    assert list(card["splits"]["train"]["participants"]) == NAMES[:1]
    assert card["sources"][0]["licence"] and card["settings"]["donut"] == {"thickness_px": 5}
    files = [path for path in folder.iterdir() if path.suffix != ".yaml"]
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    assert {name: file["sha256"] for name, file in card["files"].items()} == digests


def test_centres_are_scored_and_reported_but_never_those_trained_on(
    own, tmp_path, save_track, render
):
    recordings, samples = own
    folders = [recording.folder for recording in recordings]
    tracks = [save_track(tmp_path, r, r.labels(0).eval("x_px = x_px + 2")) for r in recordings]
    score_trackers(folders, tracks, [samples], None, 5000, tmp_path / "tracker")
    score_detectors([samples], folders, {"default": None}, None, tmp_path / "detector")
    page = render(tmp_path, folders, [samples], [tmp_path / "tracker", tmp_path / "detector"])

    metrics = read_metrics(tmp_path / "metrics.csv").query("reference == 'own_labels'")
    assert not metrics["metric"].isin(["dice", "iou"]).any()
    errors = metrics.query("metric == 'error_px'").set_index(["task", "protocol", "user"])
    splits = pd.read_parquet(samples / "index.parquet")["split"]
    for protocol, name in zip(("seen", "unseen"), NAMES, strict=True):
        value, n = errors.loc[("tracker", protocol, name), ["value", "n"]]
        assert np.isclose(value, 2) and n == (splits == protocol).sum()
    assert errors.loc[("detector", "unseen", NAMES[1]), "n"] > 0
    assert "&lt;i&gt;P 2" in page.read_text() and "<i>" not in page.read_text()
