import gzip
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from evpupil import InputError
from evpupil.datasets.tobii import read_gaze, tobii_files
from evpupil.evaluation.tobii import tobii_scores
from evpupil.simulation.tobii import write_tobii

START_US = 1_657_711_084_000_000


def recording(session="2_0_1"):
    """Its first frame comes 2 ms before its first event."""
    frames = pd.DataFrame({"t_us": [START_US]})
    checks = {"first_t_us": START_US + 2000}
    return SimpleNamespace(
        participant="7", eye="left", session=session, checks=checks, frames=lambda: frames
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@pytest.fixture
def root(tmp_path):
    """As one real copy has it: lower-case folders, a doubled level, CRLF and only the .gz."""
    samples = [(3.5, {"gaze2d": [0.25, 0.5]}), (3.51, {}), (3.52, {"gaze2d": [1.2, 0.5]})]
    lines = (json.dumps({"type": "gaze", "timestamp": t, "data": data}) for t, data in samples)
    tobii = tmp_path / "raw_data/data_tobii/user7/user7"
    write(tobii / "session_2_0_1/gazedata.gz", gzip.compress("\n".join(lines).encode()))
    write(tobii / "tobiisend.txt", b"1\r\n2\r\n1000.25\r\n4\r\n")
    write(tobii / "tobiittl.txt", b"9\r\n9\r\n2.0\r\n9\r\n")
    write(tmp_path / "raw_data/data_davis/user7/left/creation_time.txt", b"5\n6\n1000.75\n8\n")
    return tmp_path


def test_the_clocks_are_aligned(root):
    # 1.5 s after the pulse, and the camera began 0.5 s after it.
    gaze = read_gaze(recording(), tobii_files(root))
    assert gaze.to_dict("records") == [{"t_us": START_US + 1_000_000, "x_px": 480, "y_px": 540}]


def test_missing_files_are_named(root):
    next(root.rglob("tobiittl.txt")).unlink()
    names = "Data_tobii/user7/session_1_0_2/gazedata, Data_tobii/user7/tobiittl.txt$"
    with pytest.raises(InputError, match=names):
        read_gaze(recording("1_0_2"), tobii_files(root))


@pytest.mark.parametrize("name", ["gazedata.gz", "tobiisend.txt"])
def test_a_cut_off_file_is_named(root, name):
    path = next(root.rglob(name))
    path.write_bytes(path.read_bytes()[:5])
    with pytest.raises(InputError, match=name):
        read_gaze(recording(), tobii_files(root))


def test_a_simulated_tobii_agrees_with_the_track(tmp_path, watch, nine):
    track, truth = (table.assign(t_us=table["t_us"] + START_US) for table in watch(nine))
    (eye := tmp_path / "Data_davis/user7/left").mkdir(parents=True)
    write_tobii(tmp_path / "Data_tobii/user7", [eye], {"2_0_1": truth}, seed=0)
    gaze = read_gaze(recording(), tobii_files(tmp_path))
    assert np.abs(gaze["t_us"] - truth["t_us"][::10][~truth["blink"]].to_numpy()).max() <= 1
    scores = tobii_scores(track, gaze)
    assert scores["error_deg"].value < 0.8
    assert scores["error_deg"].n == scores["found"].n - 60
