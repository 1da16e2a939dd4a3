"""What `Tracker` does for every method about dropouts, silences and clocks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evpupil
from evpupil import Events, InputError
from evpupil.silences import Dropouts


def poisson(per_s, start_s, stop_s, seed=0):
    count = round(per_s * (stop_s - start_s))
    return np.sort(np.random.default_rng(seed).uniform(start_s, stop_s, count) * 1e6).astype(int)


def dropouts(t_us, cuts=()):
    finder, found, waiting = Dropouts(), [], t_us[:0]
    for packet in np.split(t_us, sorted(cuts)):
        packet = np.r_[waiting, packet]
        resumed, settled = finder.find(packet)
        found, waiting = [*found, *packet[resumed]], packet[settled:]
    return found


@given(st.lists(st.integers(0, 12_000) | st.integers(2990, 3200), max_size=30))
def test_dropouts_are_found_however_the_stream_is_cut(cuts):
    parts = [poisson(30_000, start, start + 0.1) for start in (0, 0.125, 0.55, 0.7)]
    assert dropouts(np.concatenate(parts), cuts) == [part[0] for part in parts[1:]]


@pytest.mark.parametrize("per_s", [2, 20, 200, 2000])
def test_a_sensor_that_falls_quiet_has_no_dropout(per_s):
    saccade = poisson(300_000, 0, 0.05)
    assert not dropouts(np.r_[saccade, poisson(per_s, 0.05, 20), 20_000_000 + saccade])


def test_events_that_come_in_frames_have_no_dropout():
    assert not dropouts(np.repeat(np.arange(0, 10**6, 40_000), 3000))


def test_no_sensor_is_quiet_for_a_minute():
    quiet = poisson(1, 0, 30)
    assert dropouts(np.r_[quiet, quiet + 90_000_000]) == [quiet[0] + 90_000_000]


def events_at(t_us):
    return Events(t_us, *np.ones((3, len(t_us)), int), 346, 260)


@pytest.mark.parametrize("second", [poisson(1000, 0, 0.5), [5]])
def test_time_that_starts_again_is_refused(second):
    tracker = evpupil.Tracker(346, 260)
    tracker.feed(events_at(poisson(1000, 0, 0.5)))
    with pytest.raises(InputError, match="time goes back"):
        tracker.feed(events_at(second))


@pytest.mark.parametrize("packet", [np.zeros((5, 4)), {"t_us": [1]}, None])
def test_a_packet_must_be_events(packet):
    for take in (evpupil.Tracker(346, 260).feed, evpupil.Detector().detect):
        with pytest.raises(InputError, match="takes Events"):
            take(packet)
