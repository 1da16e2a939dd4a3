import hashlib
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evpupil import Events, track
from evpupil.cli.track import output_paths
from evpupil.io import read_track, write_events
from evpupil.io.events.text import write_events_txt
from evpupil.tracking.api import SHIPPED_MODEL, Tracker


@pytest.mark.parametrize("name", ["pupil.csv", "pupil.parquet"])
def test_it_writes_the_librarys_track_and_what_made_it(evpupil, eye, eye_file, name):
    result = evpupil("track", eye_file, "-o", name)
    assert (result.code, result.err) == (0, "")
    found = read_track(name)
    assert found["x_px"].notna().mean() > 0.3
    pd.testing.assert_frame_equal(found, track(eye), atol=1e-4, rtol=0)
    assert found.attrs["model_digest"] == hashlib.sha256(SHIPPED_MODEL.read_bytes()).hexdigest()
    assert (found.attrs["method"], found.attrs["events"]) == ("default", len(eye))


def test_a_unix_clock_in_seconds_gives_the_same_track(evpupil, eye):
    epoch = 1_657_711_084_000_000
    seconds = [f"{t // 10**6}.{t % 10**6:06}" for t in (eye.t_us + epoch).tolist()]
    table = pd.DataFrame({"Y": eye.y, "X": eye.x, "Pol": eye.polarity == 1, "Time": seconds})
    table.to_csv("eye.csv", sep=";", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    assert evpupil("track", "eye.csv", "--size", "346x260", "--format", "parquet").code == 0
    found = read_track("eye_pupil.parquet")
    pd.testing.assert_frame_equal(found.assign(t_us=found["t_us"] - epoch), track(eye))


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_does_not_lose_the_rest(evpupil, eye, jobs):
    for user in ("user1", "user3"):
        write_events_txt(f"{user}/events.txt", eye[:20_000])
    Path("events.txt").write_text("nothing here\n")
    sources = ("user1/events.txt", "events.txt", "user3/events.txt")
    result = evpupil("track", *sources, "-o", "out", "-j", jobs)
    assert result.code == 1
    assert "error: events.txt: line 1" in result.err
    tracks = sorted(Path("out").glob("*.csv"))
    assert [path.name for path in tracks] == ["user1_events_pupil.csv", "user3_events_pupil.csv"]
    assert tracks[0].read_bytes() == tracks[1].read_bytes()


def test_files_that_differ_only_in_suffix_get_their_own_tracks():
    names = [path.name for path in output_paths(["a.txt", "a.h5"], Path("out"), ".csv")]
    assert names == ["a_txt_pupil.csv", "a_h5_pupil.csv"]


def test_no_recording_is_overwritten(evpupil, eye_file):
    for name in ("a.parquet", "b.parquet"):
        shutil.copy(eye_file, name)
    Path("link.parquet").symlink_to("a.parquet")
    for output, message in [("a", "is an input"), ("link", "is an input"), ("b", "not a track")]:
        result = evpupil("track", "a.parquet", "-o", f"{output}.parquet")
        assert result.code == 1
        assert message in result.err
        assert Path(f"{output}.parquet").read_bytes() == eye_file.read_bytes()


@pytest.mark.parametrize("count", [1, 4999])
def test_events_without_duration_give_an_empty_track_and_say_so(evpupil, eye, count):
    write_events("few.parquet", [Events(np.full(count, 5), *eye[:count].columns[1:], 346, 260)])
    result = evpupil("track", "few.parquet")
    assert result.code == 0
    assert "the track has no rows" in result.err
    assert read_track("few_pupil.csv").empty


def test_an_hours_gap_is_not_filled_with_rows(evpupil, eye):
    part = eye[:4999]
    write_events(
        "gap.parquet", [part, Events(part.t_us + 3_600_000_000, *part.columns[1:], 346, 260)]
    )
    assert evpupil("track", "gap.parquet").code == 0
    assert len(read_track("gap_pupil.csv")) <= 2 * (np.ptp(part.t_us) / 1000 + 2)


def test_faults_are_reported_and_recorded(evpupil):
    Path("a.txt").write_text("100 1 1 1\n200 1 306 1\n200 1 1 0\n150 1 1 1\n3000 1 1 1\n30")
    result = evpupil("track", "a.txt", "--size", "346x260")
    assert result.code == 0
    for phrase in ("outside the sensor, dropped: 1", "out of order", "cut off", "no pupil"):
        assert phrase in result.err
    faults = read_track("a_pupil.csv").attrs["faults"]
    assert (faults["out_of_range"], faults["late"], faults["cut_off"]) == (1, 1, True)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--model", __file__], 1, "not an ONNX model"),
        (["--method", "thesis"], 1, "needs a model"),
        (["--calibration", __file__], 1, "not a calibration"),
        (["--bridge-blinks"], 1, "needs --calibration"),
        (["--offline", "--lsl", "pupil"], 1, "later events"),
        (["--eye", "third"], 1, "left, right or both"),
        (["--size", "big"], 1, "346x260"),
        (["-o", "pupil.xlsx"], 1, ".csv or .parquet"),
        (["--method", "magic"], 2, "magic"),
    ],
)
def test_bad_options_are_explained_and_write_nothing(evpupil, eye_file, options, code, message):
    result = evpupil("track", eye_file, *options)
    assert result.code == code
    assert message in result.err
    assert not list(Path().iterdir())


def test_on_a_terminal_it_shows_progress_and_loads_no_heavy_library(tmp_path, eye_file):
    script = (
        "import atexit, sys; from evpupil.cli import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", script, "track", eye_file, "-o", tmp_path]
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment, check=True
    )
    os.close(terminal)
    assert b"events/s" in os.read(screen, 4096)
    os.close(screen)
    heavy = {"torch", "pandas", "matplotlib", "h5py", "cv2", "dv_processing", "faery", "pylsl"}
    assert not heavy & set(result.stdout.decode().split())


@pytest.mark.parametrize(("share", "warned"), [(0.4, False), (0.6, True)])
def test_mostly_low_confidence_is_told_with_what_to_do(
    evpupil, eye_file, monkeypatch, share, warned
):
    feed = Tracker.feed

    def doubting(tracker, packet):
        rows = feed(tracker, packet)
        rows["confidence"] = np.where(rows["t_us"] // 1000 % 10 < 10 * share, 0.3, 0.9)
        rows["confidence"][np.isnan(rows["x_px"])] = 0
        return rows

    monkeypatch.setattr(Tracker, "feed", doubting)
    result = evpupil("track", eye_file)
    assert (result.code, "`evpupil video`, and check the focus" in result.err) == (0, warned)


def test_offline_gives_the_librarys_offline_track(evpupil, eye, eye_file):
    assert evpupil("track", eye_file, "--offline", "-o", "pupil.parquet").code == 0
    found = read_track("pupil.parquet")
    pd.testing.assert_frame_equal(found, track(eye, offline=True))
    assert found.attrs["offline"]
