import numpy as np
import pandas as pd
import pytest

from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.errors import InputError
from evpupil.evaluation.protocols import Exposure
from evpupil.evaluation.references import references
from evpupil.evaluation.tables import read_metrics, read_skipped
from evpupil.evaluation.tracker import score_trackers
from evpupil.samples.storage import write_table


def score(tmp_path, world, recordings, tracks, annotations=None, files=()):
    folders = [recording.folder for recording in recordings]
    score_trackers(folders, tracks, world.samples, annotations, files, 5000, tmp_path / "out")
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
            "recording": bare.name,
            "frame_t_us": start + np.array([0, 10_000, 20_000]),
            "split": ["seen", "train", "seen"],
            "x_px": [12, 99, np.nan],
            "y_px": 0.0,
        }
    )
    write_table(tmp_path / "annotations.parquet", annotations)
    # Only with the exposure offset is the second row the one to score.
    rows = pd.DataFrame({"t_us": [start, start + 5000], "x_px": [0.0, 10], "y_px": 0.0})
    track = save_track(tmp_path, bare, rows)
    scores = score(tmp_path, world, [bare], [track], tmp_path / "annotations.parquet")
    error = scores.loc["tracker", "default", "seen", "annotator", "error_px"]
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
    ("dataset", "user", "expected"),
    [
        ("e_track", 4, "seen"),
        ("angelopoulos", 4, "seen"),  # The same person.
        ("ev_eye", 4, "unseen"),  # Another person with that number.
        ("e_track", 7, "seen"),  # Held out here, but not from the shipped weights.
        ("angelopoulos", 9, "unseen"),
        ("e_track", 5, "seen"),
        ("three_et", 7, "unseen"),
    ],
)
def test_who_counts_as_seen(dataset, user, expected):
    splits = {"dataset": "e_track", "user": [4, 5, 7], "split": ["train", "validation", "unseen"]}
    assert Exposure(pd.DataFrame(splits), []).protocol(dataset, user) == expected


def test_simulated_users_of_the_angelopoulos_layout_are_strangers(tmp_path, world, disguise):
    simulated = disguise(world.recordings[0], tmp_path / "copy", dataset="angelopoulos")
    exposure = Exposure(
        pd.DataFrame([{"dataset": "e_track", "user": 4, "split": "train"}]), [simulated]
    )
    assert exposure.protocol("angelopoulos", 4) == "unseen"


@pytest.fixture
def user9(tmp_path, world, disguise):
    facts = {"dataset": "angelopoulos", "name": "user9_left", "user": 9, "simulated": False}
    return disguise(world.recordings[0], tmp_path / "user9", ["truth.*", "labels.*"], **facts)


@pytest.mark.parametrize(
    "text",
    [
        "t,eye,x,y\n0,open,1.5,2\n10,partly,3,4\n20,closed,,\n",
        "\ufeffEye;X;Y;T\r\nOpen;1.5;2;0\r\n;;;\r\npartly;3;4;10\r\nCLOSED;;;20\r\n",
    ],
)
def test_a_reference_file(tmp_path, user9, text):
    (path := tmp_path / "user9_reference.csv").write_bytes(text.encode())
    found = references(user9, 5000, reference_files=[tmp_path / "user19_reference.csv", path])
    expected = [[5000, 1.5, 2, 0], [5010, *[np.nan] * 3], [5020, np.nan, np.nan, 1]]
    np.testing.assert_array_equal(found["model"], expected)


@pytest.mark.parametrize("text", ["", "t,x,y\n0,1,2\n", "t,eye,x,y\n0,shut,1,2\n"])
def test_a_bad_reference_file_costs_only_its_own_scores(tmp_path, world, user9, save_track, text):
    (path := tmp_path / "user9_reference.csv").write_text(text)
    with pytest.raises(InputError, match="needs the columns"):
        references(user9, 5000, reference_files=[path])
    track = save_track(tmp_path, user9, world.recordings[0].truth())
    assert len(score(tmp_path, world, [user9], [track], files=[path]))
    assert "user9_reference.csv" in read_skipped(tmp_path / "out")["reason"][0]


def test_the_real_references(tmp_path, real):
    (source,) = discover("angelopoulos", real / "angelopoulos")
    files = [real / "angelopoulos/user9_reference.csv"]
    frames = references(extract(source, tmp_path / "user9"), 5000, None, files)["model"]
    assert (frames["x_px"].count(), frames["closed"].sum(), len(frames)) == (26, 2, 31)

    source = discover("three_et", real / "3et-plus")[0]
    labels = references(extract(source, tmp_path / "clip"), 5000)["hand"]
    assert labels["x_px"].isna().equals(labels["closed"] == 1) and labels["closed"].notna().all()
