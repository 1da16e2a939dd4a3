"""What the default tracker promises, with the weights that ship, on users they never saw."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evpupil
from evpupil import Events, InputError
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.scenes import simulate_scene
from evpupil.simulation.subject import Subject
from evpupil.tracking.api import SHIPPED_MODEL
from evpupil.tracks import rows_at

ELLIPSE = list(evpupil.Ellipse._fields)


def record(seed, seconds, size=(346, 260)):
    targets = saccade_targets(np.random.default_rng(seed), seconds, dwell_s=0.6)
    return simulate(Subject.draw(seed, size=size), targets, seconds, seed=0)


def scored(events, truth):
    rows = rows_at(evpupil.track(events), truth["t_us"])
    rows["error"] = np.hypot(rows["x_px"] - truth["x_px"], rows["y_px"] - truth["y_px"])
    return rows


def noise(start_us, seconds, per_s):
    rng, count = np.random.default_rng(0), int(seconds * per_s)
    t_us = np.sort(start_us + rng.integers(0, seconds * 10**6, count))
    return Events(t_us, *rng.integers(0, [346, 260, 2], (count, 3)).T, 346, 260)


def later(events, by_us):
    return Events(events.t_us + by_us, *events.columns[1:], events.width, events.height)


@pytest.fixture(scope="module")
def eye():
    return record(11, 5)


@pytest.fixture(scope="module")
def opening(eye):
    """The recording up to a moment in a fixation."""
    calm = (eye.truth["saccade"] | (eye.truth["visible"] < 1)).rolling(300).max() == 0
    return eye.events[eye.events.t_us <= eye.truth["t_us"][calm & (eye.truth.index > 800)].min()]


def test_centre_size_shape_and_blinks_are_followed(eye):
    rows, truth = scored(eye.events, eye.truth), eye.truth
    seen = rows[~truth["blink"] & (truth["t_us"] > 300_000)]
    assert seen["error"].mean() < 1
    assert (seen["error"] <= 5).mean() > 0.99
    assert (seen[ELLIPSE[2:4]] - truth[ELLIPSE[2:4]]).abs().mean().max() < 1.5
    assert truth["blink"].sum() > 50
    assert ((rows["state"] == "blink") != truth["blink"]).sum() < 0.15 * truth["blink"].sum()
    assert (~rows["state"].isin(["detected", "tracked"]) == rows[ELLIPSE].isna().T).all(axis=None)


def test_a_closing_lid_does_not_drag_the_pupil():
    subject = Subject.draw(11)
    subject = replace(subject, habits=replace(subject.habits, blinks_per_s=1.5))
    events, _, _, truth = simulate(subject, saccade_targets(np.random.default_rng(0), 4), 4, seed=0)
    rows = scored(events, truth)
    closing = (truth["visible"].diff(5) < 0) & ~truth["blink"] & (truth["t_us"] > 300_000)
    assert closing.sum() > 20
    assert rows.loc[closing, "error"].max() < 2


def test_confidence_predicts_error(eye):
    rows = scored(eye.events, eye.truth).dropna()
    by_third = rows.groupby(pd.qcut(rows["confidence"], 3))["error"].mean()
    assert by_third.iloc[0] > 1.5 * by_third.iloc[-1]


@pytest.mark.parametrize("size", [(240, 180), (1280, 720)])
def test_other_sensors_need_no_tuning(size):
    recording = record(12, 1, size)
    rows = scored(recording.events, recording.truth)[400:]
    assert (rows["error"] < 0.06 * recording.truth["major_px"][400:]).mean() > 0.9


@pytest.mark.parametrize("rate_hz", [1, 60, 1000, 20_000])
def test_rows_tick_from_the_first_event(eye, rate_hz):
    t_us = evpupil.track(eye.events, rate_hz=rate_hz)["t_us"]
    first, last = eye.events.t_us[[0, -1]]
    assert t_us.tolist() == (first + np.arange(0, last - first, 1e6 / rate_hz).round()).tolist()


@settings(max_examples=10)
@given(st.lists(st.floats(0, 1), max_size=40))
def test_the_rows_are_the_same_however_the_stream_is_cut(opening, cuts):
    edges = (np.array([0, *sorted(cuts), 1]) * len(opening)).astype(int)
    tracker = evpupil.Tracker(width=346, height=260)
    rows = [tracker.feed(opening[edges[i] : edges[i + 1]]) for i in range(len(edges) - 1)]
    assert pd.DataFrame(np.concatenate(rows)).equals(evpupil.track(opening))


def test_a_track_says_what_made_it(opening):
    made = evpupil.track(opening, rate_hz=250).attrs
    assert (made["model"], made["rate_hz"], made["width"]) == ("default.onnx", 250, 346)


def test_a_row_does_not_depend_on_later_events(eye, opening):
    early = evpupil.track(opening)
    assert early.equals(evpupil.track(eye.events)[: len(early)])


def test_the_clock_may_start_anywhere(opening):
    shift = 1_657_711_084_000_000
    expected = evpupil.track(opening).assign(t_us=lambda rows: rows["t_us"] + shift)
    assert evpupil.track(later(opening, shift)).equals(expected)


def test_a_late_event_counts_as_arriving_now(opening):
    t_us = opening.t_us.copy()
    t_us[5::7] -= 300
    late, repaired = (
        evpupil.track(Events(times, *opening.columns[1:], 346, 260))
        for times in (t_us, np.maximum.accumulate(t_us))
    )
    assert late["t_us"].equals(repaired["t_us"])
    assert (late["x_px"] - repaired["x_px"]).abs().mean() < 0.2


@pytest.mark.parametrize("per_s", [5, 100, 2_000, 50_000])
def test_a_still_pupil_is_held_through_seconds_of_noise(opening, per_s):
    rows = evpupil.track(Events.concatenate([opening, noise(opening.t_us[-1], 10, per_s)]))
    held = rows[rows["t_us"] >= opening.t_us[-1]]
    assert held["state"].isin(["tracked", "detected"]).all()
    assert np.ptp(held[["x_px", "y_px"]].to_numpy(), axis=0).max() < 1.5


def test_a_hot_pixel_on_the_pupils_edge_changes_little(eye):
    x, y = evpupil.Ellipse(*eye.truth[ELLIPSE].iloc[2500]).outline()[0].round()
    t_us = np.arange(0, 5_000_000, 5)
    hot = Events(t_us, np.full(len(t_us), x), np.full(len(t_us), y), t_us % 2, 346, 260)
    both = Events.concatenate([eye.events, hot])
    both = both[np.argsort(both.t_us, kind="stable")]
    clean, spoilt = (scored(events, eye.truth)["error"].mean() for events in (eye.events, both))
    assert spoilt < clean + 0.1


def test_a_gap_is_one_lost_row_and_the_pupil_is_found_again(opening):
    rows = evpupil.track(Events.concatenate([opening, later(opening, 3600 * 10**6)]))
    gap = rows[rows["t_us"].between(opening.t_us[-1], 3600 * 10**6 + opening.t_us[0] - 1)]
    assert gap["state"].tolist() == ["lost"]
    assert rows["x_px"].iloc[-1] == pytest.approx(rows["x_px"][gap.index[0] - 1], abs=0.5)


def test_a_dropout_is_lost_and_the_pupil_is_found_again(eye):
    t_us = eye.events.t_us
    rows = scored(eye.events[(t_us < 2_000_000) | (t_us > 2_300_000)], eye.truth)
    assert rows["state"][2001:2300].eq("lost").all()
    assert rows["error"][2300:].max() < 5 and rows["error"][3000:].notna().mean() > 0.8


def test_noise_is_not_an_eye():
    events = noise(0, 2, 30_000)
    assert (evpupil.track(events)["state"] == "lost").all()
    assert evpupil.Detector().detect(events) is None


def test_clutter_is_seldom_taken_for_an_eye():
    fooled = [evpupil.track(simulate_scene(seed))["x_px"].notna().any() for seed in range(10)]
    assert sum(fooled) <= 1


def test_the_pupil_is_lost_when_the_camera_turns_away(opening):
    events = Events.concatenate([opening, later(simulate_scene(0), opening.t_us[-1])])
    assert evpupil.track(events)["state"].iloc[-1] == "lost"


def test_the_pupil_is_found_when_the_camera_turns_to_it(opening):
    scene = simulate_scene(0)
    rows = evpupil.track(Events.concatenate([scene, later(opening, scene.t_us[-1])]))
    alone = evpupil.track(opening)
    assert rows["x_px"].iloc[-1] == pytest.approx(alone["x_px"].iloc[-1], abs=2)


@pytest.mark.parametrize("count", [0, 1, 4999])
def test_events_that_span_no_time_complete_no_row(count):
    events = Events(*np.ones((4, count), int), 346, 260)
    assert list(evpupil.track(events)) == ["t_us", *ELLIPSE, "confidence", "state"]
    assert evpupil.track(events).empty
    assert evpupil.Detector().detect(events) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "best"}, "'default' or 'thesis'"),
        ({"method": "thesis"}, "needs a model"),
        ({"method": "thesis", "model": SHIPPED_MODEL}, "kind 'default'"),
        ({"rate_hz": 0}, "the rate must be"),
        ({"rate_hz": float("nan")}, "the rate must be"),
        ({"width": 640}, "made for 640x260"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        evpupil.Tracker(**{"width": 346, "height": 260, **arguments}).feed(noise(0, 1, 10))


def test_a_files_name_is_not_its_events():
    with pytest.raises(InputError, match="read_events"):
        evpupil.track("eye.aedat4")


def test_the_tracker_is_small_and_needs_no_pytorch():
    assert SHIPPED_MODEL.stat().st_size <= 2 * 10**6
    code = "import evpupil, sys; evpupil.Tracker(346, 260); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
