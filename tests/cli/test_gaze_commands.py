import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evpupil import BlinkBridge, Calibration, InputError, Screen
from evpupil.io import read_track, write_events, write_track
from evpupil.simulation.movements import pursuit_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.tracks import TRACKED, make_rows

SCREEN = ("--screen-px", "1920x1080", "--screen-mm", "531.4x298.9", "--distance-mm", 600)
X = np.array([960, 200, 1720, 960, 200, 1720, 960, 1720, 200])
Y = np.array([540, 150, 930, 150, 930, 540, 930, 150, 540])
ROWS = [(1.5 * i, x, y) for i, (x, y) in enumerate(zip(X, Y, strict=True))]


@pytest.fixture(autouse=True)
def session(tmp_path):
    """Targets from t = 0, and a track from t = 100 s whose eye jumps 0.25 s after each."""
    t_ms = np.arange(13_500)
    knots = (1500 * np.arange(9)[:, None] + (275, 1725)).ravel()
    gaze_px = np.column_stack([np.interp(t_ms, knots, axis.repeat(2)) for axis in (X, Y)])
    values = np.tile([0.0, 0, 30, 24, 0, 1], (len(t_ms), 1))
    gazes = Screen(1920, 1080, 531.4, 298.9, 600).directions(gaze_px)
    values[:, :2] = (170, 130) + 70 * gazes[:, :2]
    rows = make_rows(100_000_000 + 1000 * t_ms, values, np.full(len(t_ms), TRACKED))
    write_track(tmp_path / "pupil.csv", rows, {"width": 346, "height": 260})
    lines = "".join(f"{t},{x},{y}\n" for t, x, y in ROWS)
    (tmp_path / "targets.csv").write_text("time,x,y\n" + lines)


def test_calibrate_reports_its_error_and_the_offset(evpupil):
    result = evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN)
    assert result.code == 0
    assert "over 9 of 9 targets" in result.out
    calibration = Calibration.load("calibration.json")
    assert calibration.offset_us == pytest.approx(100e6, abs=15e3)
    assert calibration.error_deg < 0.3


def test_a_spreadsheets_table_gives_the_same_file(evpupil, tmp_path):
    lines = "".join(f"{y};{1000 * t:.1f};{x}\r\n".replace(".", ",") for t, x, y in ROWS)
    (tmp_path / "sheet.csv").write_text(f"\ufeffSession 1\r\n\r\nY;Time (ms);X\r\n{lines};;\r\n")
    for name in ("targets", "sheet"):
        evpupil("calibrate", "pupil.csv", f"{name}.csv", *SCREEN, "-o", f"{name}.json")
    assert (tmp_path / "sheet.json").read_text() == (tmp_path / "targets.json").read_text()


def test_a_refusal_keeps_the_earlier_calibration(evpupil, tmp_path):
    evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN)
    earlier = (tmp_path / "calibration.json").read_text()
    result = evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN, "--offset-s", 101.5)
    assert (result.code, "cannot be trusted" in result.err) == (1, True)
    assert (tmp_path / "calibration.json").read_text() == earlier


@pytest.mark.parametrize("output", ["pupil.csv", "pupil.csv.json", "targets.csv"])
def test_no_input_is_overwritten(evpupil, output):
    assert (
        "is an input" in evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN, "-o", output).err
    )


def test_track_adds_gaze_but_not_from_another_sensor(evpupil, eye_file, tmp_path):
    evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN)
    assert (
        evpupil("track", eye_file, "-o", "g.parquet", "--calibration", "calibration.json").code == 0
    )
    track = read_track("g.parquet")
    expected = Calibration.load("calibration.json").apply(track.iloc[:, :8])
    pd.testing.assert_frame_equal(track, expected)

    (tmp_path / "other.csv").write_text("t_us,x,y,p\n1,2,3,1\n")
    options = "--size", "640x480", "--calibration", "calibration.json"
    assert "made on a 346x260 sensor" in evpupil("track", "other.csv", "-o", "o.csv", *options).err


def test_bridged_blinks_are_the_same_as_in_python_and_reach_bids(evpupil, tmp_path):
    subject = Subject.draw(0)
    subject = replace(subject, habits=replace(subject.habits, blinks_per_s=5))
    events = simulate(subject, pursuit_targets(np.random.default_rng(0), 2), 2, seed=0).events
    write_events(tmp_path / "eye.parquet", events)
    evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN)
    options = "--calibration", "calibration.json", "--bridge-blinks"
    assert evpupil("track", "eye.parquet", "-o", "g.parquet", *options).code == 0

    track = read_track("g.parquet")
    expected = Calibration.load("calibration.json").apply(track.iloc[:, :8], BlinkBridge())
    pd.testing.assert_frame_equal(track, expected)
    assert track.attrs["calibration"] == expected.attrs["calibration"]
    assert track.loc[track["state"] == "blink", "gaze_x_px"].count() > 50

    evpupil("bids", "g.parquet", "-o", "study", "--subject", "1", "--task", "a", "--eye", "left")
    (sidecar,) = tmp_path.glob("study/**/*_physio.json")
    assert "a guess" in json.loads(sidecar.read_text())["x_coordinate"]["Description"]


def test_movements_are_in_degrees_once_calibrated(evpupil):
    plain = evpupil("movements", "pupil.csv")
    assert "saccades: 8" in plain.err
    assert pd.read_csv(io.StringIO(plain.out))["amplitude_deg"].isna().all()
    evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN)
    evpupil("movements", "pupil.csv", "--calibration", "calibration.json", "-o", "movements.csv")
    first = pd.read_csv("movements.csv").query("kind == 'saccade'").iloc[0]
    # From the centre to 760 and 390 px off it: 236 mm, at 600 mm.
    assert first["amplitude_deg"] == pytest.approx(21.5, abs=0.3)


@pytest.mark.parametrize(
    "command",
    [
        ("calibrate", "pupil.csv", "targets.csv", *SCREEN),
        ("movements", "pupil.csv"),
        ("evaluate", "pupil.csv", "pupil.csv"),
    ],
    ids=lambda command: command[0],
)
def test_only_an_earlier_result_is_replaced(evpupil, tmp_path, command):
    (tmp_path / "eye.csv").write_text("t_us,x,y,p\n1,2,3,1\n")
    for name in ("eye.csv", "pupil.csv.json"):
        before = (tmp_path / name).read_text()
        assert evpupil(*command, "-o", name).code == 1
        assert (tmp_path / name).read_text() == before
    assert [evpupil(*command, "-o", "result.csv").code for _ in range(2)] == [0, 0]


def test_a_screen_whose_sides_are_swapped_is_refused(evpupil):
    result = evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN, "--screen-mm", "299x531")
    assert "give the width first" in result.err


def test_a_target_with_half_a_position_is_named(evpupil, tmp_path):
    targets = tmp_path / "targets.csv"
    targets.write_text(targets.read_text().replace("200,150", "200,"))
    assert "row 2 of the targets" in evpupil("calibrate", "pupil.csv", targets, *SCREEN).err


def test_gaze_added_in_python_carries_its_screen_and_checks_the_sensor(evpupil, tmp_path):
    evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN)
    calibration, track = Calibration.load("calibration.json"), read_track("pupil.csv")
    write_track("gaze.csv", calibration.apply(track))
    assert "calibration" not in track.attrs
    evpupil("bids", "gaze.csv", "-o", "study", "--subject", 1, "--task", "a", "--eye", "left")
    events = json.loads((tmp_path / "study/sub-1/beh/sub-1_task-a_events.json").read_text())
    assert events["StimulusPresentation"]["ScreenDistance"] == 0.6
    track.attrs.update(width=640, height=480)
    with pytest.raises(InputError, match="made on a 346x260 sensor"):
        calibration.apply(track)


def test_a_chosen_name_never_replaces_another_tracks_calibration(evpupil):
    track = read_track("pupil.csv")
    write_track("other.csv", track.assign(x_px=track["x_px"] + 1))
    codes = [
        evpupil("calibrate", name, "targets.csv", *SCREEN).code
        for name in ("pupil.csv", "pupil.csv", "other.csv")
    ]
    assert codes == [0, 0, 1]


def test_validate_scores_a_slip_and_corrects_it_from_one_triggered_target(evpupil, tmp_path):
    evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN)
    track = read_track("pupil.csv")
    track["y_px"] += 5
    track.attrs["triggers"] = "t_us,channel,value\n100000000,0,1\n101500000,0,1\n"
    write_track("later.csv", track)
    assert "gaze: accuracy 4." in evpupil("validate", "later.csv", "targets.csv").out
    assert (tmp_path / "later_validation.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "dot.csv").write_text("x,y\n200,150\n")
    drift = "validate", "later.csv", "dot.csv", "--first-trigger", 2, "--correct-drift"
    assert "another source" in evpupil(*drift, "new.json").err
    assert "is an input" in evpupil(*drift, "calibration.json", "-o", "drift.csv").err
    assert evpupil(*drift, "new.json", "-o", "drift.csv").code == 0
    evpupil("validate", "later.csv", "targets.csv", "--calibration", "new.json", "-o", "after.csv")
    scores = pd.read_csv("after.csv")
    assert (len(scores), scores["accuracy_deg"].max() < 0.2) == (9, True)


def test_the_track_of_a_killed_session_calibrates(evpupil, tmp_path):
    (tmp_path / "live.parquet").mkdir()
    write_track("live.parquet/part-000000000.parquet", read_track("pupil.csv"))
    assert evpupil("calibrate", "live.parquet", "targets.csv", *SCREEN).code == 0
    assert evpupil("validate", "live.parquet", "targets.csv").code == 0


def test_a_file_of_another_eye_is_refused_and_leaves_no_track(evpupil, eye_file, tmp_path):
    track = read_track("pupil.csv")
    write_track("pupil.csv", track.assign(x_px=track["x_px"] - 130, y_px=track["y_px"] - 100))
    assert evpupil("calibrate", "pupil.csv", "targets.csv", *SCREEN).code == 0
    result = evpupil("track", eye_file, "--calibration", "calibration.json")
    assert (result.code, "another eye or camera" in result.err) == (1, True)
    assert not list(tmp_path.glob("eye*"))
