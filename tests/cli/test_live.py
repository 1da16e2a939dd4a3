"""Live input and the LSL outlet, against dv-processing's own server and a real inlet."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evpupil import track
from evpupil.io import read_track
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
print(json.dumps([info.get_channel_labels(), info.nominal_srate(), samples, times, age]))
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


@pytest.mark.parametrize("ending", ["dropped connection", "Ctrl-C"])
def test_a_live_track_holds_everything_so_far(tmp_path, eye, eye_file, port, ending):
    output = tmp_path / "live.parquet"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running(sys.executable, "-c", SERVER, eye_file, port, **pipes) as server:
        assert server.stdout.readline() == "listening\n"
        with running(*EVPUPIL, "track", f"tcp://127.0.0.1:{port}", "-o", output, **pipes) as client:
            assert "DAVIS346_test" in client.stderr.readline()
            assert server.stdout.readline() == "sent\n"
            if ending == "Ctrl-C":
                client.send_signal(signal.SIGINT)
            else:
                server.stdin.close()
            assert client.wait(timeout=120) == 0
    pd.testing.assert_frame_equal(read_track(output), track(eye))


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


def test_an_lsl_inlet_receives_the_rows(tmp_path, eye_file):
    """An outlet listens on every interface, so this runs where loopback is the only one."""
    pytest.importorskip("pylsl")
    isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("needs unshare, ip and permission to make a network namespace")
    command = [*EVPUPIL, "track", eye_file, "-o", tmp_path / "pupil.parquet", "--lsl", "pupil"]
    printed = subprocess.check_output(
        [*isolated, sys.executable, "-c", INLET, *command], timeout=180
    )
    labels, rate, samples, times, age = json.loads(printed)
    written = read_track(tmp_path / "pupil.parquet")
    assert (labels, rate, len(samples)) == (list(written.columns), 1000, 300)
    received = pd.DataFrame(samples, columns=labels)
    expected = written[written["t_us"].isin(received["t_us"])]
    np.testing.assert_array_equal(
        received, expected.assign(state=expected["state"].map(STATES.index))
    )
    assert np.median(np.diff(times)) == pytest.approx(0.001, rel=0.01)
    assert 0 <= age < 20
