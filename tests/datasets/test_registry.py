"""What follows from a dataset's registration, and files of format 1."""

import json

import numpy as np
import pandas as pd
import pytest
from raw_datasets import ring_events, write_davis

from evpupil import Ellipse, InputError
from evpupil.datasets.dataset import Dataset, Source
from evpupil.datasets.discovery import dataset_of_labels, discover, discover_any
from evpupil.datasets.extract import extract
from evpupil.datasets.gaze_frames import GazeFrames
from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS

INI30_HEADER = "timestamp,possible,center_x,center_y,axis_x,axis_y,angle\n"


def test_ini30_as_it_is_described(tmp_path):
    events = ring_events(lambda _: Ellipse(300, 200, 50, 40, 0), (640, 480), 1_690_000_000_000_000)
    write_davis(tmp_path / "raw/ID_007/events.aedat4", events)
    times = events.t_us[::1000].tolist()
    rows = [f"{t_us},visible,300.5,200,25,20,0\n" for t_us in reversed(times)]
    (tmp_path / "raw/ID_007/annotations.csv").write_text(INI30_HEADER + "".join(rows))
    (tmp_path / "raw/silver.csv").write_text("exp_name\tt_end\nID_007\t1\n")
    (source,) = discover_any(tmp_path / "raw")
    recording = extract(source, tmp_path / "out")
    assert (recording.dataset, recording.participant) == ("ini30", "ID_007")
    assert not (recording.notes or recording.errors or recording.marks_blinks)
    labels = recording.labels(5000)
    assert labels["t_us"].tolist() == times and set(labels["x_px"]) == {300.5}
    assert DATASETS["ini30"].challenge.scores(pd.Series([8, 24])) == {"error_64x64_px": (2, 2)}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\ufeff (475, 218, 0)\n", "three_et"),
        ("filename,Region_Shape_Attributes\n", "ev_eye"),
        (INI30_HEADER, "ini30"),
        ("t_us,x_px,y_px\n", None),
    ],
)
def test_a_label_file_tells_its_dataset(tmp_path, text, name):
    (tmp_path / "labels").write_text(text, "utf-8")
    assert dataset_of_labels(tmp_path / "labels") is DATASETS.get(name)


def test_a_new_dataset_borrows_no_other_datasets_reader(tmp_path, monkeypatch):
    new = Dataset(name="new", title="New", licence="", credit="", find=list, sensor=(64, 64))
    monkeypatch.setitem(DATASETS, "new", new)
    source = Source("new", "a", "Ada", "left", "", tmp_path, frames=tmp_path)
    assert "has no reader" in extract(source, tmp_path / "out").errors["frames"]
    with pytest.raises(InputError, match="not one of the datasets: ev_eye, "):
        discover("newer", tmp_path)


def test_an_extracted_recording_of_format_1_opens(clean_tree, tmp_path):
    now = extract(discover("ev_eye", clean_tree)[0], tmp_path)
    summary = json.loads((tmp_path / "recording.json").read_text())
    del summary["marks_blinks"]
    (tmp_path / "recording.json").write_text(json.dumps(summary | {"format_version": 1, "user": 1}))
    old = Recording(tmp_path)
    assert (old.participant, old.eye, old.marks_blinks) == ("1", "left", False)
    assert old.reference(0) is None and len(old.events()) == now.checks["events"]
    assert old.image(old.frames()["file"][0]).shape == (260, 346)
    old.labels(0).assign(frame=-1).to_parquet(tmp_path / "labels.parquet")
    assert old.marks_blinks


def test_event_frames_of_format_1_open(tmp_path):
    index = pd.DataFrame({"t_us": [1, 2], "x_px": [5.0, 6], "part": "train"})
    index.attrs = {"format_version": 1, "user": 4, "threshold": 2400.0}
    index.to_parquet(tmp_path / "index.parquet")
    np.save(tmp_path / "images.npy", np.ones((2, 3, 3), np.float16))
    frames = GazeFrames(tmp_path)
    assert (frames.participant, frames.images.shape) == ("4", (2, 3, 3))
    assert [rows.tolist() for rows in frames.stretches("train")] == [[0, 1]]
