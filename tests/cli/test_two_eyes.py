"""Tracking two eyes on one clock."""

import threading
import time
from pathlib import Path
from types import SimpleNamespace

import dv_processing as dv
import numpy as np
import pandas as pd
import pytest

from evpupil import Events, track
from evpupil.io import read_track, write_events
from evpupil.io.tracks.eyes import BINOCULAR_ROW, eye_named_in, one_eye
from evpupil.io.tracks.triggers import triggers_of
from evpupil.tracking.pairing import Pairing
from evpupil.tracking.streams import TrackStream, track_recording
from evpupil.tracks import TRACKED, make_rows


@pytest.fixture(scope="module")
def both(headset):
    return track_recording(headset, eye="both")


def test_each_tick_has_both_eyes(both, eye):
    assert set(np.diff(both["t_us"])) == {1000}
    left, right = one_eye(both, "left"), one_eye(both, "right")
    pd.testing.assert_frame_equal(left, track(eye))
    assert (345 - right["x_px"] - left["x_px"]).abs().median() < 1
    assert set(right["state"][:20]) == set(right["state"][1301:]) == {"lost"}
    assert (right.attrs["camera"], right.attrs["rate_hz"]) == ("DAVIS_right", 1000)


def test_a_trigger_that_reached_both_cameras_counts_once(both, eye):
    assert (triggers_of(both) - [eye.t_us[0], 0, 0]).to_numpy().tolist() == [
        [500_000, 0, 1],
        [600_000, 0, 0],
    ]


def test_two_files_give_the_same_track_as_one(evpupil, both, eye_file, other_eye):
    write_events("right.parquet", [other_eye])
    result = evpupil("track", eye_file, "--right", "right.parquet", "-o", "both.csv")
    assert "right eye: pupil" in result.out
    pd.testing.assert_frame_equal(read_track("both.csv"), both, atol=1e-4, rtol=0)


def test_the_views_take_two_eyes(evpupil, headset):
    assert evpupil("track", headset, "--eye", "both", "-o", "both.parquet").code == 0
    assert evpupil("plot", "both.parquet").code == 0
    film = ("video", headset, "both.parquet", "--duration", 0.1)
    assert "choose one with --eye" in evpupil(*film).err
    assert evpupil(*film, "--eye", "right").out == "headset_right.webm: 3 frames\n"


def test_what_cannot_be_two_eyes_is_refused(evpupil, eye, eye_file, headset):
    write_events("later.parquet", [Events(eye.t_us + 10**8, *eye.columns[1:], 346, 260)])
    for arguments, message in [
        ((eye_file, "--right", "later.parquet"), "not on one clock"),
        ((eye_file, "--right", eye_file), "same camera"),
        ((headset, "--eye", "both", "--camera", "left,DAVIS_left"), "same camera"),
        ((headset, "--eye", "both", "--camera", "left"), "LEFT,RIGHT"),
    ]:
        assert message in evpupil("track", *arguments).err
    assert [path.name for path in Path().iterdir()] == ["later.parquet"]


@pytest.mark.parametrize("seed", range(5))
def test_pairing_does_not_depend_on_how_the_rows_come(seed):
    rng = np.random.default_rng(seed)
    times = {eye: np.cumsum(rng.integers(1, 5, 200)) for eye in ("left", "right")}
    parts = {}
    for eye, t_us in times.items():
        rows = make_rows(t_us, np.repeat(t_us[:, None], 6, axis=1), np.full(200, TRACKED))
        parts[eye] = np.split(rows, np.sort(rng.integers(0, 200, 29)))
    pairing, given = Pairing(), [np.empty(0, BINOCULAR_ROW)]
    for eye in rng.permutation(["left", "right"] * 30):
        pairing.add(eye, parts[eye].pop(0))
        given += pairing.complete([eye for eye in parts if not parts[eye]])
    rows = np.concatenate(given)
    np.testing.assert_array_equal(rows["t_us"], np.union1d(*times.values()))
    for eye, t_us in times.items():
        held = [max(t_us[t_us <= t]) if t_us[0] <= t <= t_us[-1] else np.nan for t in rows["t_us"]]
        np.testing.assert_array_equal(rows[f"{eye}_x_px"], held)


class Batch(np.ndarray):
    def numpy(self):
        return np.asarray(self)


def camera(name, events, triggers=(), until=None):
    """As dv-processing's, with a batch every 20 ms. It stays connected until `until` is set."""
    fields = np.rec.fromarrays(events.columns, names=["timestamp", "x", "y", "polarity"])
    batches, triggers = np.array_split(fields, len(fields) // 5000), [list(triggers)]

    def next_batch():
        time.sleep(0.02)
        return batches.pop(0).view(Batch) if batches else None

    return SimpleNamespace(
        getCameraName=lambda: name,
        getEventResolution=lambda: (346, 260),
        isEventStreamAvailable=lambda: True,
        isTriggerStreamAvailable=lambda: True,
        getNextEventBatch=next_batch,
        getNextTriggerBatch=lambda: triggers.pop() if triggers else None,
        isRunning=lambda: bool(until and not until.is_set()),
    )


def test_a_live_eye_goes_on_while_the_other_is_silent(monkeypatch, eye):
    monkeypatch.setattr("evpupil.io.events.together.SILENCE_S", 0.1)
    done, start_us = threading.Event(), int(eye.t_us[0])
    edge = dv.Trigger(start_us + 7, dv.TriggerType.EXTERNAL_SIGNAL_RISING_EDGE)
    cameras = {"A": camera("A", eye, [edge]), "B": camera("B", eye[:5000], until=done)}
    monkeypatch.setattr("dv_processing.io.camera.open", cameras.get)
    stream = TrackStream("usb://A", "usb://B")
    for rows in stream:
        if rows["t_us"][-1] > start_us + 1_400_000:
            assert rows["left_state"][-1] != "lost" == rows["right_state"][-1]
            done.set()
    assert stream.info["triggers"].split()[1:] == [f"{start_us + 7},0,1"]


@pytest.mark.parametrize(
    ("name", "eye"),
    [
        ("eye_left", "left"),
        ("DVXplorerRight", "right"),
        ("/prophesee/LEFT", "left"),
        ("bright_pupil", None),
        ("left_right", None),
        (None, None),
    ],
)
def test_a_cameras_name_may_say_which_eye(name, eye):
    assert eye_named_in(name) == eye
