"""The conversions to MNE and pymovements, and the example of a whole study."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evpupil
from evpupil.io import read_track

SCREEN = {
    "width_px": 1920,
    "height_px": 1080,
    "width_mm": 530,
    "height_mm": 300,
    "distance_mm": 600,
}


@pytest.fixture
def both(drawn_track):
    """The right eye blinks from 0.7 to 0.8 s, the left 0.1 s sooner; 0.2 to 0.25 s are absent."""
    right = read_track(drawn_track).set_index("t_us")
    gaze = {
        f"gaze_{a}_{unit}": right[f"{a}_px"] * k
        for unit, k in (("px", 8), ("deg", 0.1))
        for a in "xy"
    }
    right = right.assign(**gaze, pupil_mm=right["major_px"] / 10)
    left = right.iloc[np.roll(range(1000), -100)].set_axis(right.index)
    combined = pd.DataFrame(gaze).fillna(1).assign(vergence_deg=6.0)
    track = pd.concat([left.add_prefix("left_"), right.add_prefix("right_"), combined], axis=1)
    track = track.reset_index().drop(range(200, 250))
    track.attrs = {
        "calibration": {"screen": SCREEN},
        "triggers": "t_us,channel,value\n5100500,0,1\n",
    }
    return track


def test_mne_gets_each_eyes_blinks_the_gap_and_the_triggers(both):
    pytest.importorskip("mne")
    raw = evpupil.to_mne(both)
    assert raw.get_channel_types() == ["eyegaze", "eyegaze", "pupil"] * 2 + ["misc"] * 3
    assert raw.get_data("right_pupil_mm")[0, 0] == pytest.approx(0.003)
    found = {
        (
            each["description"],
            round(each["onset"], 4),
            round(each["duration"], 4),
            *each["ch_names"][2:],
        )
        for each in raw.annotations
    }
    assert found == {
        ("trigger_0_rising", 0.1005, 0),
        ("BAD_lost", 0.2, 0.05, "left_pupil_mm"),
        ("BAD_lost", 0.2, 0.05, "right_pupil_mm"),
        ("BAD_blink", 0.6, 0.1, "left_pupil_mm"),
        ("BAD_blink", 0.7, 0.1, "right_pupil_mm"),
    }
    assert evpupil.to_mne(both, "left").ch_names == ["gaze_x_px", "gaze_y_px", "pupil_mm"]


def test_pymovements_gets_the_left_the_right_and_both(both):
    pytest.importorskip("pymovements")
    gaze = evpupil.to_pymovements(both)
    position = np.array(gaze.samples["position"].to_list(), float)
    np.testing.assert_allclose(position[350], [12, 8, 10, 8, 10, 8])
    assert np.isnan(position[650]).tolist() == [True] * 2 + [False] * 4
    assert np.isnan(position[220]).all()
    assert (gaze.experiment.sampling_rate, gaze.experiment.screen.width_cm) == (1000, 53)


def test_a_missing_library_is_named(both, monkeypatch):
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(evpupil.InputError, match="pip install mne"):
        evpupil.to_mne(both)


def test_the_study_recovers_the_injected_response(tmp_path, monkeypatch):
    pytest.importorskip("mne")
    validator = pytest.importorskip("bidsschematools.validator")
    monkeypatch.setattr(sys, "argv", ["study.py", str(tmp_path), "1"])
    study = runpy.run_path(
        str(Path(__file__).parents[2] / "examples/study.py"), run_name="__main__"
    )
    assert study["epochs"].get_data().shape[:2] == (3, 2)
    assert (1 - study["mean"].min()).tolist() == pytest.approx([0.3, 0.3], abs=0.04)
    assert study["mean"].idxmin().tolist() == pytest.approx([0.7, 0.7], abs=0.15)

    assert validator.validate_bids(str(tmp_path / "bids"))["path_tracking"] == []
    run = tmp_path / "bids/sub-01/beh"
    sidecars = [json.loads(path.read_text()) for path in sorted(run.glob("*_physio.json"))]
    assert [each["RecordedEye"] for each in sidecars] == ["left", "right", "cyclopean"]
    events = pd.read_csv(run / "sub-01_task-flash_events.tsv", sep="\t")
    assert events["onset"][::2].tolist() == pytest.approx([1.5, 6, 10.5], abs=0.005)
