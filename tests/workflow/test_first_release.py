"""The names, targets and settings that the first release's manual showed, and its tracks.

Its other files are opened beside their readers' tests: look for `format_1`.
"""

import json
import pkgutil
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import yaml

from evpupil.io import read_track
from evpupil.workflow.config import resolve

NAMES = """
    :BlinkBridge :Calibration.load :Detector.detect :Ellipse :Events.concatenate :Events.window
    :InputError :Screen :Tracker.feed :calibrate :find_movements :read_events :stream_events :track
    .io:EventFile.between .io:EventFile.window .io:TrackWriter .io:read_track .io:write_events
    .io:write_track .tracks:rows_at .gaze.calibration:GAZE_ROW
    .datasets.discovery:discover .datasets.extract:extract
    .simulation.movements:saccade_targets .simulation.recording:simulate .simulation.subject:Subject
    .samples.annotation:annotate .samples.building:build_samples .samples.choice:choose_frames
    .samples.donuts:draw_donuts .learning.annotator:train_annotator
    .learning.detector:train_detector .learning.encoder:fetch_encoder .learning.loop:train
"""
TARGETS = """
    simulate extract train_annotator test_annotator annotate donuts samples e_track_samples
    fetch_encoder train_detector test_detector track test_tracker event_frames train_gaze test_gaze
    retrain_default report weights
"""


def leaves(values, *path):
    for key, value in values.items():
        yield from leaves(value, *path, key) if isinstance(value, dict) else [((*path, key), value)]


@pytest.mark.parametrize("name", NAMES.split())
def test_a_name_is_still_there(name):
    assert pkgutil.resolve_name(f"evpupil{name}")


def test_every_target_can_be_asked_for(finished):
    outcome = finished.run(*TARGETS.split(), "-n")
    assert outcome.code == 0, outcome.text


@pytest.mark.parametrize("scale", ["demo", "full"])
def test_its_config_file_keeps_every_value(scale):
    old = yaml.safe_load(Path(__file__).with_name("first_release.yaml").read_text())
    old["scale"] = scale
    now = resolve(old)
    for path, value in [*leaves(old.pop("scales")[scale]), *leaves(old)]:
        names = path[0] == "users"  # Participants are text now.
        assert reduce(getitem, path, now) == ([*map(str, value)] if names else value), path


def test_a_track_of_format_1_opens_whole(tmp_path):
    record = {"method": "default", "rate_hz": 1000, "width": 346, "height": 260}
    record |= {"format_version": 1, "evpupil_version": "0.1.0"}
    (tmp_path / "pupil.csv.json").write_text(json.dumps(record))
    (tmp_path / "pupil.csv").write_text(
        "t_us,x_px,y_px,major_px,minor_px,angle_deg,confidence,state\n"
        "1000,,,,,,0,lost\n"
        "2000,170.5,130.25,40,30,20,0.9,detected\n"
    )
    track = read_track(tmp_path / "pupil.csv")
    assert track.iloc[1].tolist() == [2000, 170.5, 130.25, 40, 30, 20, 0.9, "detected"]
    assert track["x_px"].isna().tolist() == [True, False] and track.attrs.items() >= record.items()
