"""The BIDS files, against the specification's own machine-readable schema."""

import gzip
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evpupil.io import read_track, write_track
from evpupil.io.tracks.bids.table import lines
from evpupil.io.tracks.sampling import evenly

OPTIONS = ("-o", "study", "--subject", "01", "--task", "reading", "--eye", "right")
STEM = "study/sub-01/beh/sub-01_task-reading"
SCREEN = {
    "width_px": 1920,
    "height_px": 1080,
    "width_mm": 530,
    "height_mm": 300,
    "distance_mm": 600,
}


@pytest.fixture(scope="module")
def schema():
    loaded = pytest.importorskip("bidsschematools.schema").load_schema()
    assert tuple(map(int, loaded.bids_version.split(".")[:2])) >= (1, 11)
    return loaded.to_dict()


@pytest.fixture
def gaze_track(drawn_track):
    track = read_track(drawn_track)
    info = track.attrs | {"calibration": {"screen": SCREEN, "error_deg": 0.4, "max_error_deg": 0.9}}
    write_track(drawn_track, track.assign(gaze_x_px=track["x_px"] * 8, gaze_y_px=540.0), info)
    return drawn_track


def written(eye=2):
    sidecar = json.loads(Path(f"{STEM}_recording-eye{eye}_physio.json").read_text())
    table = pd.read_csv(
        f"{STEM}_recording-eye{eye}_physio.tsv.gz",
        sep="\t",
        names=sidecar["Columns"],
        na_values="n/a",
        keep_default_na=False,
    )
    return sidecar, table


@pytest.mark.parametrize("kind", ["drawn_track", "gaze_track"])
def test_the_files_follow_the_specification(evpupil, schema, request, kind):
    from bidsschematools.validator import validate_bids
    from jsonschema import validate

    assert evpupil("bids", request.getfixturevalue(kind), *OPTIONS).code == 0
    sidecar, table = written()
    rules, fields = schema["rules"], schema["objects"]["metadata"]
    for rule in ("Continuous", "PhysioTypeRequired", "PhysioHardware", "EyeTrack"):
        for name, level in rules["sidecars"]["continuous"][rule]["fields"].items():
            if level == "required" or name in sidecar:
                validate(sidecar[name], fields[name])
    first = rules["tabular_data"]["physio"]["PhysioEyeTracking"]["initial_columns"]
    assert list(table)[:3] == [schema["objects"]["columns"][key]["name"] for key in first]
    assert all("Description" in sidecar[name] for name in table)
    assert sidecar["x_coordinate"]["Units"] == sidecar["y_coordinate"]["Units"] == "pixel"
    assert "diameter" in sidecar["pupil_size"]["Description"]
    assert validate_bids("study")["path_tracking"] == []


def test_without_calibration_the_coordinates_are_the_pupils(evpupil, drawn_track):
    evpupil("bids", drawn_track, *OPTIONS)
    sidecar, table = written()
    assert (sidecar["SampleCoordinateSystem"], sidecar["RecordedEye"]) == ("custom", "right")
    track = read_track(drawn_track)
    np.testing.assert_array_equal(table.iloc[:, :4], track[["t_us", "x_px", "y_px", "major_px"]])


def test_gaze_brings_its_screen_and_keeps_the_tasks_own_events(evpupil, schema, gaze_track):
    from jsonschema import validate

    Path(STEM).parent.mkdir(parents=True)
    Path(f"{STEM}_events.tsv").write_text("onset\tduration\n1\t2\n")
    Path(f"{STEM}_events.json").write_text('{"TaskName": "reading"}')
    evpupil("bids", gaze_track, *OPTIONS)
    sidecar, table = written()
    assert sidecar["SampleCoordinateSystem"] == "gaze-on-screen"
    assert table.loc[0, ["x_coordinate", "y_coordinate", "x_px"]].tolist() == [800, 540, 100]
    events = json.loads(Path(f"{STEM}_events.json").read_text())
    validate(events["StimulusPresentation"], schema["objects"]["metadata"]["StimulusPresentation"])
    assert (events["TaskName"], events["StimulusPresentation"]["ScreenSize"]) == (
        "reading",
        [0.53, 0.3],
    )
    assert Path(f"{STEM}_events.tsv").read_text() == "onset\tduration\n1\t2\n"


def test_absent_rows_become_missing_samples_at_the_same_rate(evpupil, drawn_track):
    track = read_track(drawn_track)
    write_track(drawn_track, track.drop(range(690, 800)))
    evpupil("bids", drawn_track, *OPTIONS)
    _, table = written()
    assert set(np.diff(table["timestamp"])) == {1000}
    assert np.flatnonzero(table["x_coordinate"].isna()).tolist() == list(range(690, 800))


def test_it_replaces_no_recording_and_takes_only_legal_labels(evpupil, drawn_track):
    assert evpupil("bids", drawn_track, *OPTIONS).code == 0
    assert "already in the dataset" in evpupil("bids", drawn_track, *OPTIONS).err
    assert "letters and digits" in evpupil("bids", drawn_track, *OPTIONS, "--session", "a_b").err


def test_a_start_time_that_json_cannot_hold_is_refused(evpupil, drawn_track, tmp_path):
    place = "-o", "study", "--subject", 1, "--task", "a", "--eye", "left"
    assert "start time" in evpupil("bids", drawn_track, *place, "--start-time", "nan").err
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("start", [(), ("--start-time", 2)])
@pytest.mark.parametrize("order", [1, -1])
def test_two_eyes_of_a_run_stay_aligned(evpupil, drawn_track, start, order):
    write_track("late.csv", read_track(drawn_track)[250:], {"eye": "right"})
    for arguments in [(drawn_track, "--eye", "left"), ("late.csv",)][::order]:
        assert evpupil("bids", *arguments, *OPTIONS[:-2], *start).code == 0
    assert written(2)[0]["StartTime"] - written(1)[0]["StartTime"] == 0.25


def test_an_eye_on_another_clock_needs_its_own_start(evpupil, drawn_track):
    write_track("far.csv", read_track(drawn_track).eval("t_us = t_us + 60_000_000"))
    evpupil("bids", drawn_track, *OPTIONS[:-1], "left")
    assert "another clock" in evpupil("bids", "far.csv", *OPTIONS).err
    assert not list(Path("study").rglob("*eye2*"))
    assert evpupil("bids", "far.csv", *OPTIONS, "--start-time", 0.1).code == 0
    assert written()[0]["StartTime"] == 0.1


def test_the_rate_is_that_of_the_rows(evpupil, drawn_track):
    read_track(drawn_track)[::4].to_csv("bare.csv", index=False)
    assert evpupil("bids", "bare.csv", *OPTIONS).code == 0
    sidecar, table = written()
    assert (sidecar["SamplingFrequency"], len(table)) == (250, 250)


def test_uneven_rows_need_a_rate(evpupil, drawn_track):
    kept = np.cumsum(np.random.default_rng(0).integers(1, 9, 100))
    write_track("uneven.csv", read_track(drawn_track).iloc[kept], {"rate_hz": None})
    assert "--rate" in evpupil("bids", "uneven.csv", *OPTIONS).err
    assert evpupil("bids", "uneven.csv", *OPTIONS, "--rate", 100).code == 0
    assert set(np.diff(written()[1]["timestamp"])) == {10_000}
    assert written()[1]["x_coordinate"].notna().all()


@pytest.mark.parametrize("rate_hz", [None, 130, 3000])
def test_samples_do_not_depend_on_how_the_track_is_cut(rate_hz):
    rng = np.random.default_rng(1)
    t_us = np.delete(np.rint(np.arange(900) * 1e6 / 300).astype(int), range(400, 450))
    track = pd.DataFrame({"t_us": t_us, "x_px": rng.random(len(t_us))})
    track.attrs["rate_hz"] = 300
    cuts = [0, *sorted(rng.integers(20, len(track), 30)), 400, len(track)]
    parts = [track[start:stop] for start, stop in pairwise(sorted(cuts))]
    whole, cut = (pd.concat(evenly(rows, rate_hz)[1]) for rows in (track, parts))
    np.testing.assert_array_equal(whole, cut)
    assert whole["x_px"].isna().mean() == pytest.approx(50 / 900, abs=0.004)


def test_both_eyes_and_their_triggers_go_where_their_names_say(evpupil, schema, headset):
    from bidsschematools.validator import validate_bids

    names = ["sub-01_task-reading_pupil.csv", "sub-02/task-reading_run-03.parquet"]
    evpupil("track", headset, "--eye", "both", "-o", names[0])
    track = read_track(names[0])
    write_track(names[1], track)
    assert evpupil("bids", *names, "-o", "study", "--start-time", 2, "-j", 1).code == 0
    for number, eye in enumerate(("left", "right"), 1):
        sidecar, table = written(number)
        assert (sidecar["RecordedEye"], sidecar["StartTime"]) == (eye, 2)
        np.testing.assert_array_equal(table["x_coordinate"], track[f"{eye}_x_px"])
    events = pd.read_csv("study/sub-02/beh/sub-02_task-reading_run-03_events.tsv", sep="\t")
    assert events.to_numpy().tolist() == [
        [2.5, 0, "trigger_0_rising"],
        [2.6, 0, "trigger_0_falling"],
    ]
    assert validate_bids("study")["path_tracking"] == []


def test_triggers_leave_a_runs_own_events_alone(evpupil, drawn_track):
    triggers = {"triggers": "t_us,channel,value\n5100000,2,1\n"}
    write_track(drawn_track, read_track(drawn_track), triggers)
    Path(STEM).parent.mkdir(parents=True)
    Path(f"{STEM}_events.tsv").write_text("onset\tduration\n1\t2\n")
    assert evpupil("bids", drawn_track, *OPTIONS).code == 0
    assert Path(f"{STEM}_events.tsv").read_text() == "onset\tduration\n1\t2\n"
    events = Path(f"{STEM}_recording-eye2_physioevents.tsv.gz")
    assert gzip.decompress(events.read_bytes()) == b"5100000\t0\ttrigger_2_rising\n"


def test_numbers_are_printed_as_python_prints_them():
    rng = np.random.default_rng(2)
    x_px = (rng.normal(size=500) * 10.0 ** rng.integers(-5, 10, 500)).round(4) + 0
    t_us = rng.integers(-(2**60), 2**60, 500) >> rng.integers(0, 61, 500)
    x_px[:2], states = (np.nan, np.inf), rng.choice(["lost", "detected", None], 500)
    samples = pd.DataFrame({"t_us": t_us, "state": states, "x_px": x_px})
    cells = [f"{x:.4f}" if np.isfinite(x) else "n/a" for x in x_px]
    expected = [f"{t}\t{s or 'n/a'}\t{x}" for t, s, x in zip(t_us, states, cells, strict=True)]
    assert bytes(lines(samples, {name: name for name in samples})).decode().splitlines() == expected
