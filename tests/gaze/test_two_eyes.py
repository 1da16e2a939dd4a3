import numpy as np
import pandas as pd
import pytest

from evpupil import BlinkBridge, Calibration, InputError, Screen, calibrate, correct_drift, validate
from evpupil.io.tracks.eyes import BINOCULAR_ROW, one_eye

SCREEN = Screen(1920, 1080, 531, 299, 600)
GAZE = ["gaze_x_deg", "gaze_y_deg"]


@pytest.fixture(scope="module")
def watch_both(watch):
    def run(targets, distance_mm=600):
        options = {"screen": SCREEN, "blinks_per_s": 0, "noise_px": 0.01}
        eyes = {
            side: watch(targets, side=side, inwards=sign * 31.5 / distance_mm, **options)[0]
            for side, sign in (("left", 1), ("right", -1))
        }
        parts = [rows.set_index("t_us").add_prefix(f"{side}_") for side, rows in eyes.items()]
        track = pd.concat(parts, axis=1).reset_index()
        track.attrs["eyes"] = {side: {"camera": side.upper()} for side in eyes}
        return track, watch(targets, **options)[1]

    return run


@pytest.fixture(scope="module")
def calibration(watch_both, nine):
    return calibrate(watch_both(nine)[0], nine, SCREEN)


@pytest.fixture(scope="module")
def others():
    places = np.random.default_rng(1).uniform((300, 200), (1620, 880), (4, 2)).round()
    return pd.DataFrame(places, columns=["x_px", "y_px"]).assign(t_us=1_200_000 * np.arange(4))


@pytest.mark.parametrize(("distance_mm", "vergence_deg"), [(600, 5.85), (300, 11.7)])
def test_gaze_is_combined_and_vergence_follows_depth(
    watch_both, others, calibration, distance_mm, vergence_deg
):
    track, truth = watch_both(others, distance_mm)
    gaze = calibration.apply(track)
    assert (
        np.hypot(*(gaze[GAZE].to_numpy() - truth[["yaw_deg", "pitch_deg"]]).T.values).mean() < 0.5
    )
    assert gaze["vergence_deg"].mean() == pytest.approx(vergence_deg, abs=0.4)


@pytest.mark.parametrize("lost", ["left", "right"])
def test_combined_gaze_carries_on_when_an_eye_is_lost(watch_both, others, calibration, lost):
    """Nearer than the screen, the eyes' gazes lie 6 degrees apart on it."""
    track = watch_both(others, 300)[0]
    whole = calibration.apply(track)
    track.loc[1900:2999, [f"{lost}_x_px", f"{lost}_y_px", f"{lost}_major_px"]] = np.nan
    gaze = calibration.apply(track)
    difference = (gaze[GAZE] - whole[GAZE]).abs()
    assert difference.diff().abs().max(axis=None) < 0.05
    assert difference.max(axis=None, skipna=False) < 0.5
    assert gaze.loc[1900:2999, ["vergence_deg", f"{lost}_pupil_mm"]].isna().all(axis=None)


def test_packets_get_the_gaze_of_the_whole_track(watch_both, others, calibration):
    track = watch_both(others)[0]
    track.loc[1000:1400, "left_x_px"] = track.loc[1200:1600, "right_x_px"] = np.nan
    rows = np.array(list(track.itertuples(index=False)), BINOCULAR_ROW)
    packets = map(calibration.stream(BlinkBridge()), np.array_split(rows, 700))
    whole = calibration.apply(track, BlinkBridge())
    pd.testing.assert_frame_equal(pd.DataFrame(np.concatenate(list(packets))), whole)
    assert whole["gaze_x_px"].notna().all()


def test_one_file_serves_both_eyes_or_either(tmp_path, watch_both, others, calibration):
    calibration.save(tmp_path / "c.json")
    loaded, track = Calibration.load(tmp_path / "c.json"), watch_both(others)[0]
    gaze = loaded.apply(track)
    pd.testing.assert_frame_equal(gaze, calibration.apply(track))
    pd.testing.assert_frame_equal(loaded.apply(one_eye(track, "right")), one_eye(gaze, "right"))
    assert set(gaze.attrs["calibration"]["eyes"]) == {"left", "right"}

    track.attrs["eyes"] = {"left": {"camera": "RIGHT"}, "right": {"camera": "LEFT"}}
    with pytest.raises(InputError, match="made for the camera 'LEFT'"):
        loaded.apply(track)
    with pytest.raises(InputError, match="track has two"):
        loaded.for_source({"eye": "left"}).apply(track)


def test_a_refusal_names_the_eye(watch_both, nine):
    track = watch_both(nine)[0]
    track.loc[7500:, "right_y_px"] += 8
    with pytest.raises(InputError, match=r"right eye: .* slipped .*--eye left"):
        calibrate(track, nine, SCREEN)


def test_each_eye_is_validated_and_corrected(watch_both, others, calibration):
    track = watch_both(others)[0]
    track["left_x_px"] += 5

    def accuracy_deg(fitted):
        return validate(track, others, fitted).groupby("eye")["accuracy_deg"].mean().to_dict()

    assert accuracy_deg(calibration) == pytest.approx(
        {"left": 4.2, "right": 0.3, "combined": 2.1}, abs=0.5
    )
    assert max(accuracy_deg(correct_drift(track, others[:1], calibration, 0)).values()) < 1
