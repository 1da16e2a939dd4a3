import numpy as np
import pytest

from evpupil import Ellipse
from evpupil.simulation.movements import Targets, move, saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.sensor import sense
from evpupil.simulation.subject import Subject
from evpupil.simulation.traits import Sensor


def jump(to_deg, at_us=100_000):
    return Targets(np.array([0, at_us]), np.array([0.0, to_deg]), np.zeros(2), np.zeros(2, bool))


@pytest.fixture(scope="module")
def recording():
    return simulate(Subject.draw(0), jump(20), 1.0, seed=0)


def test_the_same_seed_gives_the_same_recording_and_another_does_not():
    def events(seed):
        targets = saccade_targets(np.random.default_rng(0), 0.2)
        return simulate(Subject.draw(3, wide=True), targets, 0.2, seed).events.t_us

    assert np.array_equal(events(0), events(0))
    assert not np.array_equal(events(0), events(1))


def test_the_truth_outlines_the_dark_pupil_in_the_frames(recording):
    truth = recording.truth.set_index("t_us").loc[recording.frame_t_us + 5000]
    assert (truth["visible"] == 1).sum() > 10
    for frame, (_, row) in zip(recording.frames, truth.iterrows(), strict=True):
        if row["visible"] == 1:
            radius = Ellipse(*row[list(Ellipse._fields)]).normalised_radius(*np.mgrid[:346, :260]).T
            inside, outside = (np.median(frame[abs(radius - r) < 0.04]) for r in (0.85, 1.15))
            assert inside < outside / 2


def test_a_moving_pupil_darkens_ahead_and_brightens_behind(recording):
    events, truth = recording.events, recording.truth
    fastest = truth["x_px"].diff().abs().idxmax()
    pupil = Ellipse(*truth.loc[fastest, list(Ellipse._fields)])
    heading = np.sign(truth["x_px"].diff()[fastest])
    near = events[abs(events.t_us - 1000 * fastest) < 1000]
    edge = near[abs(pupil.normalised_radius(near.x, near.y) - 1) < 0.15]
    ahead = (edge.x - pupil.x_px) * heading > 0
    assert len(edge) > 100
    assert edge.polarity[ahead].mean() < 0.25 < 0.75 < edge.polarity[~ahead].mean()


@pytest.mark.parametrize(("degrees", "slowest", "fastest"), [(5, 200, 350), (20, 450, 700)])
def test_saccades_follow_the_main_sequence_after_a_reaction_time(degrees, slowest, fastest):
    motion = move(Subject.draw(0).habits, jump(degrees), 1000, np.random.default_rng(0))
    speed_deg_s = 1000 * np.diff(motion.gaze_deg[:, 0])
    assert slowest < speed_deg_s.max() < fastest
    assert 230 < speed_deg_s.argmax() < 450
    assert motion.saccade[speed_deg_s.argmax()]


def test_a_pixel_fires_once_for_each_threshold_that_it_crosses():
    ideal = Sensor(0.2, 0.4, 0, 0, 1e-3, 0, 0.5, 0, 0)
    greys = [10, 10 * np.e**2, 10]
    pictures = [(1000 * i, np.full((4, 4), grey, np.float32)) for i, grey in enumerate(greys)]
    events = sense(ideal, pictures, np.random.default_rng(0))
    rising = events.t_us <= 1000
    assert events.polarity[rising].all()
    assert rising.sum() / 16 == pytest.approx(2 / 0.2, abs=1)
    assert (~rising).sum() / 16 == pytest.approx(2 / 0.4, abs=1)
