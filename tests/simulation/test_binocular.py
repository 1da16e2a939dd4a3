import numpy as np
import pytest

from evpupil.events import Events
from evpupil.io import stream_events
from evpupil.simulation.binocular import simulate_both, write_aedat4
from evpupil.simulation.movements import Reflex
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import saccade_targets


@pytest.fixture(scope="module")
def both():
    eyes = [
        Subject.draw(2, side, size=(173, 130)).but(blinks_per_s=3) for side in ("left", "right")
    ]
    targets = saccade_targets(np.random.default_rng(0), 1, dwell_s=0.4)
    return simulate_both(*eyes, targets, 1, 0, distance_mm=400, reflexes=[Reflex(0.1)])


def test_the_lines_of_sight_meet_on_the_target(both):
    hit_mm = 400 * np.tan(np.radians(both.gaze_deg[:, 0]))
    for eye, place_mm in ((both.left, -31.5), (both.right, 31.5)):
        assert np.allclose(place_mm + 400 * np.tan(np.radians(eye.truth["yaw_deg"])), hit_mm)


def test_the_eyes_blink_and_constrict_together(both):
    shared = ["t_us", "pitch_deg", "saccade", "closure", "diameter_mm"]
    assert both.left.truth[shared].equals(both.right.truth[shared])
    assert both.left.truth["closure"].max() > 0.5


def test_the_file_holds_each_eye_and_the_triggers(both, tmp_path):
    write_aedat4(tmp_path / "a.aedat4", both.left.events, both.right.events, [100_000, 600_000])
    for name in ("left", "right"):
        stream = stream_events(tmp_path / "a.aedat4", camera=name)
        read, written = Events.concatenate(list(stream)), getattr(both, name).events
        assert (read.width, read.height) == (173, 130)
        assert np.array_equal(read.columns, written.columns)
        assert stream.triggers["t_us"].tolist() == [100_000, 101_000, 600_000, 601_000]
        assert stream.triggers["value"].tolist() == [1, 0, 1, 0]
