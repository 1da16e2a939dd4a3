import math

import numpy as np
import pytest

from evpupil import Ellipse, Events, InputError
from evpupil.tracking.sits import Surface, sits
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import SitsSettings, ThesisTrackerSettings
from evpupil.tracking.thesis.tracker import ThesisTracker

PUPIL = Ellipse(150.0, 130.0, 36.0, 28.0, 30.0)


class MiddleIsEdge:
    """Stands in for PupilUNet: every pixel away from the border is called an edge."""

    def __init__(self):
        self.metadata = {
            "width": 346,
            "height": 260,
            "sits": {"window_events": 5000, "decay": 1e-3},
        }

    def run(self, surfaces):
        assert surfaces.shape == (1, 2, 260, 346)
        logits = np.full((1, 1, 260, 346), -5, np.float32)
        logits[..., 50:-50, 50:-50] = 5
        return [logits]


def scene(*parts, size=(346, 260)):
    """One event every 10 us, from (ellipse, count) parts; None puts events along the top."""
    random, points = np.random.default_rng(0), []
    for ellipse, count in parts:
        places = ellipse.outline(360) if ellipse else np.indices((40, 40)).reshape(2, -1).T
        points.append(random.choice(places, count).round())
    x, y = np.concatenate(points).T
    return Events(10 * np.arange(len(x)), x, y, random.integers(2, size=len(x)), *size)


NUDGED, JUMPED = PUPIL._replace(x_px=151.0), PUPIL._replace(x_px=220.0)
STORY = scene((None, 5000), (PUPIL, 5000), (NUDGED, 1000), (JUMPED, 6200))


def test_the_surface_follows_the_formula():
    events = Events([0, 1, 2, 3, 4], [0, 1, 2, 1, 1], [0, 0, 1, 0, 0], [1, 1, 0, 1, 0], 3, 2)
    expected = np.zeros((2, 2, 3))
    expected[0, 0, 1], expected[1, 0, 1], expected[0, 1, 2] = np.exp([0, -0.5, -1])
    np.testing.assert_allclose(sits(events, SitsSettings(4, 0.5)), expected, rtol=1e-6)


def test_a_surface_keeps_nothing_of_the_window_before():
    surface = Surface(346, 260, SitsSettings())
    for window in (STORY[:6000], STORY[-300:], STORY[:0], STORY[-9000:]):
        np.testing.assert_array_equal(surface.draw(window), sits(window, SitsSettings()))


@pytest.mark.parametrize(("size", "zoom"), [((346, 260), 1), ((240, 180), 1), ((1280, 960), 3.7)])
def test_the_detector_answers_in_the_sensors_own_pixels(size, zoom):
    pupil = Ellipse(*np.multiply(PUPIL[:4], zoom), PUPIL.angle_deg)
    events = scene((JUMPED._replace(x_px=200.0), 900), (pupil, 4000), (None, 1000), size=size)
    np.testing.assert_allclose(ThesisDetector(MiddleIsEdge()).detect(events), pupil, atol=0.7)


@pytest.mark.parametrize(
    "part",
    [
        (PUPIL, 0),
        (PUPIL, 9),
        (PUPIL._replace(major_px=120), 500),
        (PUPIL._replace(minor_px=9), 500),
    ],
)
def test_too_few_events_or_an_implausible_ellipse_give_none(part):
    assert ThesisDetector(MiddleIsEdge()).detect(scene(part)) is None


def test_events_that_lie_on_no_one_outline_give_none():
    core = PUPIL._replace(major_px=12, minor_px=10)
    assert ThesisDetector(MiddleIsEdge()).detect(scene((PUPIL, 500), (core, 500))) is None


def test_it_detects_updates_and_detects_again_after_a_rejected_update():
    tracker = ThesisTracker(346, 260, MiddleIsEdge())
    rows = tracker.feed(STORY)
    assert list(rows["state"]) == ["lost", "detected", "tracked", "tracked", "detected", "tracked"]
    assert list(rows["t_us"] // 10 + 1) == [5000, 10000, 10500, 11000, 16500, 17000]
    np.testing.assert_allclose(rows["x_px"], [math.nan, 150, 151, 151, 220, 220], atol=0.15)
    assert {name: score.n for name, score in tracker.costs().items()} == {
        "detections": 7,
        "detect_ms": 3,
        "update_ms": 4,
    }


def test_bad_settings_are_named():
    with pytest.raises(InputError, match=r"^min_score must lie between 0 and 1, but is 95"):
        ThesisTrackerSettings(min_score=95)
