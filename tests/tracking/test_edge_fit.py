import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Ellipse
from evpupil.tracking.default.edge_fit import fit_centre


@given(st.floats(30, 80), st.floats(0.6, 1), st.floats(0, 179), st.integers(0, 99))
def test_a_guess_a_pixel_off_is_drawn_onto_the_edge_through_clutter(major, ratio, angle, seed):
    true, rng = Ellipse(150.3, 120.6, major, major * ratio, angle), np.random.default_rng(seed)
    edge = rng.choice(true.outline(), 400) + rng.normal(0, 0.5, (400, 2))
    points = rng.permutation(np.r_[edge, rng.uniform([50, 20], [250, 220], (1600, 2))])
    guess = true._replace(x_px=151.1, y_px=119.9)
    found = fit_centre(*points.round().astype(np.uint16).T.copy(), *guess)
    assert found == pytest.approx(true[:2], abs=0.4)


def test_without_events_near_the_outline_the_guess_stands():
    far = np.zeros(50, np.uint16)
    assert fit_centre(far, far, 150.0, 120.0, 40.0, 30.0, 0.0) == (150, 120)
