import numpy as np
import pandas as pd
import pytest

from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.evaluation import protocols
from evpupil.evaluation.references import references
from evpupil.evaluation.tables import read_metrics, read_skipped
from evpupil.evaluation.tracker import score_trackers
from evpupil.samples.participants import has_seen
from evpupil.samples.storage import write_table


def score(tmp_path, world, recordings, tracks, annotations=None):
    folders = [recording.folder for recording in recordings]
    score_trackers(folders, tracks, world.samples, annotations, 5000, tmp_path / "out")
    table = read_metrics(tmp_path / "out/metrics.csv").query("user == 'all'")
    keys = ["task", "method", "protocol", "reference", "metric"]
    assert not table.duplicated(keys).any()
    return table.set_index(keys).sort_index()


def test_tracks_are_scored_against_the_truth_every_visible_millisecond(tmp_path, world, save_track):
    tracks = []
    for recording, shift in zip(world.recordings, (3, 4), strict=True):
        truth = recording.truth()
        tracks.append(save_track(tmp_path, recording, truth.assign(x_px=truth["x_px"] + shift)))
    scores = score(tmp_path, world, world.recordings, tracks).loc["tracker", "default"]

    assert scores.loc[("seen", "truth", "error_px"), "value"] == pytest.approx(3)
    assert scores.loc[("unseen", "truth", "error_px"), "value"] == pytest.approx(4)
    assert scores.loc[("unseen", "truth", "p5"), "n"] == (~truth["blink"]).sum()
    assert scores.loc[("unseen", "none", "output_hz"), "value"] == pytest.approx(1000, rel=0.01)
    assert scores.loc[("unseen", "none", "compute_ms"), "value"] == 0.5
    assert scores["simulated"].all()
    assert set(scores.index.get_level_values("reference")) == {"truth", "simulated_labels", "none"}
    assert set(pd.read_parquet(tmp_path / "out/trajectories.parquet")["recording"]) == {
        recording.name
    }


def test_the_thesis_recording_has_its_own_rows_but_not_its_simulated_namesake(
    tmp_path, world, disguise, save_track
):
    truth = world.recordings[0].truth()
    for simulated in (False, True):
        own = disguise(
            world.recordings[0],
            tmp_path / str(simulated),
            without=[] if simulated else ["truth.parquet"],
            name="user1_left_1_0_2",
            simulated=simulated,
        )
        scores = score(tmp_path, world, [own], [save_track(tmp_path, own, truth, "thesis")])
        reasons = " ".join(read_skipped(tmp_path / "out")["reason"])
        assert ("own recording" in reasons) == simulated
        for protocol in ("thesis_recording", "thesis_recording_interpolated"):
            assert (("tracker", "thesis", protocol, "hand", "p1") in scores.index) != simulated


def test_the_annotator_stands_in_for_labels_but_not_on_training_frames(
    tmp_path, world, disguise, save_track
):
    bare = disguise(
        world.recordings[0], tmp_path / "bare", ["truth.*", "labels.*"], simulated=False
    )
    start = bare.checks["first_t_us"]
    annotations = pd.DataFrame(
        {
            "dataset": ["ev_eye"] * 3 + ["own_data"],
            "recording": bare.name,
            "frame_t_us": start + np.array([0, 10_000, 20_000, 0]),
            "split": ["seen", "train", "seen", "seen"],
            "x_px": [12, 99, np.nan, 99],
            "y_px": 0.0,
        }
    )
    write_table(tmp_path / "annotations.parquet", annotations)
    # Only with the exposure offset is the second row the one to score.
    rows = pd.DataFrame({"t_us": [start, start + 5000], "x_px": [0.0, 10], "y_px": 0.0})
    track = save_track(tmp_path, bare, rows)
    scores = score(tmp_path, world, [bare], [track], tmp_path / "annotations.parquet")
    error = scores.loc["tracker", "default", "unseen", "annotator", "error_px"]
    assert (error["value"], error["n"]) == (2, 1)

    score(tmp_path, world, [bare], [track])
    assert bare.name in read_skipped(tmp_path / "out")["reason"].iloc[-1]


def test_a_cut_off_recording_is_scored_as_far_as_it_goes_and_an_empty_one_is_named(
    tmp_path, world, disguise, save_track
):
    whole = world.recordings[1]
    checks = whole.checks | {"last_t_us": whole.truth()["t_us"][200].item()}
    cut = disguise(whole, tmp_path / "cut", checks=checks)
    empty = disguise(whole, tmp_path / "empty", name="nothing", checks={"events": 0})
    scores = score(tmp_path, world, [cut, empty], [save_track(tmp_path, cut, cut.truth()[:201])])
    visible = ~cut.truth()["blink"][:241]
    assert scores.loc[("tracker", "default", "unseen", "truth", "p5"), "n"] == visible.sum()
    assert "No events to track: nothing." in read_skipped(tmp_path / "out")["reason"].tolist()


@pytest.mark.parametrize(
    ("dataset", "simulated", "user", "expected"),
    [
        ("e_track", False, "4", "seen"),
        ("angelopoulos", False, "4", "seen"),  # The same person.
        ("angelopoulos", True, "4", "unseen"),
        ("ev_eye", False, "4", "unseen"),  # Another person with that number.
        ("e_track", False, "7", "seen"),  # Held out here, but not from the shipped weights.
        ("angelopoulos", False, "9", "unseen"),
        ("e_track", False, "5", "seen"),
        ("three_et", False, "7", "unseen"),
    ],
)
def test_who_counts_as_seen(monkeypatch, dataset, simulated, user, expected):
    shipped = {"participants": {"angelopoulos": ["7"]}}
    monkeypatch.setattr(protocols, "model_metadata", lambda _: shipped)
    index = pd.DataFrame({"participant": [*"457"], "split": ["train", "validation", "unseen"]})
    run = protocols.Protocols(index.assign(dataset="e_track"))
    assert run.of(dataset, simulated, user) == expected
    assert run.of(dataset, simulated, user, by_model=True) == "seen"


def test_a_model_that_lists_no_participants_has_seen_all_of_its_datasets():
    old = {"trained_on": {"clips": 9, "e_track": 9}}
    assert has_seen(old, "angelopoulos", False, "9") and has_seen({}, "ev_eye", False, "1")
    assert not has_seen(old, "ev_eye", False, "9") and not has_seen(old, "angelopoulos", True, "9")


def test_the_real_references(tmp_path, real):
    (source,) = discover("angelopoulos", real / "angelopoulos")
    frames = references(extract(source, tmp_path / "user9"), 5000)["model"]
    assert (frames["x_px"].count(), frames["closed"].sum(), len(frames)) == (26, 2, 31)

    source = discover("three_et", real / "3et-plus")[0]
    labels = references(extract(source, tmp_path / "clip"), 5000)["hand"]
    assert labels["x_px"].isna().equals(labels["closed"] == 1) and labels["closed"].notna().all()
