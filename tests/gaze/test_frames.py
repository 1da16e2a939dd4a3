import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Events
from evpupil.datasets.gaze_targets import gaze_labels
from evpupil.gaze.frames import event_frames, stream_frames
from evpupil.gaze.settings import BlinkBox, FrameSettings, TargetSettings


def noise(count, seed):
    rng = np.random.default_rng(seed)
    t_us = 1_657_711_084_000_000 + np.cumsum(rng.integers(0, 30, count))
    return Events(t_us, *rng.integers(0, (21, 13, 2), (count, 3)).T, width=21, height=13)


@given(st.integers(2, 5), st.integers(1, 4), st.integers(0, 99))
def test_frames_follow_the_papers_formula(bins, cell_px, seed):
    events = noise(130, seed)
    images = event_frames(events, FrameSettings(50, bins, cell_px), BlinkBox()).images
    expected = np.zeros((2, bins, -(-13 // cell_px), -(-21 // cell_px)))
    for grid in range(2):
        own = events[50 * grid : 50 * grid + 50]
        scaled = (own.t_us - own.t_us[0]) / np.ptp(own.t_us) * (bins - 1)
        for t, x, y, on in zip(scaled, own.x, own.y, own.polarity, strict=True):
            shares = np.maximum(0, 1 - abs(np.arange(bins) - t))
            expected[grid, :, y // cell_px, x // cell_px] += shares if on else -shares
    np.testing.assert_allclose(images, np.concatenate(expected), atol=1e-5)


@pytest.mark.parametrize("span_us", [99, 10**13])
@pytest.mark.parametrize("sign", [-1, 1])
def test_one_pixel_may_hold_a_whole_grid_of_any_length(span_us, sign):
    t_us = np.r_[0, np.full(1022, span_us)]
    events = Events(t_us, np.full(1023, 4095), np.zeros(1023), np.full(1023, sign), 4096, 1)
    images = event_frames(events, FrameSettings(1023, 2, 63), BlinkBox()).images
    np.testing.assert_allclose(images[:, 0, 65], [sign, 1022 * sign], atol=0.01)


@given(st.lists(st.integers(0, 300), max_size=6))
def test_packets_do_not_matter(cuts):
    events, settings, edges = noise(300, 0), FrameSettings(40, 3, 2), [0, *sorted(cuts), 300]
    packets = [events[span] for span in map(slice, edges, edges[1:], strict=False)]
    columns = zip(*stream_frames(packets, settings, BlinkBox()), strict=True)
    for pieces, whole in zip(columns, event_frames(events, settings, BlinkBox()), strict=True):
        assert np.array_equal(np.concatenate(pieces), whole)


@pytest.mark.parametrize(("inside", "blink"), [(8, False), (9, True)])
def test_a_blink_needs_more_than_the_threshold_in_the_box(inside, blink):
    y = np.where(np.arange(10) < inside, 50, 60)
    events = Events(np.zeros(10), np.full(10, 50), y, np.arange(10) % 2, 100, 100)
    frames = event_frames(events, FrameSettings(10), BlinkBox(0.4, 0.6, 0.4, 0.6, threshold=0.8))
    assert frames.box_events.tolist() == [inside] * 2
    assert frames.blink.tolist() == [blink] * 2


@pytest.fixture(scope="module")
def labels():
    """Every 5 ms of: a pause of 1 s, 20 targets of 1 s, and 10 s of pursuit."""
    stimulus = np.repeat(["pause", "saccade", "pursuit"], [25, 500, 250])
    x_px = np.r_[np.full(25, np.nan), np.repeat(100 + 10 * np.arange(20), 25), 500 + np.arange(250)]
    log = pd.DataFrame({"t_us": 40_000 * np.arange(775), "x_px": x_px, "y_px": x_px})
    t_us = np.arange(-1_000_000, 32_000_000, 5000)
    return gaze_labels(log.assign(stimulus=stimulus), t_us, TargetSettings()).set_index(t_us / 1e6)


def test_labels_wait_for_the_eye_and_skip_pauses(labels):
    seconds = [-0.5, 0.9, 2.395, 2.4, 2.6, 2.995, 3.0, 25.0, 31.5]
    expected = [np.nan, np.nan, np.nan, 110, 110, 110, np.nan, 600, np.nan]
    np.testing.assert_array_equal(labels.loc[seconds, "x_px"], expected)
    assert labels.loc[[2.595, 2.6, 0.9], "scored"].tolist() == [False, True, False]


def test_neighbours_never_straddle_the_parts(labels):
    known = labels.dropna()
    changes = np.flatnonzero(known["part"].to_numpy()[1:] != known["part"].to_numpy()[:-1])
    assert known["part"].iloc[changes].tolist() == [
        "train",
        "validation",
        "test",
        "train",
        "validation",
    ]
    assert np.diff(known.index)[changes].min() >= 0.4
    assert (known.groupby("x_px")["part"].nunique() == 1).all()
    assert known.loc[(known["part"] == "test") & (known.index < 21), "x_px"].nunique() == 4
