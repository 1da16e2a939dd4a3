"""From pictures to labels, and from labels to a model."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from evpupil import Detector, track
from evpupil.adaptation import adapt, scoring
from evpupil.adaptation.settings import AdaptationSettings
from evpupil.datasets.discovery import discover_any
from evpupil.errors import InputError
from evpupil.io import write_events
from evpupil.io.labels import read_labels
from evpupil.learning.settings import TrainingSettings
from evpupil.samples.participants import has_seen
from evpupil.tracking.api import SHIPPED_MODEL
from evpupil.tracking.models import Model
from evpupil.workflow import machine

SHIFT_PX = 4


def export(path, shapes):
    """As the VGG Image Annotator 2 writes it."""
    rows = [(file, 1, "{}", 1, 0, json.dumps(shape), "{}") for file, shape in shapes]
    columns = "filename file_size file_attributes region_count region_id"
    columns += " region_shape_attributes region_attributes"
    pd.DataFrame(rows, columns=columns.split()).to_csv(path, index=False)
    return path


@pytest.fixture
def rig(tmp_path, eye):
    """A plain folder whose labels lie to the right of where the shipped model has the pupil."""
    write_events(tmp_path / "rig/Zoë/eye.parquet", eye)
    labels = track(eye).dropna()[["t_us", "x_px", "y_px"]][100::20]
    labels["x_px"] += SHIFT_PX
    labels.to_csv(tmp_path / "rig/Zoë/eye.labels.csv", index=False)
    return tmp_path / "rig"


def test_pictures_that_are_marked_become_labels(evpupil, eye_file, eye):
    assert evpupil("label", eye_file, "-n", 8).code == 0
    pictures = sorted(Path("eye.pictures").iterdir())
    assert len(pictures) == 8 and cv2.imread(pictures[0]).shape == (780, 1038, 3)
    shapes = [
        {"name": "point", "cx": 301.5, "cy": 151.5},
        {"name": "ellipse", "cx": 301.5, "cy": 151.5, "rx": 30, "ry": 45, "theta": 0},
        {"name": "rect", "x": 291.5, "y": 141.5, "width": 20, "height": 20},
        {"name": "polyline", "all_points_x": [1, 9], "all_points_y": [5, 5]},
        {},
    ]
    path = export("eye.labels.csv", zip((p.name for p in pictures), shapes, strict=False))
    labels = read_labels(path, None)
    assert labels["closed"].tolist() == [0, 0, 0, 1]
    assert labels[["x_px", "y_px"]][:3].to_numpy().tolist() == [[100, 50]] * 3
    assert labels.iloc[1, 3:6].tolist() == [30, 20, 90]
    assert labels["t_us"].isin(eye.t_us).all() and labels["t_us"].diff().min() >= 40_000

    assert evpupil("track", eye_file, "-o", "track.csv").code == 0
    assert evpupil("evaluate", "track.csv", path).code == 0
    assert "not an empty folder" in evpupil("label", eye_file).err


def test_an_export_is_read_only_where_it_is_plain_what_it_means(tmp_path):
    point = {"name": "point", "cx": 1, "cy": 1}
    both = [("a_5us_x1.png", point), ("b_7us_x1.png", point)]
    assert read_labels(export(tmp_path / "B.labels.csv", both), None)["t_us"].tolist() == [7]
    for shapes, cause in [
        (both, "several recordings"),
        (both[:1] * 2, "several shapes"),
        ([("a_5us_x1.png", {})], "nothing is drawn"),
        ([("a_5us_x1.png", {"name": "polygon"})], "not a polygon"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_labels(export(tmp_path / "c.labels.csv", shapes), None)


def test_adapting_resumes_learns_and_records_its_origin(evpupil, rig, eye, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    command = "adapt", rig, "-o", "my.onnx", "--effort", 0.02
    monkeypatch.setattr(machine, "cores", lambda: 1)
    monkeypatch.setattr(machine, "keep_freed_memory", lambda: None)  # It would outlast this test.
    with monkeypatch.context() as patch:
        patch.setattr(adapt, "fit_filter", interrupt)
        assert evpupil(*command).code == 130 and not Path("my.onnx").exists()
    monkeypatch.setattr(scoring, "setbacks", lambda *_: [])  # So short a training is up to chance.
    result = evpupil(*command)
    assert result.code == 0 and "resuming after epoch" in result.err
    assert all(words in result.out for words in ("stretches of time", "found", "false blinks"))
    assert sorted(path.name for path in Path().iterdir()) == ["my.onnx", "my.png", "rig"]

    facts = Model("my.onnx", "default").metadata
    assert facts["parent"]["digest"] == Model(SHIPPED_MODEL, "default").digest
    assert has_seen(facts, "own_data", False, "Zoë")
    assert not has_seen(facts, "own_data", False, "Bo")
    assert facts["settings"]["clips"] == 1 and "error_px" in facts["adaptation"]["after"]
    moved = track(eye, model="my.onnx")["x_px"] - track(eye)["x_px"]
    assert np.nanmean(moved) > 0 and Detector(model="my.onnx").detect(eye)
    assert "is an input" in evpupil(*command, "--model", "my.onnx").err


def test_a_worse_model_is_not_written(rig, tmp_path):
    ruinous = TrainingSettings(
        threads=1, epochs=1, epoch_samples=48, batch_size=8, learning_rate=0.03
    )
    settings = AdaptationSettings(clips=1, sequences=1, filter_steps=0, training=ruinous)
    model, picture = tmp_path / "my.onnx", tmp_path / "my.png"
    with pytest.raises(InputError, match=r"no model was written.*error went from"):
        adapt.adapt(discover_any(rig), model, picture, tmp_path / "scratch", settings)
    assert picture.exists() and not model.exists()


def test_nothing_is_replaced_or_left_behind_by_a_refusal(evpupil, rig):
    Path("old.onnx").write_bytes(SHIPPED_MODEL.read_bytes())
    assert "is not an adapted model" in evpupil("adapt", rig, "-o", "old.onnx").err
    (rig / "Zoë/eye.labels.csv").write_text("t_us,x_px,y_px\n900000,170,120\n")
    assert "too few labels" in evpupil("adapt", rig, "-o", "my.onnx").err
    (rig / "Zoë/eye.labels.csv").unlink()
    assert "evpupil label" in evpupil("adapt", rig, "-o", "my.onnx").err
    assert sorted(path.name for path in Path().iterdir()) == ["old.onnx", "rig"]
