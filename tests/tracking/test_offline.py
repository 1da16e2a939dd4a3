"""The offline tracker, beside the causal one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evpupil
from evpupil import Events, InputError
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import saccade_targets
from evpupil.tracking.default import offline
from evpupil.tracks import rows_at

CENTRE = ["x_px", "y_px"]


@pytest.fixture(scope="module")
def eye():
    targets = saccade_targets(np.random.default_rng(21), 4, dwell_s=0.6)
    return simulate(Subject.draw(21).but(blinks_per_s=0.8), targets, 4, 0, frames=False)


@pytest.fixture
def short_blocks(monkeypatch):
    monkeypatch.setattr(offline, "BLOCK_MS", 700)
    monkeypatch.setattr(offline, "LOOK_AHEAD_MS", 600)


def errors(track, truth):
    return (rows_at(track, truth["t_us"])[CENTRE] - truth[CENTRE])[~truth["blink"]]


def test_it_is_closer_and_smoother_and_has_the_pupil_from_the_first_row(eye):
    causal, later = (evpupil.track(eye.events, offline=flag) for flag in (False, True))
    assert later.dtypes.equals(causal.dtypes) and later.attrs["offline"]
    assert np.isfinite(later["x_px"][0]) and np.isnan(causal["x_px"][0])
    before, after = (errors(track, eye.truth)[500:] for track in (causal, later))
    assert after.abs().mean().sum() < before.abs().mean().sum()
    assert after.diff().abs().median().sum() < before.diff().abs().median().sum()


def test_blinks_are_timed_to_a_few_milliseconds(eye):
    said = rows_at(evpupil.track(eye.events, offline=True), eye.truth["t_us"])["state"] == "blink"
    found, true = (np.flatnonzero(np.diff(shut)) for shut in (said, eye.truth["blink"]))
    assert len(found) == len(true) >= 2
    assert np.abs(found - true).mean() <= 5


@pytest.mark.parametrize("rate_hz", [1, 60, 1000, 3000])
def test_its_ticks_are_the_causal_trackers_also_across_dropouts(eye, short_blocks, rate_hz):
    t_us = eye.events.t_us
    events = eye.events[(t_us < 1_900_400) | (t_us > 2_100_000)]
    events.t_us[events.t_us > 3_000_000] += 5_000_000
    causal, later = (evpupil.track(events, rate_hz=rate_hz, offline=f) for f in (False, True))
    assert later["t_us"].equals(causal["t_us"])
    assert later["state"][later["t_us"].between(1_901_000, 2_099_000)].eq("lost").all()


@settings(max_examples=4)
@given(st.lists(st.floats(0, 1), max_size=20))
def test_the_rows_are_the_same_however_the_stream_is_cut(eye, cuts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(offline, "BLOCK_MS", 1000)
        edges = (np.array([0, *sorted(cuts), 1]) * len(eye.events)).astype(int)
        tracker = evpupil.Tracker(346, 260, offline=True)
        rows = [tracker.feed(eye.events[edges[i] : edges[i + 1]]) for i in range(len(edges) - 1)]
        whole = evpupil.track(eye.events, offline=True)
        assert sum(map(len, rows)) == 2000  # Two blocks have their look-ahead.
        assert pd.DataFrame(np.concatenate([*rows, tracker.finish()])).equals(whole)


def test_blocks_join_without_a_step(eye, short_blocks):
    steps = evpupil.track(eye.events, offline=True)[CENTRE].diff().abs().max(axis=1)
    true_steps = eye.truth[CENTRE].diff().abs().max(axis=1)
    assert (steps - true_steps)[700::700].max() < 0.1


@pytest.mark.parametrize("t_us", [[], [5], [5, 5, 5], [0, 999], [0, 1000, 5_000_000], [0, 10**9]])
def test_a_handful_of_events_gives_the_causal_rows(t_us):
    events = Events(t_us, *np.ones((3, len(t_us)), int), 346, 260)
    assert evpupil.track(events, offline=True).equals(evpupil.track(events))


def test_a_method_without_one_says_so(eye, monkeypatch):
    from evpupil.tracking.default import method

    monkeypatch.setattr(method, "METHOD", method.METHOD._replace(offline_tracker=None))
    with pytest.raises(InputError, match="no offline mode"):
        evpupil.track(eye.events, offline=True)
