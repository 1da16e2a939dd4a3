import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Ellipse
from evpupil.tracking.thesis.settings import ThesisTrackerSettings
from evpupil.tracking.thesis.updater import update

SETTINGS = ThesisTrackerSettings()
BASELINE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "thesis_baseline.py"))
PUPIL = Ellipse(170.3, 120.6, 40, 30, 25)


def edge_events(ellipse, seed, on_edge=200, arc=1.0):
    """500 events: some near the first `arc` of the outline, the rest anywhere."""
    random = np.random.default_rng(seed)
    edge = random.choice(ellipse.outline(360)[: int(360 * arc)], on_edge)
    noise = random.uniform(0, (345, 259), (500 - on_edge, 2))
    points = np.concatenate([edge + random.normal(0, 0.4, edge.shape), noise])
    return np.ascontiguousarray(points.round().T, np.uint16)


@given(
    major=st.floats(20, 70),
    aspect=st.floats(0.35, 1),
    angle=st.floats(0, 179),
    shift=st.tuples(st.floats(-2, 2), st.floats(-2, 2)),
    arc=st.floats(0.3, 1),
    seed=st.integers(0, 999),
)
def test_it_agrees_with_the_numpy_version(major, aspect, angle, shift, arc, seed):
    template = Ellipse(170.37, 120.61, major, major * aspect, angle)
    moved = template._replace(x_px=170.37 + shift[0], y_px=120.61 + shift[1])
    x, y = edge_events(moved, seed, arc=arc)
    found, score = update(template, x, y, SETTINGS)
    expected, expected_score = BASELINE["numpy_update"](template, x, y, SETTINGS)
    # One may stop an iteration before the other, which is a step of the tolerance.
    np.testing.assert_allclose(found, expected, atol=2 * SETTINGS.tolerance_px)
    np.testing.assert_allclose(score, expected_score, atol=1e-3)


def test_the_template_follows_the_events_and_keeps_its_shape():
    moved = PUPIL._replace(x_px=PUPIL.x_px + 1.5, y_px=PUPIL.y_px - 1)
    found, score = update(PUPIL, *edge_events(moved, 0), SETTINGS)
    assert math.dist(found[:2], moved[:2]) < 0.15
    assert found[2:] == PUPIL[2:] and score > SETTINGS.min_score


def test_uniform_noise_scores_nine_tenths():
    y, x = np.indices((260, 346), np.uint16).reshape(2, -1)
    assert update(PUPIL, x, y, SETTINGS)[1] == pytest.approx(0.9, abs=0.005)


@pytest.mark.parametrize("count", [0, SETTINGS.min_candidates - 1])
def test_too_few_candidates_give_no_score(count):
    x, y = edge_events(PUPIL, 0)[:, :count].copy()
    found, score = update(PUPIL, x, y, SETTINGS)
    assert found == PUPIL and math.isnan(score)
