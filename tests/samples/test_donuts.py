import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from evpupil import Ellipse, Events
from evpupil.samples.annotation import pupil_in_mask
from evpupil.samples.donuts import confidence, donut_pixels
from evpupil.tracking.thesis.settings import PupilLimits


def pupils(x):
    return st.builds(
        lambda x, y, major, aspect, angle: Ellipse(x, y, major, major * aspect, angle),
        *(x, st.floats(35, 45), st.floats(24, 60), st.floats(0.55, 1), st.floats(0, 179)),
    )


@given(pupils(st.floats(-50, 150)))
def test_a_donut_is_the_band_around_the_outline_even_off_the_sensor(pupil):
    pixels = np.indices((80, 100))[::-1].transpose(1, 2, 0)
    distance = KDTree(pupil.outline(500)).query(pixels, distance_upper_bound=4)[0]
    mask = np.isin(np.arange(8000), donut_pixels(pupil, 100, 80, 5)).reshape(80, 100)
    assert mask[distance < 2.2].all() and not mask[distance > 2.8].any()


def test_confidence_is_the_root_of_the_share_of_pixels_struck():
    donut = donut_pixels(Ellipse(50, 40, 30, 30, 0), 100, 80, 5)
    y, x = np.divmod(np.r_[donut[:100], donut[:100], 0], 100)
    events = Events(np.arange(201), x, y, np.arange(201) % 2, 100, 80)
    assert confidence(events, donut) == pytest.approx(math.sqrt(100 / len(donut)))
    assert confidence(events[:0], donut) == confidence(events, donut[:0]) == 0


@given(pupils(st.floats(40, 60)))
def test_a_mask_gives_back_its_ellipse_despite_glints_and_specks(pupil):
    mask = pupil.mask(100, 80)
    mask[round(pupil.y_px), round(pupil.x_px) + 2], mask[:3, :3] = False, True
    found = pupil_in_mask(mask, PupilLimits())
    assert np.abs(found.normalised_radius(*pupil.outline().T) - 1).max() < 0.07


def test_blobs_that_are_no_pupil_are_refused():
    crescent = Ellipse(50, 40, 40, 40, 0).mask(100, 80) & ~Ellipse(60, 40, 30, 30, 0).mask(100, 80)
    for mask in (np.zeros((80, 100), bool), Ellipse(50, 40, 5, 5, 0).mask(100, 80), crescent):
        assert pupil_in_mask(mask, PupilLimits()) is None
