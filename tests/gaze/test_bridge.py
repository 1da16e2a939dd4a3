from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import BlinkBridge, InputError, find_movements
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.gaze.calibration import GAZE_COLUMNS
from evpupil.gaze.calibration.fitting import fit_calibration
from evpupil.tracks import BLINK, TRACKED, make_rows

GAZE = ["gaze_x_px", "gaze_y_px"]


def pupils(targets_px):
    ball = SCREEN.directions(targets_px)
    return (170, 130) + 500 * ball[:, :2] / (7.7 - ball[:, 2:])


@pytest.fixture(scope="module")
def calibration(nine):
    shown = nine[["x_px", "y_px"]].to_numpy(float)
    return fit_calibration(pupils(shown), shown, SCREEN)


def rows_of(t_ms, looked_px, shut, start_us=0):
    values = np.c_[pupils(looked_px), np.tile([30, 28, 0, 1], (len(t_ms), 1))]
    values[:, :2] += np.random.default_rng(0).normal(0, 0.1, (len(t_ms), 2))
    values[shut, :5] = np.nan
    t_us = start_us + np.rint(1000 * t_ms).astype(np.int64)
    return make_rows(t_us, values, np.where(shut, BLINK, TRACKED))


def pursuit(rate_hz=1000, start_us=0):
    t_ms = np.arange(0, 1000, 1000 / rate_hz)
    looked_px = (700, 600) + t_ms[:, None] * (0.3, -0.1)  # About 20 degrees a second.
    shut = (t_ms >= 500) & (t_ms < 750)
    return rows_of(t_ms, looked_px, shut, start_us), looked_px, shut


def bridged(calibration, rows):
    return calibration.apply(pd.DataFrame(rows), BlinkBridge())


@pytest.mark.parametrize("rate_hz", [25, 250, 1000, 20_000])
@pytest.mark.parametrize("start_us", [0, -600_000, 1_657_711_084_000_000])
def test_a_pursuit_glides_on(calibration, rate_hz, start_us):
    rows, looked_px, shut = pursuit(rate_hz, start_us)
    assert SCREEN.error_deg(looked_px[shut][0], looked_px[shut][-1]) > 4
    assert SCREEN.error_deg(bridged(calibration, rows)[GAZE], looked_px)[shut].max() < 0.6


def test_a_fixation_is_not_dragged_by_the_closing_lid(calibration):
    t_ms = np.arange(1000.0)
    drag_px = np.clip(t_ms - 480, 0, 20)[:, None] * (0, 1.5)  # Two degrees in the last 20 ms.
    shut = (t_ms >= 500) & (t_ms < 750)
    gaze = bridged(calibration, rows_of(t_ms, drag_px + np.array([900, 500]), shut))
    assert SCREEN.error_deg(gaze.loc[shut, GAZE], (900, 500)).max() < 0.6


@pytest.mark.parametrize("lands_ms", range(300, 500, 11))
def test_a_large_saccade_before_the_blink_is_neither_undone_nor_continued(calibration, lands_ms):
    """One that has only just landed is partly taken for the lid's drag."""
    t_ms = np.arange(1000.0)
    x_px = np.interp(t_ms, [lands_ms - 60, lands_ms], [800, 1200])
    shut = (t_ms >= 500) & (t_ms < 750)
    gaze = bridged(calibration, rows_of(t_ms, np.c_[x_px, np.full(1000, 500)], shut))
    assert SCREEN.error_deg(gaze.loc[shut, GAZE], (1200, 500)).max() < (1 if lands_ms < 440 else 5)


def test_a_tracker_that_reopens_where_it_was_makes_no_jerk(calibration):
    _, looked_px, shut = pursuit()
    t_ms, tracked_px = np.arange(1000.0), looked_px.copy()
    tracked_px[750:770] = looked_px[550]
    gaze = bridged(calibration, rows_of(t_ms, tracked_px, shut))
    assert SCREEN.error_deg(tracked_px, looked_px).max() > 4
    assert SCREEN.error_deg(gaze[GAZE], looked_px).max() < 1.5


def test_a_saccade_behind_the_lid_shows_as_soon_as_the_eye_opens(calibration):
    t_ms = np.arange(1000.0)
    looked_px = np.where(t_ms[:, None] < 600, (800, 500), (1000, 500))
    gaze = bridged(calibration, rows_of(t_ms, looked_px, (t_ms >= 500) & (t_ms < 750)))
    assert SCREEN.error_deg(gaze[GAZE], looked_px)[750:].max() < 0.6


@pytest.mark.parametrize("rate_hz", [1, 5, 20])
def test_rows_too_sparse_for_a_course_hold_the_last_gaze(calibration, rate_hz):
    t_ms = np.r_[np.arange(0, 2001, 1000 / rate_hz), 2200]
    looked_px = (700, 600) + t_ms[:, None] * (0.3, -0.1)
    gaze = bridged(calibration, rows_of(t_ms, looked_px, t_ms > 2000))[GAZE].to_numpy()
    assert SCREEN.error_deg(gaze[-1], gaze[-2]) < 1.5


def test_a_motion_that_is_dying_down_is_not_continued(calibration):
    t_ms = np.arange(1000.0)
    x_px = 900 - 100 * np.exp((300 - np.maximum(t_ms, 300)) / 35)
    shut = (t_ms >= 500) & (t_ms < 750)
    gaze = bridged(calibration, rows_of(t_ms, np.c_[x_px, np.full(1000, 500)], shut))
    assert np.ptp(gaze.loc[shut, "gaze_x_px"]) == 0


def test_a_later_recording_is_not_carried_into_an_earlier_one(calibration):
    (rows, _, shut), bridge = pursuit(), BlinkBridge()
    calibration.apply(rows, bridge)
    assert np.isnan(calibration.apply(rows[shut], bridge)["gaze_x_px"]).all()


@pytest.mark.parametrize(
    ("spoil", "bridge", "message"),
    [
        (lambda t: t, True, "BlinkBridge"),
        (lambda t: t, BlinkBridge, "BlinkBridge"),
        (lambda t: t[::-1], BlinkBridge(), "sort"),
        (lambda t: t.drop(columns="t_us"), BlinkBridge(), "needs a t_us"),
        (lambda t: t.assign(t_us=t["t_us"].shift()), BlinkBridge(), "needs a t_us"),
    ],
)
def test_what_cannot_be_bridged_is_refused(calibration, spoil, bridge, message):
    with pytest.raises(InputError, match=message):
        calibration.apply(spoil(pd.DataFrame(pursuit()[0])), bridge)


def test_there_is_no_gaze_before_the_first_pupil_or_after_half_a_second_without(calibration):
    t_ms = np.arange(2000.0)
    shut = (t_ms < 100) | (t_ms > 1000)
    gaze = bridged(calibration, rows_of(t_ms, np.tile((900, 500), (2000, 1)), shut))
    assert np.array_equal(gaze["gaze_x_deg"].isna(), (t_ms < 100) | (t_ms > 1500))


def test_only_the_gaze_in_and_just_after_a_gap_changes(calibration, watch, nine):
    track = watch(nine, blinks_per_s=1)[0]
    plain, filled = calibration.apply(track), calibration.apply(track, BlinkBridge())
    shut = track["state"] == "blink"
    assert filled.loc[shut, list(GAZE_COLUMNS)].notna().all(axis=1).mean() > 0.9
    clear = shut.rolling(80, min_periods=1).sum() == 0
    pd.testing.assert_frame_equal(filled[clear], plain[clear])
    pd.testing.assert_frame_equal(filled[track.columns], track)
    pd.testing.assert_frame_equal(find_movements(filled), find_movements(plain))
    assert filled.attrs["calibration"] == plain.attrs["calibration"] | {"bridged": True}


@given(st.lists(st.integers(0, 1000), max_size=20))
def test_packets_give_the_same_gaze_as_a_whole_track(calibration, cuts):
    rows, bridge = pursuit()[0], BlinkBridge()
    parts = [calibration.apply(rows[a:b], bridge) for a, b in pairwise([0, *sorted(cuts), 1000])]
    pd.testing.assert_frame_equal(pd.DataFrame(np.concatenate(parts)), bridged(calibration, rows))
