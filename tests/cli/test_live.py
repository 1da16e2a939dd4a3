"""Live input and the LSL outlet, against dv-processing's own server and a real inlet."""

import json
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from evpupil import InputError, track
from evpupil.io import read_track
from evpupil.io.tracks.live import LiveTrackWriter
from evpupil.io.tracks.lsl import Clock
from evpupil.tracks import STATES

EVPUPIL = [sys.executable, "-m", "evpupil.cli"]

# In a process of its own, because destroying a NetworkWriter that has a client hangs.
SERVER = """
import os, sys, time
import dv_processing as dv, numpy as np, evpupil
events = evpupil.read_events(sys.argv[1])
stream = dv.io.Stream.EventStream(0, "events", "DAVIS346_test", (346, 260))
writer = dv.io.NetworkWriter("127.0.0.1", int(sys.argv[2]), stream)
print("listening", flush=True)
while not writer.getClientCount():
    time.sleep(0.01)
for packet in np.array_split(np.column_stack(events.columns), 50):
    store = dv.EventStore()
    for t, x, y, polarity in packet.tolist():
        store.push_back(t, x, y, bool(polarity))
    writer.writeEvents(store)
while writer.getQueuedPacketCount():
    time.sleep(0.01)
time.sleep(1)
print("sent", flush=True)
sys.stdin.read()
os._exit(0)
"""

INLET = """
import json, subprocess, sys
import pylsl
with subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL) as tracker:
    while tracker.poll() is None and not (streams := pylsl.resolve_byprop("name", "pupil", 1, 0.2)):
        pass
    inlet = pylsl.StreamInlet(streams[0])
    info = inlet.info()
    samples, times = inlet.pull_chunk(timeout=20, max_samples=300)
    age = pylsl.local_clock() - times[-1]
labels = info.get_channel_labels()
print(json.dumps([labels, info.as_xml(), info.nominal_srate(), samples, times, age]))
"""


@contextmanager
def running(*command, **pipes):
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@contextmanager
def serving(path, port):
    with running(sys.executable, "-c", SERVER, path, port, **PIPES) as server:
        assert server.stdout.readline() == "listening\n"
        yield server


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("ending", "name"), [("dropped connection", "live.parquet"), ("Ctrl-C", "live.csv")]
)
def test_a_live_track_holds_everything_so_far(evpupil, eye, eye_file, port, ending, name):
    with (
        serving(eye_file, port) as server,
        running(*EVPUPIL, "track", f"tcp://127.0.0.1:{port}", "-o", name, **PIPES) as client,
    ):
        assert "DAVIS346_test" in client.stderr.readline()
        assert server.stdout.readline() == "sent\n"
        if ending == "Ctrl-C":
            client.send_signal(signal.SIGINT)
        else:
            server.stdin.close()
        assert client.wait(timeout=120) == 0
    found = read_track(name)
    pd.testing.assert_frame_equal(found, track(eye), atol=1e-4, rtol=0)
    assert (found.attrs["camera"], found.attrs["events"]) == ("DAVIS346_test", len(eye))
    assert {path.name.removesuffix(".json") for path in Path().iterdir()} == {name}
    assert "is a live track" in evpupil("track", eye_file, "-o", name).err


def test_a_killed_session_leaves_its_track_under_a_name_of_its_own(evpupil, eye, eye_file, port):
    Path("live_pupil.parquet").write_text("an earlier session")
    output, expected = Path("live_2_pupil.parquet"), track(eye)[:-100]
    command = [*EVPUPIL, "track", f"tcp://127.0.0.1:{port}", "--format", "parquet"]
    with serving(eye_file, port), running(*command, **PIPES) as client:
        assert output.name in client.stderr.readline()
        wait_for(lambda: any(output.glob("part*")) and len(pd.read_parquet(output)) > len(expected))
    with pytest.warns(UserWarning, match="never closed"):
        pd.testing.assert_frame_equal(read_track(output)[: len(expected)], expected)
    assert "is a live track" in evpupil("track", eye_file, "-o", output).err
    assert Path("live_pupil.parquet").read_text() == "an earlier session"


@pytest.mark.parametrize("name", ["live.csv", "live.parquet"])
def test_a_full_disk_keeps_the_rows_that_were_saved(tmp_path, eye, name, monkeypatch):
    monkeypatch.setattr("evpupil.io.tracks.live.SAVE_EVERY_S", 0.01)
    path, whole = tmp_path / name, track(eye)
    rows = whole.to_records(index=False, column_dtypes={"state": "U8"})
    plain_reader = pd.read_csv if path.suffix == ".csv" else pd.read_parquet
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def session():
        with LiveTrackWriter(path, dtype=rows.dtype) as writer:
            writer.write(rows[:100])
            wait_for(lambda: len(plain_reader(path)) == 100)
            resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, limits[1]))
            writer.write(rows[100:])

    try:
        with pytest.raises(OSError, match="too large"):
            session()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(plain_reader(path)) == 100
    with pytest.warns(UserWarning, match="never closed"):
        pd.testing.assert_frame_equal(read_track(path), whole[:100], atol=1e-4, rtol=0)
    with pytest.raises(InputError, match="never replaces"), LiveTrackWriter(path):
        pass


def test_lsl_stamps_rise_even_when_the_first_packet_was_late():
    clock, packets = Clock(), np.arange(2000).reshape(-1, 5) / 1000
    jitter = np.random.default_rng(0).exponential(0.003, len(packets))
    arrivals = 100 + packets[:, -1] + jitter + np.r_[0.5, np.zeros(len(packets) - 1)]
    stamps = np.concatenate([clock.stamps(*each) for each in zip(packets, arrivals, strict=True)])
    assert (np.diff(stamps) > 0).all()
    assert stamps[600:] == pytest.approx(100 + packets.ravel()[600:], abs=0.001)


def test_a_server_that_is_not_there_is_an_error(evpupil):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = evpupil("track", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert result.code == 1
    assert "Connection refused" in result.err
    assert not list(Path().iterdir())


def test_a_missing_camera_is_an_error(evpupil, monkeypatch):
    monkeypatch.setattr("dv_processing.io.camera.open", lambda: [][0])
    assert "no iniVation camera is connected" in evpupil("track", "usb://").err


def test_a_live_session_never_replaces_a_track(evpupil, drawn_track, port):
    assert "never replaces" in evpupil("track", f"tcp://127.0.0.1:{port}", "-o", drawn_track).err


def test_an_lsl_inlet_receives_both_eyes(tmp_path, headset):
    """An outlet listens on every interface, so this runs where loopback is the only one."""
    pytest.importorskip("pylsl")
    isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("needs unshare, ip and permission to make a network namespace")
    command = [*EVPUPIL, "track", headset, "-o", tmp_path / "pupil.parquet", "--lsl", "pupil"]
    command += ["--eye", "both"]
    printed = subprocess.check_output(
        [*isolated, sys.executable, "-c", INLET, *command], timeout=180
    )
    labels, xml, rate, samples, times, age = json.loads(printed)
    written = read_track(tmp_path / "pupil.parquet")
    assert (labels, rate, len(samples)) == (list(written.columns), 1000, 300)
    received = pd.DataFrame(samples, columns=labels)
    expected = written[written["t_us"].isin(received["t_us"])]
    states = {name: expected[name].map(STATES.index) for name in ("left_state", "right_state")}
    np.testing.assert_array_equal(received, expected.assign(**states))
    assert np.median(np.diff(times)) == pytest.approx(0.001, rel=0.01)
    assert min(np.diff(times)) > 0
    channels = {c.findtext("label"): c for c in ElementTree.fromstring(xml).iter("channel")}
    described = [channels["right_y_px"].findtext(key) for key in ("eye", "type", "unit")]
    assert described == ["right", "PupilY", "pixels"]
    assert 0 <= age < 20
