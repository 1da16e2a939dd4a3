import numpy as np
import pandas as pd
import pytest

from evpupil import InputError, quality


@pytest.fixture
def sound():
    """20 s with noise of 0.1 px or degrees on each axis, four saccades a second and two blinks."""
    t_ms = np.arange(20_000)
    x, y = np.random.default_rng(0).normal(0, 0.1, (2, len(t_ms)))
    x += 5 * ((t_ms + 30) // 250 % 2)
    track = pd.DataFrame({"t_us": 1000 * t_ms, "x_px": 100 + x, "y_px": 80 + y, "major_px": 30.0})
    track = track.assign(gaze_x_deg=x, gaze_y_deg=y, pupil_mm=4.0, confidence=0.9, state="tracked")
    track.loc[t_ms % 10_000 // 200 == 20, ["x_px", "y_px", "state"]] = np.nan, np.nan, "blink"
    track.attrs["calibration"] = {"error_deg": 0.4}
    return track


def test_the_measures_of_a_sound_track(sound):
    """A lower quartile of windows is about 5% under the noise's true size."""
    row = quality({"anna": sound}).iloc[0]
    assert (row["track"], row["flags"]) == ("anna", "")
    expected = {"data_loss": 0.02, "blinks_per_min": 6, "confidence": 0.9, "size_doubt": 0}
    expected |= {"rms_px": 0.2, "rms_deg": 0.2, "sd_px": 0.141, "sd_deg": 0.141}
    expected |= {"calibration_error_deg": 0.4, "pupil_px": 30, "pupil_mm": 4}
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=0.07)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"confidence": 0.3}, "unsure"),
        ({"pupil_mm": 11.0}, "size cannot be trusted"),
        ({"major_px": lambda t: 30 + 13 * (t.index // 3000 % 2)}, "size cannot be trusted"),
        ({"gaze_y_deg": lambda t: 8 * t["gaze_y_deg"]}, "noisy"),
        ({"state": "lost"}, "no pupil for 100%"),
        ({"state": lambda t: np.where(t.index % 700 < 50, "blink", "tracked")}, "blinks"),
    ],
)
def test_a_fault_is_named(sound, change, reason):
    assert reason in quality(sound.assign(**change))["flags"][0]


def test_a_light_reflex_is_no_fault(sound):
    phase = sound.index % 4000 / 400
    assert not quality(sound.assign(major_px=30 - 13 * phase**2 * np.exp(2 - 2 * phase)))["flags"][
        0
    ]


def test_pursuit_is_no_noise(sound):
    sound["gaze_y_deg"] += abs(sound.index % 2000 - 1000) / 50 - 10
    assert quality(sound)["sd_deg"][0] == pytest.approx(0.141, rel=0.07)


def test_absent_rows_are_lost(sound):
    assert quality(sound.drop(range(5000, 10_000)))["data_loss"][0] == pytest.approx(0.27, abs=1e-3)
    assert quality([sound[:0], sound[:1]])["data_loss"].tolist() == [1, 1]


def test_each_eye_has_its_own_row(sound):
    one = sound.set_index("t_us")
    both = pd.concat([one.add_prefix("left_"), one.add_prefix("right_")], axis=1).reset_index()
    errors = {"left": {"error_deg": 0.5}, "right": {"error_deg": 2.5}}
    both.attrs["calibration"] = {"error_deg": 1.5, "eyes": errors}
    flags = quality(both).set_index("eye")["flags"]
    assert flags.to_dict() == {"left": "", "right": "the calibration is poor"}


def test_a_missing_column_is_named(sound):
    with pytest.raises(InputError, match="no column confidence"):
        quality(sound.drop(columns="confidence"))
