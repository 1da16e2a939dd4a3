from pathlib import Path

import pandas as pd
import pytest

from evpupil.io import read_track, write_track

RECORD = {"width": 346, "height": 260, "first_t_us": 5_000_000, "last_t_us": 5_999_999}


@pytest.fixture
def track(drawn_track, tmp_path):
    """The drawn track with its sensor and span, and ten labels that lie exactly on it."""
    rows = read_track(drawn_track).fillna({"x_px": 120, "y_px": 80}).assign(state="tracked")
    rows[50::100][["t_us", "x_px", "y_px"]].to_csv(tmp_path / "labels.csv", index=False)
    rows.attrs |= RECORD
    return rows


def evaluate(evpupil, rows, labels="labels.csv", *options):
    write_track("pupil.csv", rows)
    result = evpupil("evaluate", "pupil.csv", labels, "-o", "scores.csv", *options)
    assert result.code == 0, result.err
    scores = pd.read_csv("scores.csv", index_col="metric")["value"]
    return scores["error_px"], scores["found"], result.err


def test_a_sound_track_gives_no_warning(evpupil, track):
    assert evaluate(evpupil, track) == (0, 100, "")


def test_absent_rows_give_no_position(evpupil, track):
    assert evaluate(evpupil, track.drop(range(300, 600))) == (0, 70, "")


def test_a_cut_track_is_named_and_holds_no_position_past_its_end(evpupil, track):
    *scores, said = evaluate(evpupil, track[:300])
    assert scores == [0, 30]
    assert "warning: pupil.csv: the track ends before its record does" in said


def test_rows_without_a_fixed_rate_hold_until_the_next(evpupil, track):
    assert evaluate(evpupil, track.loc[[0, 3, 400, 420, 900, 999]])[:2] == (0, 100)


def test_labels_for_half_the_recording_are_named(evpupil, track):
    Path("label.txt").write_text("(100, 80, 0)\n" * 50)
    said = evaluate(evpupil, track, "label.txt", "--offset-us", 5_000_000)[2]
    assert "cover only part of the recording: 50 of them at 100 Hz" in said


def test_screen_targets_are_no_labels(evpupil, track):
    Path("targets.csv").write_text("time_s,x,y\n5.1,960,930\n5.5,200,150\n5.9,1720,150\n")
    write_track("pupil.csv", track)
    result = evpupil("evaluate", "pupil.csv", "targets.csv")
    assert (result.code, result.out) == (1, "")
    assert "screen targets" in result.err
    track.attrs = {}
    assert "screen targets" in evaluate(evpupil, track, "targets.csv")[2]


def test_one_of_two_eyes_is_scored(evpupil, track):
    eyes = track.set_index("t_us")
    moved = eyes.assign(x_px=eyes["x_px"] + 2)
    both = eyes.add_prefix("left_").join(moved.add_prefix("right_")).reset_index()
    both.to_parquet("both.parquet")
    assert "--eye" in evpupil("evaluate", "both.parquet", "labels.csv").err
    result = evpupil("evaluate", "both.parquet", "labels.csv", "--eye", "right")
    assert result.out.splitlines()[1].split() == ["error_px", "2.000", "10"]
