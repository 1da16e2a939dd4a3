"""The stages that run a model, and the annotator's."""

import numpy as np
import pandas as pd
import pytest

import evpupil
from evpupil.ellipse import Ellipse
from evpupil.evaluation import detector
from evpupil.evaluation.annotator import score_annotator
from evpupil.evaluation.ellipse_scores import FOUND, REFERENCE
from evpupil.evaluation.runs import track_recording
from evpupil.evaluation.tables import read_metrics, read_skipped
from evpupil.io.tracks.reading import read_track
from evpupil.samples.shards import read_index, write_samples
from evpupil.samples.storage import write_table


def test_the_annotator_is_scored_where_its_mask_has_a_pupil(tmp_path, world):
    circle, none = [50, 50, 20, 20, 0], [np.nan] * 5
    holdout = pd.DataFrame(
        [circle + circle, none + circle, circle + none], columns=FOUND + REFERENCE
    )
    write_table(tmp_path / "holdout.parquet", holdout.assign(recording=world.recordings[0].name))
    score_annotator(tmp_path / "holdout.parquet", world.folders, tmp_path)
    scores = read_metrics(tmp_path / "metrics.csv").query("user == '1'").set_index("metric")
    assert scores.loc[["p1", "dice"], ["value", "n"]].to_numpy().tolist() == [[50, 2], [1, 1]]
    assert set(scores["reference"]) == {"simulated_labels"}


def test_detectors_are_scored_on_the_test_splits_against_both_references(
    tmp_path, world, monkeypatch
):
    tests = read_index(world.samples).query("split != 'train'")
    labels = [Ellipse(*row) for row in tests[FOUND].to_numpy()]
    # It repeats the labels, but misses the last. The first answer is for warming up.
    answers = iter([labels[0], *labels[:-1], None])
    monkeypatch.setattr(detector.Detector, "__init__", lambda *_: None)
    monkeypatch.setattr(detector.Detector, "detect", lambda *_: next(answers))
    detector.score_detectors(world.samples, world.folders, {"default": None}, None, tmp_path)

    table = read_metrics(tmp_path / "metrics.csv")
    scores = table.set_index(["user", "protocol", "reference", "metric"])["value"]
    unseen = (tests["split"] == "unseen").sum()
    assert scores["1", "seen", "annotator", "iou"] == 1
    assert scores["1", "seen", "truth", "error_px"] == pytest.approx(2)
    assert scores["2", "unseen", "annotator", "p5"] == pytest.approx(100 - 100 / unseen)
    assert scores["2", "unseen", "annotator", "p5_found"] == 100
    assert read_skipped(tmp_path).empty


def test_without_test_samples_the_detector_test_is_skipped(tmp_path, world):
    write_samples(tmp_path / "samples", [])
    detector.score_detectors(
        [tmp_path / "samples"], world.folders, {"default": None}, None, tmp_path
    )
    assert read_metrics(tmp_path / "metrics.csv").empty
    assert "unseen users" in read_skipped(tmp_path)["reason"][1]


def test_the_track_stage_gives_the_public_trackers_rows(tmp_path, world):
    recording = world.recordings[0]
    track_recording(recording.folder, "default", None, None, tmp_path / "track.parquet")
    track = read_track(tmp_path / "track.parquet")
    pd.testing.assert_frame_equal(track, evpupil.track(recording.events()))
    share, n = track.attrs["costs"]["detections"]
    assert (share, n) == (pytest.approx(100 * (track["state"] == "detected").mean()), len(track))
    assert track.attrs["seen"] is False


def test_a_recording_without_events_gives_an_empty_track(tmp_path, world, disguise):
    empty = disguise(world.recordings[0], tmp_path / "empty", ["events.*"], checks={"events": 0})
    track_recording(empty.folder, "default", None, None, tmp_path / "track.parquet")
    assert read_track(tmp_path / "track.parquet").empty
