import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from evpupil import Calibration, InputError, Screen, calibrate
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.gaze.calibration import GAZE_COLUMNS, GAZE_ROW
from evpupil.gaze.calibration.fitting import fit_calibration
from evpupil.gaze.screen import angle_between
from evpupil.gaze.targets import timed_by_triggers
from evpupil.tracks import ROW

POSITION = ["x_px", "y_px"]
FORMAT_1 = {
    "format": "evpupil calibration",
    "format_version": 1,
    "screen": {
        "width_px": 1920,
        "height_px": 1080,
        "width_mm": 531,
        "height_mm": 299,
        "distance_mm": 600,
    },
    "sensor": [346, 260],
    "offset_us": -10000,
    "projection": [
        [-72.5, -9.5, -30.25, 168.0],
        [1.5, 55.0, -49.0, 180.5],
        [0.01, -0.07, -0.16, 1.16],
    ],
    "side": -1.0,
    "targets": [{"x_px": 960, "y_px": 540, "outcome": "used", "error_deg": 0.4}],
}
FORMAT_1_GAZE = [
    [1520.8830150266465, 267.98113942874346, 14.495404482641316, -7.154060848735464],
    [286.7961582316145, 792.9191807074806, -17.239372453049125, 6.656416985388576],
]
"""As the release that wrote that format computed it."""


@pytest.fixture(scope="module")
def track(watch, nine):
    return watch(nine)[0]


@pytest.fixture(scope="module")
def calibration(track, nine):
    return calibrate(track, nine, SCREEN, offset_us=0)


def as_rows(track, dtype):
    return np.array(list(track.itertuples(index=False)), dtype)


def error_on_other_targets(calibration, watch, seed=0):
    places = np.random.default_rng(1).uniform((300, 200), (1620, 880), (8, 2))
    others = pd.DataFrame(places, columns=POSITION).assign(t_us=1_000_000 * np.arange(8))
    track, truth = watch(others, seed, screen=(screen := calibration.screen))
    found = calibration.apply(track)[["gaze_x_px", "gaze_y_px"]]
    return np.nanmean(screen.error_deg(found, screen.to_pixels(truth[["yaw_deg", "pitch_deg"]])))


def test_the_rigs_screen_spans_96_by_64_degrees():
    assert SCREEN.to_degrees([1920, 1080]) == pytest.approx([48, 32], abs=0.15)
    assert SCREEN.error_deg([0, 540], [1920, 540]) == pytest.approx(96, abs=0.3)


@given(st.floats(-500, 2500), st.floats(-500, 1500))
def test_pixels_and_degrees_convert_both_ways(x, y):
    assert SCREEN.to_pixels(SCREEN.to_degrees([x, y])) == pytest.approx([x, y], abs=1e-6)


@pytest.mark.parametrize(("distance", "message"), [(0, "above 0"), (40, "millimetres")])
def test_an_impossible_screen_is_refused(distance, message):
    with pytest.raises(InputError, match=message):
        Screen(1920, 1080, 885, 498, distance)


@given(st.floats(-25, 25), st.floats(-25, 25), st.floats(-180, 180), st.booleans())
def test_a_ball_is_recovered_however_the_camera_is_turned(nine, yaw, pitch, roll, mirrored):
    def pupils(targets_px):
        turned = Rotation.from_euler("yxz", [yaw, pitch, roll], degrees=True)
        ball = turned.apply(SCREEN.directions(targets_px))
        return (170, 130) + 350 * ball[:, :2] / (5.5 - ball[:, 2:]) * (-1 if mirrored else 1, 1)

    shown = nine[POSITION].to_numpy(float)
    others = np.array([[500.0, 300], [1400, 750], [1200, 400]])
    fitted = fit_calibration(pupils(shown), shown, SCREEN)
    found = fitted.apply(pd.DataFrame(pupils(others), columns=POSITION))
    # Not exact, because weak priors hold the perspective back.
    assert SCREEN.error_deg(found[["gaze_x_px", "gaze_y_px"]], others).max() < 0.3


@pytest.mark.parametrize(
    ("eye_height", "stretch", "most"),
    [(0, 1, 0.95), (0.5, 1, 1.05), (0, 2, 1.05)],
    ids=["usual", "eye level with the top", "oblong pixels"],
)
def test_the_prior_helps_a_usual_rig_and_spares_others(
    nine, monkeypatch, eye_height, stretch, most
):
    def pupils(targets_px):
        rays = SCREEN.directions(targets_px)
        rays[:, 1] += eye_height * rays[:, 2]
        ball = Rotation.from_euler("x", 20, degrees=True).apply(rays)
        ball /= np.linalg.norm(ball, axis=1, keepdims=True)
        return (170, 130) + 350 * ball[:, :2] / (5.5 - ball[:, 2:]) * (stretch, 1)

    def error_deg():
        fits = (fit_calibration(pupils(shown) + noise, shown, SCREEN) for noise in noises)
        found = (fitted.eyes[0].eyeball.look(pupils(others)) for fitted in fits)
        return np.mean([angle_between(gaze, SCREEN.directions(others)) for gaze in found])

    rng, shown = np.random.default_rng(0), nine[POSITION].to_numpy(float)
    others, noises = rng.uniform((300, 200), (1620, 880), (50, 2)), rng.normal(0, 0.5, (30, 9, 2))
    with_prior = error_deg()
    monkeypatch.setattr("evpupil.gaze.calibration.eyeball._DISTORTION_SPREAD", np.inf)
    assert with_prior < most * error_deg()


def test_a_fixation_of_low_confidence_counts_for_less(track, nine, calibration):
    def disturbance_deg(confidence):
        spoilt = track.copy()
        spoilt.loc[2000:3200, "x_px"] += 2  # Too little to be called a miss.
        spoilt.loc[2000:3200, "confidence"] = confidence
        fits = calibrate(spoilt, nine, SCREEN, offset_us=0), calibration
        return np.nanmean(
            angle_between(*(fit.eyes[0].eyeball.look(track[POSITION]) for fit in fits))
        )

    assert disturbance_deg(0.5) < 0.6 * disturbance_deg(1)


@pytest.mark.parametrize("confidence", [0.0, np.nan, None])
def test_a_track_needs_no_confidence(track, nine, calibration, confidence):
    plain = track.drop(columns="confidence")
    plain = plain if confidence is None else plain.assign(confidence=confidence)
    fitted = calibrate(plain, nine, SCREEN, offset_us=0)
    np.testing.assert_allclose(
        fitted.eyes[0].eyeball.projection, calibration.eyes[0].eyeball.projection
    )


def test_a_pupil_that_moves_along_one_axis_only_is_refused(track, nine):
    with pytest.raises(InputError, match="cannot be trusted"):
        calibrate(track.assign(y_px=100.0), nine, SCREEN, offset_us=0)


@pytest.mark.parametrize("seed", range(3))
def test_nine_points_give_gaze_elsewhere_within_a_degree(watch, nine, seed):
    fitted = calibrate(watch(nine, seed)[0], nine, SCREEN)
    assert fitted.targets_used == 9
    assert error_on_other_targets(fitted, watch, seed) < 0.7


@pytest.mark.parametrize("offset_us", [0, -3_000_000, 1_657_711_084_000_000])
def test_the_clock_offset_is_found_amid_other_viewing(watch, nine, offset_us):
    places = np.random.default_rng(2).uniform((300, 200), (1620, 880), (20, 2))
    places = np.r_[places[:10], nine[POSITION], places[10:]]
    session = pd.DataFrame(places, columns=POSITION).assign(t_us=1_500_000 * np.arange(29))
    track = watch(session)[0]
    track["t_us"] += offset_us - 15_000_000
    # What remains is this person's own reaction time, less the usual one.
    assert calibrate(track, nine, SCREEN).offset_us == pytest.approx(offset_us, abs=80_000)


@pytest.mark.parametrize("missed", range(1, 9))
def test_a_missed_target_is_left_out(watch, nine, missed):
    looked = nine.copy()
    looked.loc[missed, POSITION] = nine.loc[missed - 1, POSITION]
    fitted = calibrate(watch(looked)[0], nine, SCREEN)
    assert [i for i, check in enumerate(fitted.checks) if check.outcome != "used"] == [missed]
    assert error_on_other_targets(fitted, watch) < 1


def test_a_target_behind_a_long_blink_is_unseen(track, nine):
    shut = track.copy()
    shut.loc[3000:4600, POSITION] = np.nan
    fitted = calibrate(shut, nine, SCREEN)
    assert (fitted.checks[2].outcome, fitted.targets_used) == ("unseen", 8)


def test_a_row_per_refresh_means_the_same_as_a_row_per_target(track, nine, calibration):
    dense = nine.loc[nine.index.repeat(100)].assign(t_us=15_000 * np.arange(900))
    fitted = calibrate(track, dense, SCREEN, offset_us=0)
    assert np.array_equal(fitted.eyes[0].eyeball.projection, calibration.eyes[0].eyeball.projection)


def test_the_reported_error_never_sees_the_same_position(nine):
    shown = nine[POSITION].to_numpy(float)
    pupils = 70 * SCREEN.directions(shown)[:, :2] + np.random.default_rng(0).normal(0, 0.4, (9, 2))
    once = fit_calibration(pupils, shown, SCREEN)
    thrice = fit_calibration(np.tile(pupils, (3, 1)), np.tile(shown, (3, 1)), SCREEN)
    assert thrice.error_deg > 0.9 * once.error_deg > 0.3


@pytest.mark.parametrize("offset_us", [0, None])
@pytest.mark.parametrize("seed", range(10))
def test_targets_in_another_order_are_refused(track, nine, seed, offset_us):
    wrong = nine.sample(frac=1, random_state=seed).assign(t_us=nine["t_us"].to_numpy())
    with pytest.raises(InputError, match=r"cannot be trusted|do not follow|only . different"):
        calibrate(track, wrong, SCREEN, offset_us)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t[:4], "only 4 different targets"),
        (lambda t: t.assign(x_px=200 + 100 * t.index, y_px=200 + 50 * t.index), "one line"),
        (lambda t: t.assign(x_px=t["x_px"] - 960), "off the 1920x1080 screen"),
        (lambda t: t.assign(x_px=t["x_px"] / 1920, y_px=t["y_px"] / 1080), "fractions"),
        (lambda t: t.assign(t_us=t["t_us"] // 1000), "unit"),
        (lambda t: t.assign(t_us=t["t_us"] + 10**9), "only 0 different targets"),
        (lambda t: t.drop(columns="y_px"), "lack the columns y_px"),
    ],
)
def test_unusable_targets_are_refused_with_the_cause(track, nine, spoil, message):
    with pytest.raises(InputError, match=message):
        calibrate(track, spoil(nine), SCREEN, offset_us=0)


@pytest.mark.parametrize(("x_px", "message"), [(100.0, "under 1 px"), (np.nan, "no pupil")])
def test_a_dead_track_is_refused(track, nine, x_px, message):
    with pytest.raises(InputError, match=message):
        calibrate(track.assign(x_px=x_px, y_px=x_px), nine, SCREEN, offset_us=0)


def test_rows_and_tables_get_the_same_gaze_and_keep_their_columns(track, calibration):
    rows = as_rows(track, ROW)
    extended, table = calibration.apply(rows), calibration.apply(track)
    assert extended.dtype == GAZE_ROW
    pd.testing.assert_frame_equal(pd.DataFrame(extended), table)
    pd.testing.assert_frame_equal(table.drop(columns=[*GAZE_COLUMNS, "pupil_mm"]), track)
    assert table["gaze_x_deg"].isna().equals(track["state"] == "blink")
    angles = SCREEN.to_degrees(table[["gaze_x_px", "gaze_y_px"]])
    np.testing.assert_allclose(table[["gaze_x_deg", "gaze_y_deg"]], angles, atol=1e-9)
    assert len(calibration.apply(rows[:0])) == 0
    assert calibration.apply(rows[::7]).tobytes() == extended[::7].tobytes()
    with pytest.raises(InputError, match="as Tracker"):
        calibration.apply(rows[:6].reshape(2, 3))


def test_the_file_gives_the_same_gaze(tmp_path, track, calibration):
    calibration.save(tmp_path / "c.json")
    loaded = Calibration.load(tmp_path / "c.json")
    pd.testing.assert_frame_equal(loaded.apply(track), calibration.apply(track))
    assert loaded.checks == calibration.checks


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"format": "other"}, "is not a calibration"),
        ({"projection": [[1, 2]]}, "damaged"),
        ({"screen": {}}, "damaged"),
        ({"targets": []}, "damaged"),
        ({"eyes": []}, "damaged"),
        ({"shapes": {"scatter": "x"}}, "damaged"),
    ],
)
def test_a_foreign_file_is_refused(tmp_path, calibration, change, message):
    calibration.save(path := tmp_path / "c.json")
    content = json.loads(path.read_text())
    content["eyes"][0] |= change
    path.write_text(json.dumps(content | change))
    with pytest.raises(InputError, match=message):
        Calibration.load(path)


@pytest.mark.parametrize("key", ["camera", "eye"])
def test_a_calibration_is_refused_for_another_camera_or_eye(tmp_path, track, nine, key):
    named = track.copy()
    named.attrs[key] = "left"
    calibrate(named, nine, SCREEN, offset_us=0).save(tmp_path / "c.json")
    loaded = Calibration.load(tmp_path / "c.json")
    pd.testing.assert_frame_equal(loaded.apply(named), loaded.apply(track))
    named.attrs[key] = "right"
    with pytest.raises(InputError, match=f"made for the {key} 'left'"):
        loaded.apply(named)


def test_a_file_of_format_1_gives_the_gaze_that_it_gave(tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(FORMAT_1))
    pupils = pd.DataFrame({"x_px": [120.0, 160.0], "y_px": [125.0, 140.0]})
    gaze = Calibration.load(tmp_path / "c.json").apply(pupils)
    np.testing.assert_allclose(gaze[list(GAZE_COLUMNS)], FORMAT_1_GAZE, rtol=1e-12)


@pytest.mark.parametrize("shift_px", [40, 200])
def test_pupils_that_cannot_be_of_the_calibrated_eye_are_refused(track, calibration, shift_px):
    other = track.assign(x_px=track["x_px"] + shift_px)
    with pytest.raises(InputError, match="another eye or camera"):
        calibration.apply(other)
    with pytest.warns(UserWarning, match="another eye or camera"):
        live = np.concatenate(
            [*map(calibration.stream(), np.array_split(as_rows(other, ROW), 100))]
        )
    np.testing.assert_array_equal(live["x_px"], other["x_px"])
    assert np.isnan(live["gaze_x_px"][2000:]).all()


def test_a_headset_that_is_still_being_seated_costs_only_its_first_gaze(track, calibration):
    seated = track.assign(x_px=track["x_px"] + 200 * (np.arange(len(track)) < 2000))
    expected = calibration.apply(track)["gaze_x_px"][5000:]
    np.testing.assert_array_equal(calibration.apply(seated)["gaze_x_px"][5000:], expected)
    with pytest.warns(UserWarning, match="no gaze while"):
        live = np.concatenate(
            [*map(calibration.stream(), np.array_split(as_rows(seated, ROW), 100))]
        )
    np.testing.assert_array_equal(live["gaze_x_px"][5000:], expected)


def test_a_small_slip_or_a_lenient_calibration_still_gives_gaze(track, nine, calibration):
    lenient = calibrate(track, nine, SCREEN, 0, max_error_deg=np.inf)
    for fitted, shift_px in ((calibration, -6), (lenient, 40)):
        assert fitted.apply(track.assign(y_px=track["y_px"] + shift_px))["gaze_x_px"].count() > 0


@pytest.mark.parametrize("seed", range(3))
def test_five_points_give_gaze_elsewhere_within_a_degree(watch, nine, seed):
    five = nine.loc[[0, 1, 2, 4, 7]].assign(t_us=1_500_000 * np.arange(5))
    desktop = Screen(1920, 1080, 531, 299, 600)
    fitted = calibrate(watch(five, seed, screen=desktop)[0], five, desktop)
    assert error_on_other_targets(fitted, watch, seed) < 1


def test_triggers_time_targets_that_have_no_times(track, nine, calibration):
    def with_triggers(*channels):
        edges = [f"{t + 1000 * v},{c},{1 - v}\n" for c, ts in channels for t in ts for v in (0, 1)]
        timed = track.copy()
        timed.attrs["triggers"] = "t_us,channel,value\n" + "".join(edges)
        return timed

    fitted = calibrate(with_triggers((0, nine["t_us"])), nine[POSITION], SCREEN)
    assert fitted.checks == calibration.checks
    busy = with_triggers((0, [5]), (1, [-10, *nine["t_us"], 10**8]))
    pd.testing.assert_frame_equal(timed_by_triggers(nine[POSITION], busy, 1, 2)[list(nine)], nine)
    for arguments, message in [
        ((), "--trigger-channel"),
        ((1,), "but 11 rising .* --first-trigger"),
        ((1, 5), "but 7 rising triggers from number 5"),
        ((2,), "no rising trigger on channel 2"),
    ]:
        with pytest.raises(InputError, match=message):
            timed_by_triggers(nine[POSITION], busy, *arguments)
