"""inspect, evaluate, plot, video, demo and the examples."""

import re
import runpy
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from evpupil import Events
from evpupil.io import read_track, write_events, write_track
from evpupil.io.events.text import write_events_txt

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_inspect_finds_the_known_hot_pixels_and_what_is_missing(evpupil, real):
    result = evpupil("inspect", real / "ev-eye/raw_data/Data_davis", "-j", 1)
    assert result.code == 0
    assert "busiest (158, 27), (324, 27)" in result.out
    assert re.search(
        r"user1_left_1_0_2\n.*\n +labels +27\n +missing +there is no events.txt", result.out
    )
    assert "frames with a wild time, corrected: 1" in result.out


def test_inspect_names_an_unreadable_file_and_goes_on(evpupil, eye):
    write_events_txt("events.txt", eye)
    Path("bad.aedat4").write_text("#!AER-DAT2.0")
    result = evpupil("inspect", ".", "-j", 1)
    assert result.code == 1
    assert "bad.aedat4: is an AEDAT 2 file" in result.err
    assert f"{len(eye):,}" in result.out


def test_inspect_passes_over_the_tracks_in_a_folder(evpupil, eye, drawn_track):
    write_events_txt("events.txt", eye)
    track = read_track(drawn_track)
    write_track("drawn.parquet", track)
    track.to_csv("labels.csv", index=False)
    result = evpupil("inspect", ".", "-j", 1)
    assert (result.code, result.out.count("sensor")) == (0, 1)


def test_inspect_says_to_unpack_archives(evpupil):
    Path("user1.rar").touch()
    assert "Unpack" in evpupil("inspect", ".").err


def scores(evpupil, *arguments):
    result = evpupil("evaluate", *arguments, "-o", "scores.csv")
    assert result.code == 0, result.err
    return pd.read_csv("scores.csv", index_col="metric")


def test_evaluate_is_causal_and_counts_a_miss_as_a_failure(evpupil, drawn_track):
    Path("labels.csv").write_text(
        "Time (s);X;Y;Closed\n5,3995;103;84;0\n5,5;120;81;0\n5,71;120;80;0\n5,75;;;Yes\n9;1;1;0\n"
    )
    found = scores(evpupil, drawn_track, "labels.csv")
    assert found.loc["error_px"].tolist() == [3, 2]
    assert found.loc["p5"].tolist() == pytest.approx([200 / 3, 3])
    assert found.loc[["blink_precision", "blink_recall"], "value"].tolist() == [50, 100]


def test_evaluate_reads_three_ets_labels_and_notices_another_clock(evpupil, drawn_track):
    Path("label.txt").write_text("(102, 80, 0)\n" * 30)
    assert "--offset-us" in evpupil("evaluate", drawn_track, "label.txt").err
    found = scores(evpupil, drawn_track, "label.txt", "--offset-us", 5_000_000)
    assert found.loc["error_px"].tolist() == [2, 30]


def test_evaluate_dates_ev_eyes_labels_by_their_exposure(evpupil, drawn_track):
    shape = '"{""name"":""ellipse"",""cx"":121,""cy"":80,""rx"":15,""ry"":12,""theta"":0}"'
    Path("user_1.csv").write_text(f"filename,region_shape_attributes\n000001_5397000.png,{shape}\n")
    assert scores(evpupil, drawn_track, "user_1.csv").loc["error_px"].tolist() == [1, 1]
    assert "is an input" in evpupil("evaluate", drawn_track, "user_1.csv", "-o", "user_1.csv").err


def test_plot_shades_the_blink_where_it_is(evpupil, drawn_track):
    assert evpupil("plot", drawn_track).code == 0
    image = cv2.imread("drawn.png")
    shaded = np.flatnonzero((image == (0xA8, 0xD9, 0xF5)).all(axis=2).sum(axis=0) > 200)
    assert 0.6 < shaded[0] / image.shape[1] < shaded[-1] / image.shape[1] < 0.8
    assert "fewer than two rows" in evpupil("plot", drawn_track, "--start", 5).err


@pytest.fixture
def video(evpupil, drawn_track):
    t_us = 5_000_000 + np.arange(0, 1_000_000, 100)
    write_events("eye.parquet", [Events(t_us, t_us % 346, t_us % 7, t_us % 3 > 0, 346, 260)])
    result = evpupil("video", "eye.parquet", drawn_track)
    assert (result.code, result.err) == (0, "")
    return Path("eye.webm").resolve()


def test_the_video_draws_the_pupil_where_and_when_the_track_has_it(video):
    capture = cv2.VideoCapture(str(video))
    frames = [capture.read()[1].astype(int) for _ in range(30)]
    outlines = [np.argwhere(frame[..., 1] - frame[..., 2] > 100) for frame in frames]
    for index, x_px in [(5, 100), (15, 120)]:
        assert (outlines[index].mean(axis=0) - 0.5) / 2 == pytest.approx([80, x_px], abs=0.7)
    assert len(outlines[22]) == 0


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_video_plays_in_a_browser(video):
    page = video.with_name("page.html")
    page.write_text(
        '<video src="eye.webm" muted autoplay '
        'onloadeddata="document.title = [videoWidth, videoHeight, duration.toFixed(0)]"></video>'
    )
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={page.parent}/profile"]
    command += ["--disable-background-networking", "--dump-dom", page.as_uri()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "<title>692,520,1</title>" in result.stdout


def test_demo_writes_a_track_that_its_own_truth_can_score(evpupil):
    result = evpupil("demo")
    assert result.code == 0
    assert all(
        Path("evpupil-demo", name).stat().st_size > 10_000 for name in ("demo.png", "demo.webm")
    )
    found = scores(evpupil, "evpupil-demo/demo_pupil.csv", "evpupil-demo/demo_truth.csv")
    assert found.loc["blink_recall", "n"] > 0
    assert f"mean error of {found.loc['error_px', 'value']:.2f} px" in result.out


def example(name, track, monkeypatch):
    monkeypatch.setattr("sys.argv", [name, str(track)])
    return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_the_pymovements_example_finds_the_three_fixations(drawn_track, monkeypatch):
    pytest.importorskip("pymovements")
    drawn_track.with_suffix(".csv.json").unlink()  # A csv is often passed on without its record.
    events = example("to_pymovements.py", drawn_track, monkeypatch)["gaze"].events.frame
    assert events["onset"].to_list() == pytest.approx([0, 400, 800], abs=20)


def test_the_pymovements_example_is_not_misled_by_a_trackers_jitter(evpupil, eye_file, monkeypatch):
    pytest.importorskip("pymovements")
    evpupil("track", eye_file, "-o", "pupil.csv")
    events = example("to_pymovements.py", "pupil.csv", monkeypatch)["gaze"].events.frame
    assert events["duration"].sum() > 800  # Milliseconds, of 1500.


def test_the_mne_example_keeps_samples_and_blinks(drawn_track, monkeypatch):
    pytest.importorskip("mne")
    raw = example("to_mne.py", drawn_track, monkeypatch)["raw"]
    np.testing.assert_array_equal(raw.get_data("x_px")[0], read_track(drawn_track)["x_px"])
    assert raw.get_channel_types() == ["eyegaze", "eyegaze", "pupil"]
    assert (*raw.annotations.onset, *raw.annotations.duration) == pytest.approx((0.7, 0.1))
