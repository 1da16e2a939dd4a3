import numpy as np
import pandas as pd
import pytest

from evpupil import InputError, Screen, calibrate, correct_drift, validate
from evpupil.gaze.calibration.fitting import fit_calibration
from evpupil.simulation.subject import Subject

SCREEN = Screen(1920, 1080, 531, 299, 600)
POSITION = ["x_px", "y_px"]
FOUR = pd.DataFrame(
    {"t_us": 1_500_000 * np.arange(4), "x_px": [600, 1300, 640, 1400], "y_px": [350, 750, 700, 300]}
)


@pytest.fixture(scope="module")
def calibration(watch, nine):
    return calibrate(watch(nine, screen=SCREEN)[0], nine, SCREEN)


@pytest.fixture(scope="module")
def slipped(watch):
    track = watch(FOUR, screen=SCREEN)[0]
    return track.assign(x_px=track["x_px"] + 3, y_px=track["y_px"] - 4)


def test_the_measures_are_those_of_a_drawn_gaze(nine):
    """The gaze is 1 degree low and hops 0.2 degrees on every row; a fifth of it is missing."""
    shown = nine[POSITION].to_numpy(float)
    fitted = fit_calibration((170, 130) + 70 * SCREEN.directions(shown)[:, :2], shown, SCREEN)
    looked_px = SCREEN.to_pixels(np.c_[0.1 * (-1) ** np.arange(1200), np.ones(1200)])
    track = pd.DataFrame(fitted.eyes[0].pupils_at(SCREEN, looked_px), columns=POSITION)
    track["t_us"] = 1000 * track.index
    track.loc[700:749, POSITION] = np.nan
    centre = pd.DataFrame({"t_us": [0], "x_px": 960, "y_px": 540})
    (row,) = validate(track.drop(range(900, 950)), centre, fitted, 0).itertuples()
    measures = row.accuracy_deg, row.rms_deg, row.sd_deg, row.data_loss
    assert measures == pytest.approx((1, 0.2, 0.1, 0.2), abs=1e-3)


def test_the_offset_is_found_despite_a_slip(slipped, calibration):
    scores = validate(slipped.assign(t_us=slipped["t_us"] + 7_000_000), FOUR, calibration)
    assert scores.attrs["offset_us"] == pytest.approx(7e6, abs=1e5)
    assert scores["accuracy_deg"].min() > 3


def test_a_target_without_gaze_is_all_loss(slipped, calibration):
    scores = validate(slipped[slipped["t_us"] < 4_700_000], FOUR, calibration, 0)
    assert (scores["data_loss"][3], np.isnan(scores["accuracy_deg"][3])) == (1, True)


@pytest.mark.parametrize(
    ("targets", "offset_us", "message"),
    [
        (FOUR[:1], None, "too few targets"),
        (FOUR.assign(x_px=1920 - FOUR["x_px"]), None, "does not follow"),
        (FOUR, 10**9, "no rows while"),
        (FOUR[POSITION], None, "need a column of times"),
    ],
)
def test_targets_that_cannot_be_placed_are_refused(
    slipped, calibration, targets, offset_us, message
):
    with pytest.raises(InputError, match=message):
        validate(slipped, targets, calibration, offset_us)


def test_one_target_undoes_a_slip_of_5_px(slipped, calibration):
    for corrected in (
        correct_drift(slipped, FOUR[1:2], calibration, 0),
        correct_drift(slipped[2100:3000].to_records(index=False), (1300, 750), calibration),
    ):
        assert validate(slipped, FOUR, corrected)["accuracy_deg"].mean() < 0.7


@pytest.mark.parametrize(
    ("rows", "target", "message"),
    [
        (slice(600, 3000), (1300, 750), "does not seem to rest"),
        (slice(2100, 3000), (100, 100), "too large"),
        (slice(0, 0), (960, 540), "no pupil"),
    ],
)
def test_drift_is_not_corrected_from_a_bad_look(slipped, calibration, rows, target, message):
    with pytest.raises(InputError, match=message):
        correct_drift(slipped[rows], target, calibration)


@pytest.mark.parametrize("seed", range(4))
def test_a_constant_pupil_keeps_its_diameter_over_25_degrees(watch, nine, seed):
    fitted = calibrate(watch(nine, seed, screen=SCREEN)[0], nine, SCREEN)
    wide = Screen(1920, 1080, 1920, 1080, 600)
    places = wide.to_pixels([(0, 0), (-25, 0), (25, 0), (0, 25), (0, -25)])
    targets = pd.DataFrame(places, columns=POSITION).assign(t_us=700_000 * np.arange(5))
    gaze = fitted.apply(watch(targets, seed, screen=wide, pupil_unrest=0)[0]).dropna()
    assert np.ptp(gaze["major_px"]) > 0.06 * gaze["major_px"].mean()
    assert np.ptp(gaze["pupil_mm"]) < 0.02 * gaze["pupil_mm"].mean()
    true_mm = 2 * Subject.draw(seed).anatomy.pupil_radius_mm
    assert gaze["pupil_mm"].mean() == pytest.approx(true_mm, rel=0.05)
