import numpy as np
import pandas as pd
import pytest

from evpupil.datasets.registry import DATASETS
from evpupil.evaluation import track_scores

NAN = np.nan
TRACK = pd.DataFrame(
    {
        "t_us": [1000, 2000, 3000, 7000],
        "x_px": [100, 108, NAN, 180],
        "y_px": [50, 50, NAN, 50],
        "confidence": [0.9, 0.8, 0, 0.7],
        "state": ["detected", "tracked", "blink", "detected"],
    }
)


def reference(t_us, x_px, y_px=50.0, closed=0.0):
    return pd.DataFrame({"t_us": t_us, "x_px": x_px, "y_px": y_px, "closed": closed})


def test_only_the_past_is_used():
    compared = track_scores.compare(TRACK, reference([1999, 2000], 108.0), 640, 480)
    assert compared["error_px"].tolist() == [8, 0]
    assert compared["confidence"].tolist() == [0.9, 0.8]


def test_a_missing_position_is_a_miss_or_the_last_known_or_the_sensors_centre():
    labels = reference([0, 5000, 6000], [319.5, 124, NAN], [239.5 - 96, 50, NAN])
    compared = track_scores.compare(TRACK, labels, 640, 480)
    assert compared["error_px"].isna().tolist() == [True, True]
    assert track_scores.position_scores(compared)["p10"] == (0, 2)
    assert DATASETS["three_et"].challenge.scores(compared["held_error_px"]) == {
        "error_80x60_px": ((12 + 2) / 2, 2),
        "p10_80x60": (50, 2),
    }


def test_a_track_without_rows_misses_everything():
    compared = track_scores.compare(TRACK[:0], reference([1000], 100.0), 640, 480)
    assert track_scores.position_scores(compared)["found"] == (0, 1)
    assert np.isnan(track_scores.interpolated_errors(TRACK[:0], compared)).all()
    assert track_scores.distribution(compared)["n"].tolist() == [1]


def test_the_thesis_protocol_looks_ahead_across_missing_positions():
    assert track_scores.interpolated_errors(TRACK, reference([4500], 144.0)) == [0]


def test_blinks_are_scored_only_where_the_reference_knows():
    labels = reference([1000, 2500, 3000, 4000, 5000], NAN, closed=[0, 1, 1, NAN, 1])
    scores = track_scores.blink_scores(TRACK, labels)
    assert scores["precision"] == (100, 2)
    assert scores["recall"] == pytest.approx((200 / 3, 3))


def test_long_gaps_weigh_on_the_age_by_their_length():
    scores = track_scores.rhythm_scores(TRACK, duration_ms=8, last_t_us=9000)
    assert scores["output_hz"].value == 500
    ages_ms = [t - max(row for row in (1, 2, 3, 7) if row <= t) for t in np.arange(1.05, 9, 0.1)]
    assert scores["age_ms"].value == pytest.approx(np.mean(ages_ms))


def test_the_distribution_keeps_every_case_and_never_flatters():
    errors = np.r_[np.random.default_rng(0).lognormal(size=50_000), NAN]
    counts = track_scores.distribution(pd.DataFrame({"error_px": errors, "confidence": 0.5}))
    assert counts["n"].sum() == len(errors) and len(counts) < 200
    total = (counts["error_px"] * counts["n"]).sum()
    assert 1 <= total / np.nansum(errors) <= 1.06
