"""The BIDS files, against the specification's own machine-readable schema."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evpupil.io import read_track, write_track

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


def written():
    sidecar = json.loads(Path(f"{STEM}_recording-eye2_physio.json").read_text())
    table = pd.read_csv(
        f"{STEM}_recording-eye2_physio.tsv.gz",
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


def test_a_gap_becomes_missing_samples_at_the_same_rate(evpupil, drawn_track):
    track = read_track(drawn_track)
    write_track(drawn_track, track.drop(range(701, 800)))
    evpupil("bids", drawn_track, *OPTIONS)
    _, table = written()
    assert set(np.diff(table["timestamp"])) == {1000}
    assert np.flatnonzero(table["x_coordinate"].isna()).tolist() == list(range(700, 800))


def test_it_replaces_no_recording_and_takes_only_legal_labels(evpupil, drawn_track):
    assert evpupil("bids", drawn_track, *OPTIONS).code == 0
    assert "already in the dataset" in evpupil("bids", drawn_track, *OPTIONS).err
    assert "letters and digits" in evpupil("bids", drawn_track, *OPTIONS, "--session", "a_b").err


def test_a_start_time_that_json_cannot_hold_is_refused(evpupil, drawn_track, tmp_path):
    place = "-o", "study", "--subject", 1, "--task", "a", "--eye", "left"
    assert "start time" in evpupil("bids", drawn_track, *place, "--start-time", "nan").err
    assert not (tmp_path / "study").exists()
