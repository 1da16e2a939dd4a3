import errno
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from evpupil import InputError
from evpupil.datasets.checks import check_recordings
from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.datasets.recording import Recording
from evpupil.datasets.settings import Checks


def extract_all(dataset, root, folder):
    return {
        source.name: extract(source, folder / source.name) for source in discover(dataset, root)
    }


@pytest.fixture(scope="module")
def clean(clean_tree, tmp_path_factory):
    return extract_all("ev_eye", clean_tree, tmp_path_factory.mktemp("out"))["user1_left_2_0_1"]


@pytest.fixture(scope="module")
def by_user(defective_tree, tmp_path_factory):
    recordings = extract_all("ev_eye", defective_tree, tmp_path_factory.mktemp("out"))
    assert len(recordings) == 9
    return {int(recording.participant): recording for recording in recordings.values()}


def centres(masks):
    return np.array([np.argwhere(mask).mean(axis=0)[::-1] for mask in masks])


def test_labels_and_masks_come_back_where_the_simulator_put_the_pupil(clean):
    labels, pairs = clean.labels(5000), clean.pairs()
    truth = clean.truth().set_index("t_us").loc[labels["t_us"]]
    assert clean.simulated and len(labels) >= 4
    assert np.abs(labels[["x_px", "y_px"]].to_numpy() - truth[["x_px", "y_px"]]).max().max() <= 0.5
    assert np.allclose(labels["major_px"], truth["major_px"], atol=0.01)
    assert np.allclose(labels["angle_deg"], truth["angle_deg"], atol=0.1)
    assert np.allclose(centres(pairs.masks), labels[["x_px", "y_px"]], atol=0.01)
    files = clean.frames().set_index("frame").loc[pairs.frames, "file"]
    assert np.array_equal([clean.image(file) for file in files], pairs.images)


def test_windows_end_at_their_times(clean):
    events, times = clean.events(), clean.frames(5000)["t_us"]
    for t_us, window in zip(times, clean.windows(times, 300), strict=True):
        assert np.array_equal(window.columns, events.window(t_us, 300).columns)


@pytest.mark.parametrize("user", [1, 2, 3, 5], ids=["nested", "case", "inside_events", "early"])
def test_a_harmless_defect_changes_nothing(by_user, clean, user):
    recording = by_user[user]
    assert not (recording.errors or recording.skipped or recording.simulated)
    assert np.array_equal(recording.events().columns, clean.events().columns)
    assert recording.frames()["t_us"].equals(clean.frames()["t_us"])
    assert recording.labels(0).equals(clean.labels(0))
    assert np.array_equal(recording.pairs().frames, clean.pairs().frames)
    assert recording.image(recording.frames()["file"][3]).shape == (260, 346)
    assert recording.checks["repaired_frame_times"] == (2 if user == 5 else 0)


def test_a_short_mask_file_is_matched_by_pixels(by_user, clean):
    assert np.array_equal(by_user[4].pairs().frames, clean.pairs().frames[1:])
    assert "matched by their pixels" in by_user[4].notes[0]


def test_a_label_before_the_first_event_has_an_empty_window(by_user):
    assert by_user[6].checks["labels_before_first_event"] == 1
    assert len(next(by_user[6].windows(by_user[6].labels(5000)["t_us"], 5000))) == 0


def test_an_incomplete_recording_gives_what_it_has(by_user):
    unlabelled, masks_only = by_user[7], by_user[9]
    assert unlabelled.session == "3_0_1" and unlabelled.has_events
    assert set(unlabelled.skipped) == {"labels", "masks"}
    assert unlabelled.labels(0).empty and unlabelled.pairs().masks.shape == (0, 260, 346)
    assert masks_only.pairs().frames.tolist() == [-1]
    assert len(masks_only.events()) == len(masks_only.frames()) == 0


def test_corrupt_events_cost_only_themselves(by_user, clean):
    assert "events.txt" in by_user[8].errors["events"] and not by_user[8].has_events
    assert np.array_equal(by_user[8].pairs().masks, clean.pairs().masks)


def test_one_unreadable_recording_is_named_and_many_stop_the_run(by_user, tmp_path, caplog):
    table, good, bad = tmp_path / "checks.csv", by_user[1].folder, by_user[8].folder
    with caplog.at_level("WARNING", "evpupil"):
        check_recordings([good, bad], table, Checks())
    assert "user8_left_2_0_1" in caplog.text
    assert pd.read_csv(table)["unreadable"].fillna("").tolist() == ["", "events"]
    for folders in ([bad], [good, good, bad, bad]):
        with pytest.raises(InputError, match=r"(?s)cannot be read.*user8_left_2_0_1"):
            check_recordings(folders, table, Checks())


def test_a_full_disk_is_not_blamed_on_the_recording(clean_tree, clean, tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = shutil.copytree(clean.folder, tmp_path / "again")
    monkeypatch.setattr("pyarrow.parquet.ParquetWriter.write_table", full)
    with pytest.raises(OSError, match="No space"):
        extract(discover("ev_eye", clean_tree)[0], folder)
    assert not list(folder.iterdir())
    with pytest.raises(InputError, match="not an extracted recording"):
        Recording(folder)


def test_another_format_version_is_refused(clean, tmp_path):
    summary = json.loads((clean.folder / "recording.json").read_text())
    (tmp_path / "recording.json").write_text(json.dumps(summary | {"format_version": 0}))
    with pytest.raises(InputError, match="Extract it again"):
        Recording(tmp_path)


def test_real_ev_eye(real, tmp_path):
    recordings = extract_all("ev_eye", real / "ev-eye", tmp_path)
    assert not any(recording.errors for recording in recordings.values())
    assert sum(recording.checks["pairs"] for recording in recordings.values()) == 37
    labelled, dense = recordings["user1_left_1_0_2"], recordings["user48_left_2_0_1"]
    labels = labelled.labels(0)
    assert np.allclose(centres(labelled.pairs().masks), labels[["x_px", "y_px"]], atol=0.05)
    assert dense.frames().set_index("frame")["t_us"][361] == 1658485002773943 + 2**31
    assert dense.labels(0)["major_px"].between(25, 40).all()  # The pupil, never the iris.
    assert recordings["user5_left_1_0_2"].checks["events"] == 61_052


def test_real_angelopoulos_and_3et(real, tmp_path):
    user9 = extract_all("angelopoulos", real / "angelopoulos", tmp_path)["user9_left"]
    assert user9.frames()["frame"].tolist() == list(range(31))
    assert user9.frames()["target_x_px"].isna().all()
    clip = extract_all("three_et", real / "3et-plus", tmp_path)["5_1"]
    assert (clip.width, clip.height) == (640, 480)
    assert clip.labels(5000).loc[0, ["t_us", "x_px", "y_px"]].tolist() == [10_000, 364, 90]
