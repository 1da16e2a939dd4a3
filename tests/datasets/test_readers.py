import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from raw_datasets import edge_label, write_e_track

from evpupil import Ellipse, InputError
from evpupil.datasets import angelopoulos, e_track, ev_eye, three_et
from evpupil.datasets.discovery import discover
from evpupil.datasets.frames import repair_times


def frames_at(times):
    return pd.DataFrame({"frame": range(len(times)), "t_us": times, "file": "name"})


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_early_frame_times_are_restored_exactly(early):
    times = 1_658_487_135_857_580 + 40_001 * np.arange(len(early))
    repaired = repair_times(frames_at(times - 2**31 * np.array(early)), int(times[0]) + 999)
    assert repaired["t_us"].tolist() == times.tolist()
    assert repaired["repaired"].tolist() == early


def test_one_late_frame_does_not_move_the_others():
    times = 300_000_000 + 40_000 * np.arange(6)
    repaired = repair_times(frames_at(times + 2**31 * (np.arange(6) == 2)), 300_000_000)
    assert repaired["t_us"].tolist() == times.tolist()


def test_a_clock_wrap_is_undone_and_other_backward_steps_are_left_out():
    times = 2**32 - 100_000 + 40_000 * np.arange(6)
    assert repair_times(frames_at(times % 2**32), None)["t_us"].tolist() == times.tolist()
    assert repair_times(frames_at([10, 20, 900, 40, 50]), None)["t_us"].tolist() == [10, 20, 50]
    with pytest.raises(InputError, match="start again"):
        repair_times(frames_at([10, 20, 30, 1, 2, 3]), None)


LABEL_ROWS = [
    ["filename", "region_count", "region_shape_attributes"],
    ["000001_1000.png", 0, "{}"],
    ["000002_41000.png", 2, '{"name":"ellipse","cx":9,"cy":9,"rx":42,"ry":40,"theta":0}'],
    ["000002_41000.png", 2, '{"name":"ellipse","cx":168,"cy":138,"rx":10,"ry":15,"theta":-0.5}'],
]


@pytest.mark.parametrize(
    ("delimiter", "before", "case"),
    [(",", "", str), (";", "\ufeffLabels, user 1\r\n\r\n", str), ("\t", "", str.upper)],
)
def test_the_pupil_is_read_however_the_labels_were_saved(tmp_path, delimiter, before, case):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([map(case, LABEL_ROWS[0]), [], *LABEL_ROWS[1:]])
    (path := tmp_path / "user_1.csv").write_text(before + text.getvalue(), "utf-8")
    (label,) = ev_eye.read_labels(path).to_numpy()
    assert label == pytest.approx([2, 41_000, 168, 138, 30, 20, 90 - np.degrees(0.5)])


def test_a_broken_row_of_labels_is_named(tmp_path):
    path = tmp_path / "user_1.csv"
    path.write_text('filename,region_shape_attributes\n1_1.png,{}\n2_2.png,"{""name"":""ell')
    with pytest.raises(InputError, match=r"line 3|2_2\.png"):
        ev_eye.read_labels(path)


def test_gaze_targets_are_row_then_column_and_frames_sort_as_numbers(tmp_path):
    for name in ("10_540_1122_s_2000.png", "9_0_0_st_1000.png", "._9_junk.png", "notes.txt"):
        (tmp_path / name).touch()
    frames = angelopoulos.read_frames(tmp_path).fillna(-1)
    columns = ["frame", "target_x_px", "target_y_px", "stimulus"]
    assert frames[columns].to_numpy().tolist() == [[9, -1, -1, "pause"], [10, 1122, 540, "saccade"]]


def test_3et_labels(tmp_path):
    (path := tmp_path / "label.txt").write_text("(475, 218, 0)\r\n476.5, 219, 1\n\n")
    rows = three_et.read_labels(path).to_numpy().tolist()
    assert rows == [[475, 218, False, 10_000], [476.5, 219, True, 20_000]]
    path.write_text("(475, 218, 0)\n(476, 2")
    with pytest.raises(InputError, match="line 2"):
        three_et.read_labels(path)


def test_an_e_track_slice_keeps_counts_that_wrapped(tmp_path):
    path, image = tmp_path / "file_user-12_00-1.tfrec", np.zeros((346, 260, 3), np.uint8)
    image[300, 7] = np.array([3, 30, 33]) * 10 % 256
    write_e_track(path, [(image, edge_label(Ellipse(200, 100, 50, 30, 20)))])
    (piece,) = e_track.read_slices(path, seed=0)
    assert (set(piece.events.x), set(piece.events.y)) == ({300}, {7})
    assert discover("e_track", tmp_path)[0].participant == "12"
    assert np.bincount(piece.events.polarity).tolist() == [3, 30]
    assert piece.ellipse == pytest.approx((200, 100, 50, 30, 20), abs=0.6)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a whole E-Track file"):
        list(e_track.read_slices(path, seed=0))


def test_half_an_outline_is_no_reference():
    assert e_track.edge_ellipse(*Ellipse(200, 100, 50, 40, 0).outline(200)[:100].T) is None


def test_real_e_track(real):
    path = discover("e_track", real / "e-track", 2)[0].slices
    slices = list(e_track.read_slices(path, seed=0))
    assert [len(piece.events) for piece in slices] == [2000] * 176
    assert np.mean([piece.ellipse is not None for piece in slices]) > 0.9


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "does not exist"),
        (["notes.txt"], "holds no recordings. Expected files such as raw_data/"),
        (["raw_data/Data_davis.rar"], "unopened archives.*unrar x"),
        ([f"{copy}/user1/left/session_1_0_1/events/events.txt" for copy in "ab"], "two places"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, files, message):
    for file in files:
        (path := tmp_path / "data" / file).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with pytest.raises(InputError, match=message):
        discover("ev_eye", tmp_path / "data")


def test_the_first_three_angelopoulos_users_are_left_out(tmp_path):
    for folder in ("user3/0", "user4/1", "user10/0"):
        (tmp_path / folder / "frames").mkdir(parents=True)
    assert [s.name for s in discover("angelopoulos", tmp_path)] == ["user4_right", "user10_left"]
    assert [s.name for s in discover("angelopoulos", tmp_path, user=10)] == ["user10_left"]
