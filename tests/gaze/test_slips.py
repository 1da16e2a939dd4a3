import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evpupil import InputError, Screen, calibrate

SCREEN = Screen(1920, 1080, 531, 299, 600)
POSITION = ["x_px", "y_px"]


@pytest.fixture(scope="module")
def track(watch, nine):
    return watch(nine, screen=SCREEN)[0]


def slipped(track, from_us, shift_px):
    moved = track.copy()
    moved.loc[track["t_us"] >= from_us, POSITION] += shift_px
    return moved


@pytest.mark.parametrize("shift_px", [[0, 20], [-4, 3]])
@pytest.mark.parametrize("from_s", [4.5, 7.5, 10.5, 12, 13.2])
def test_a_slip_is_named(track, nine, from_s, shift_px):
    with pytest.raises(InputError, match="slipped"):
        calibrate(slipped(track, from_s * 1e6, shift_px), nine, SCREEN)


def test_a_slip_after_the_first_target_costs_only_that_one(track, nine):
    fitted = calibrate(slipped(track, 1.6e6, [10, 0]), nine, SCREEN)
    assert [check.outcome for check in fitted.checks] == ["missed"] + 8 * ["used"]


def test_an_eye_that_leaves_the_last_target_is_told_from_a_slip_by_its_shape(watch, nine):
    away = pd.DataFrame({"t_us": [13_000_000], "x_px": 1620, "y_px": 880})
    track = watch(pd.concat([nine, away], ignore_index=True), screen=SCREEN, blinks_per_s=0)[0]
    assert calibrate(track, nine, SCREEN).targets_used == 9
    with pytest.raises(InputError, match="from the last target"):
        calibrate(track[["t_us", *POSITION]], nine, SCREEN)


@pytest.mark.parametrize("second_slips", [False, True])
def test_targets_shown_twice_need_their_offset(track, nine, second_slips):
    again = slipped(slipped(track, 0, [0, -10]), 7.5e6, [8 * second_slips, 0])
    both = pd.concat([track, again.assign(t_us=track["t_us"] + 15_000_000)], ignore_index=True)
    with pytest.raises(InputError, match=r"two clock offsets fit, -?0\.\d+ s and 1[45]\.\d+ s"):
        calibrate(both, nine, SCREEN)
    assert calibrate(both, nine, SCREEN, offset_us=0).targets_used == 9


def test_six_of_nine_targets_at_a_guessed_offset_are_not_enough(track, nine):
    with pytest.raises(InputError, match="only 6 of the 9"):
        calibrate(track[track["t_us"] < 9_200_000], nine, SCREEN)


@pytest.mark.parametrize(
    ("size_px", "message"), [((3840, 2160), "one quadrant"), ((2560, 1440), "top left")]
)
def test_a_screen_of_too_many_pixels_is_refused(track, nine, size_px, message):
    with pytest.raises(InputError, match=f"{message} .* as if it were 1920x1080"):
        calibrate(track, nine, Screen(*size_px, 531, 299, 600))


def test_random_slips_are_caught_and_sound_runs_pass():
    outcome = runpy.run_path(Path(__file__).parents[2] / "benchmarks/slips.py")["outcome"]
    sound, slips = (np.array([outcome(seed, slip) for seed in range(20)]) for slip in (False, True))
    assert (sound == "right").sum() >= 19
    assert "wrong" not in slips
