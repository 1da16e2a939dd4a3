import numpy as np
import pandas as pd
import pytest

from evpupil import calibrate, find_movements
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.evaluation.saccades import partners, saccade_scores, true_saccades
from evpupil.gaze.movements import COLUMNS
from evpupil.gaze.movements.runs import spans


def drawn(yaw_deg, step_us=1000):
    """A calibrated track of a horizontal gaze, at 1.2 px a degree. NaN is a blink."""
    yaw_deg = np.asarray(yaw_deg, float)
    return pd.DataFrame(
        {
            "t_us": step_us * np.arange(len(yaw_deg)),
            "x_px": 100 + 1.2 * yaw_deg,
            "y_px": 80.0,
            "major_px": 30.0,
            "state": np.where(np.isnan(yaw_deg), "blink", "tracked"),
            "gaze_x_deg": yaw_deg,
            "gaze_y_deg": 0.0,
        }
    )


def jump():
    """10 degrees in 40 ms from t = 0.3 s, along half a cosine: at most 393 degrees a second."""
    return 5 - 5 * np.cos(np.pi * np.clip((np.arange(700) - 300) / 40, 0, 1))


@pytest.mark.parametrize("every", [1, 4])
def test_a_saccade_has_its_amplitude_and_peak_velocity(every):
    found = find_movements(drawn(jump()[::every], 1000 * every))
    assert list(found["kind"]) == ["fixation", "saccade", "fixation"]
    saccade = found.iloc[1]
    assert saccade[["start_us", "stop_us"]].tolist() == pytest.approx([300e3, 340e3], abs=3e3)
    assert saccade["amplitude_deg"] == pytest.approx(10, abs=0.1)
    assert saccade["peak_velocity_deg_s"] == pytest.approx(393, rel=0.03)
    assert found["gaze_x_deg"].tolist() == pytest.approx([0, 10, 10], abs=0.1)


def test_without_gaze_sizes_are_in_pixels_only():
    found = find_movements(drawn(jump()).drop(columns=["gaze_x_deg", "gaze_y_deg"]))
    assert found["amplitude_px"][1] == pytest.approx(12, abs=0.15)
    assert found[["amplitude_deg", "peak_velocity_deg_s"]].isna().all(axis=None)


def test_a_blink_yields_no_saccade():
    """The lid drags the estimate away and back, flickers once, and uncovers another place."""
    drag = np.linspace(0, 6, 30)
    shut = np.r_[np.full(50, np.nan), 6, 6, np.full(48, np.nan)]
    found = find_movements(drawn(np.r_[np.zeros(300), drag, shut, 4 + drag[::-1], np.full(300, 4)]))
    assert list(found["kind"]) == ["fixation", "blink", "fixation"]
    assert found.loc[1, ["start_us", "stop_us"]].tolist() == [330_000, 430_000]


def test_a_step_from_one_millisecond_to_the_next_is_no_saccade():
    track = drawn(np.r_[np.zeros(300), np.full(300, 2.5)])
    assert list(find_movements(track)["kind"]) == ["fixation"]


def test_jitter_around_a_saccade_does_not_hide_it():
    steps = np.zeros(700)
    steps[np.r_[150:290:24, 352:500:24]] = 0.35 * (-1) ** np.arange(13)
    saccades = find_movements(drawn(jump() + steps.cumsum())).query("kind == 'saccade'")
    assert saccades["amplitude_deg"].tolist() == pytest.approx([10], abs=0.5)


def test_nothing_bridges_an_hours_gap():
    track = drawn(np.r_[np.zeros(300), np.full(300, 10)])
    track.loc[300:, "t_us"] += 3_600_000_000
    assert find_movements(track)["duration_ms"].tolist() == [299, 299]


@pytest.mark.parametrize("absent_ms", [1, 20, 110])
@pytest.mark.parametrize("how", ["absent", "lost"])
def test_nothing_is_listed_across_missing_rows(absent_ms, how):
    track = drawn(np.r_[np.zeros(500), np.full(500, 10)])
    missing = np.arange(500 - absent_ms, 500)
    track.loc[missing, "state"] = "lost"
    found = find_movements(track.drop(missing) if how == "absent" else track)
    assert list(found["kind"]) == ["fixation", "fixation"]
    assert (found["stop_us"][0], found["start_us"][1]) == (1000 * (499 - absent_ms), 500_000)


def test_a_blink_does_not_span_missing_rows():
    found = find_movements(drawn(np.full(300, np.nan)).drop(range(100, 130)))
    assert found[["start_us", "stop_us"]].to_numpy().tolist() == [[0, 99e3], [130e3, 299e3]]


def test_rows_that_events_pace_may_be_sparse_only_while_the_eye_is_still():
    track = drawn(jump()).loc[np.r_[0, 120, 200, 280, 295, 300:345:3, 350, 370, 500, 560, 699]]
    assert list(find_movements(track)["kind"]) == ["fixation", "saccade", "fixation"]
    track.loc[500:, ["x_px", "gaze_x_deg"]] += [12, 10]
    assert list(find_movements(track)["stop_us"])[-1] == 699_000
    assert "pursuit" not in set(find_movements(track)["kind"])


def test_a_glide_is_a_pursuit():
    found = find_movements(drawn(np.linspace(0, 15, 1000)))
    assert list(found["kind"]) == ["pursuit"]


def test_a_catch_up_saccade_stands_out_from_a_pursuit():
    found = find_movements(drawn(0.02 * np.arange(700) + jump() / 5))
    assert list(found["kind"]) == ["pursuit", "saccade", "pursuit"]


def test_a_pursuit_may_end_in_a_fixation_without_a_saccade():
    found = find_movements(drawn(np.linspace(0, 16, 2000).clip(max=8)))
    assert list(found["kind"]) == ["pursuit", "fixation"]
    assert found["stop_us"][0] == pytest.approx(1e6, abs=1.5e5)


def test_drift_is_no_pursuit():
    found = find_movements(drawn(0.4 * np.sin(np.arange(4000) / 200)))
    assert list(found["kind"]) == ["fixation"]


def test_an_oscillation_follows_its_saccade():
    t_ms = (np.arange(700) - 340).clip(0)
    found = find_movements(drawn(jump() - 0.8 * np.sin(t_ms / 7) ** 2 * np.exp(-t_ms / 15)))
    assert list(found["kind"]) == ["fixation", "saccade", "pso", "fixation"]
    assert found["start_us"][2] == found["stop_us"][1] == pytest.approx(340e3, abs=3e3)
    assert 10 < found["duration_ms"][2] <= 35


@pytest.mark.parametrize(
    ("least_deg", "kinds"),
    [
        (None, ["fixation", "microsaccade", "fixation"]),
        (0.3, ["fixation", "saccade", "fixation"]),
        (1, ["fixation"]),
    ],
)
def test_small_saccades_are_microsaccades_unless_a_limit_is_given(least_deg, kinds):
    gaze = jump()[::2] / 20 + np.random.default_rng(0).normal(0, 0.02, 350)
    assert list(find_movements(drawn(gaze), min_amplitude_deg=least_deg)["kind"]) == kinds


@pytest.mark.parametrize("rate_hz", [30, 60, 250, 2000])
@pytest.mark.parametrize("noise_deg", [0.01, 0.1])
def test_noise_makes_no_movements_at_any_rate(rate_hz, noise_deg):
    t_ms = np.arange(0, 4000, 1000 / rate_hz)
    gaze = np.interp(t_ms - 1700, np.arange(700), jump())
    track = drawn(gaze, round(1e6 / rate_hz))
    track[["gaze_x_deg", "gaze_y_deg"]] += np.random.default_rng(0).normal(
        0, noise_deg, (len(t_ms), 2)
    )
    assert list(find_movements(track)["kind"]) == ["fixation", "saccade", "fixation"]


def test_a_long_slow_saccade_is_whole():
    gaze = -30 * np.cos(np.pi * np.clip((np.arange(1500) - 600) / 200, 0, 1))
    found = find_movements(drawn(gaze)).query("kind != 'fixation'")
    assert found["amplitude_deg"].tolist() == pytest.approx([60], abs=0.3)


def test_two_eyes_are_combined_if_calibrated_and_otherwise_listed_apart():
    left, right = drawn(jump()), drawn(np.r_[jump()[:500], np.full(200, np.nan)])
    eyes = left.set_index("t_us").add_prefix("left_"), right.set_index("t_us").add_prefix("right_")
    both = pd.concat(eyes, axis=1).reset_index()
    apart = find_movements(both.filter(regex="^(?!.*gaze)"))
    assert apart.query("kind == 'saccade'")["eye"].tolist() == ["left", "right"]
    both[["gaze_x_deg", "gaze_y_deg"]] = left[["gaze_x_deg", "gaze_y_deg"]]
    assert list(find_movements(both)["kind"]) == ["fixation", "saccade", "fixation"]
    pd.testing.assert_frame_equal(find_movements(both, eye="right"), find_movements(right))


def test_saccades_agree_with_a_human_coder(real):
    rows = np.load(real / "gaze-traces" / "irf" / "lookAtPoint_EL_S4.npy")
    found = find_movements(drawn(rows["x"]).assign(gaze_y_deg=rows["y"]))
    found = found[found["kind"].isin(["saccade", "microsaccade"])]
    coded = pd.DataFrame(1000 * spans(rows["evt"] == 2), columns=["start_us", "stop_us"])
    assert (partners(found, coded) >= 0).sum() >= 0.95 * max(len(found), len(coded))


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_a_tiny_track_gives_an_empty_table(rows):
    found = find_movements(drawn(np.zeros(rows)))
    assert found.empty
    assert list(found) == list(COLUMNS)


def test_simulated_saccades_are_found(watch, nine):
    places = np.random.default_rng(0).uniform((300, 200), (1620, 880), (60, 2))
    more = pd.DataFrame(places, columns=["x_px", "y_px"])
    more["t_us"] = 13_500_000 + 1_000_000 * more.index
    track, truth = watch(pd.concat([nine, more], ignore_index=True))
    found = find_movements(calibrate(track, nine, SCREEN, offset_us=0).apply(track))
    scores = saccade_scores(found[found["kind"] == "saccade"], true_saccades(truth))
    assert scores["recall"].n > 60
    assert scores["f1"].value >= 0.95


def test_scoring_pairs_one_to_one_and_by_the_true_size():
    def saccades(*rows):
        return pd.DataFrame(rows, columns=["start_us", "stop_us", "amplitude_deg"])

    true = saccades((0, 50, 10), (100, 130, 1.9), (200, 230, 5), (300, 330, 5))
    true["hidden"] = [False, False, False, True]
    found = saccades((0, 20, 5), (30, 50, 5), (100, 130, 2.1), (400, 420, 1.5))
    scores = saccade_scores(found, true)
    assert (scores["precision"], scores["recall"]) == ((50, 2), (50, 2))
