import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import metrics
from evpupil.ellipse import Ellipse

errors = st.lists(st.floats(0, 20) | st.just(math.nan), max_size=20)
ellipses = st.builds(
    Ellipse.from_axes,
    st.floats(-20, 80),
    st.floats(-20, 60),
    st.floats(0.1, 60),
    st.floats(0.1, 60),
    st.floats(0, 180),
)


def test_a_miss_fails_the_headline_share_but_not_the_found_only_one():
    found = [(3, 4), (0, 0), (np.nan, np.nan), (0, 7)]
    scores = metrics.centre_scores(metrics.centre_errors(found, np.zeros((4, 2))))
    assert scores["error_px"] == (4, 3)
    assert scores["found"] == (75, 4)
    assert scores["p5"] == (50, 4)
    assert scores["p5_found"] == pytest.approx((200 / 3, 3))


def test_unsigned_points_do_not_wrap():
    assert metrics.centre_errors(np.uint16([[0, 0]]), np.uint16([[3, 4]])) == [5]


def test_tables_are_paired_by_position_and_not_by_index():
    points = pd.DataFrame({"x": [0, 3], "y": [0, 4]})
    assert metrics.centre_errors(points, points[::-1]).tolist() == [5, 5]


@given(errors, errors)
def test_pooling_equals_scoring_together(first, second):
    pooled = metrics.pool([metrics.centre_scores(first), metrics.centre_scores(second)])
    for name, score in metrics.centre_scores(first + second).items():
        assert pooled[name] == pytest.approx(score, nan_ok=True)


def test_f1_pools_exactly():
    parts = [metrics.flag_scores([1, 1, 1, 0], [1, 0, 0, 0]), metrics.flag_scores([0, 1], [1, 1])]
    scores = metrics.pool(parts)
    assert scores["precision"] == pytest.approx((50, 4))
    assert scores["recall"] == pytest.approx((200 / 3, 3))
    assert scores["f1"].value == pytest.approx(4 / 7)


@given(ellipses, ellipses)
def test_overlap_equals_that_of_whole_masks(first, second):
    a, b = first.mask(64, 48), second.mask(64, 48)
    both = (a & b).sum()
    expected = 2 * both / max(a.sum() + b.sum(), 1), both / max((a | b).sum(), 1)
    assert metrics.overlap(first, second, 64, 48) == pytest.approx(expected)
