"""The shipped weights on real data, with margins over the figures in docs/results.md."""

import numpy as np

import evpupil
from evpupil.datasets.discovery import discover
from evpupil.datasets.e_track import read_slices
from evpupil.datasets.extract import extract
from evpupil.evaluation.references import references
from evpupil.evaluation.track_scores import blink_scores, compare


def test_an_unseen_e_track_user_is_found_to_a_pixel(real):
    path = discover("e_track", real / "e-track", 12)[0].slices
    detector, errors = evpupil.Detector(), []
    for piece in read_slices(path, seed=0):
        if piece.ellipse:
            found = detector.detect(piece.events) or (np.inf, np.inf)
            errors.append(np.hypot(*np.subtract(found[:2], piece.ellipse[:2])))
    assert np.median(errors) < 0.8 and np.mean(np.array(errors) <= 5) > 0.95


def test_user_9_is_followed_through_a_blink(real, tmp_path):
    recording = extract(discover("angelopoulos", real / "angelopoulos")[0], tmp_path)
    track, frames = evpupil.track(recording.events()), references(recording, 5000)
    assert (compare(track, frames["model"], 346, 260)["error_px"] <= 3).sum() >= 22
    offline = evpupil.track(recording.events(), offline=True)
    assert (compare(offline, frames["model"], 346, 260)["error_px"] <= 3).all()
    assert blink_scores(offline, frames["model"])["f1"].value == 1
    assert blink_scores(track, frames["model"])["f1"].value == 1


def test_a_laboratory_is_not_an_eye(real):
    (path,) = (real / "cameras").glob("*.aedat4")
    assert evpupil.track(evpupil.read_events(path))["state"].eq("lost").all()


def test_3et_plus_is_close_at_its_challenges_scale(real, tmp_path):
    errors = []
    for source in discover("three_et", real / "3et-plus"):
        recording = extract(source, tmp_path / source.name)
        track, labels = evpupil.track(recording.events()), references(recording, 0)["hand"]
        errors.extend(compare(track, labels, 640, 480)["held_error_px"] / 8)
    assert np.mean(errors) < 2.3
