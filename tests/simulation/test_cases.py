"""The cases that a caller can ask for, and those that wide subjects cover."""

import numpy as np
import pytest

from evpupil import Ellipse
from evpupil.errors import InputError
from evpupil.simulation.geometry import poses, pupil_ellipses, visible_share
from evpupil.simulation.movements import Reflex, Slip, move
from evpupil.simulation.recording import simulate
from evpupil.simulation.render import Renderer
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import (
    fixation_target,
    mixed_targets,
    read_traces,
    saccade_targets,
    step_targets,
)

QUIET = Subject.draw(0).steady().but(noise_per_s=0, hot_pixels=0, glints=0, lid_tremor_mm=0)


def rng(seed=0):
    return np.random.default_rng(seed)


def events_of(**traits):
    return simulate(QUIET.but(**traits), fixation_target(), 0.2, 0, slips=[Slip(0, 0.5, 0)]).events


def test_a_usual_subject_is_the_person_of_the_first_release():
    """Published figures rest on these people; the values are release 0.1.0's."""
    recording = simulate(Subject.draw(0), saccade_targets(rng(), 1.5, 0.5), 1.5, 0)
    assert recording.truth["x_px"].mean() == pytest.approx(168.3295, abs=1e-3)
    assert recording.frames.mean() == pytest.approx(73.07, abs=0.05)
    assert len(recording.events) == pytest.approx(187_201, rel=0.01)


def test_frames_do_not_change_the_events():
    kept, none = (simulate(Subject.draw(1), fixation_target(), 0.2, 0, frames=f) for f in (1, 0))
    assert np.array_equal(kept.events.columns, none.events.columns)
    assert (len(kept.frames), len(none.frames)) == (5, 0)


def test_a_reflex_has_its_onset_and_amplitude_and_smoothly_timed_events():
    reflex = Reflex(onset_s=0.2, amplitude=0.3, peak_s=0.7)
    events, _, _, truth = simulate(
        QUIET.but(drift_deg=0), fixation_target(), 1, 0, reflexes=[reflex]
    )
    size = truth["diameter_mm"] / (2 * QUIET.anatomy.pupil_radius_mm)
    assert (size[:201] == 1).all()
    assert (size.idxmin(), size.min()) == (900, pytest.approx(0.7))
    assert np.allclose(truth["major_px"] / truth["major_px"][0], size)
    assert events.t_us[0] > 200_000
    by_phase = np.bincount((events.t_us - 5000) % 20_000 // 5000)  # Pictures are 20 ms apart.
    assert by_phase.max() < 1.3 * by_phase.min()


def test_a_slip_moves_the_picture_but_not_the_gaze():
    still = QUIET.but(drift_deg=0)
    events, _, _, truth = simulate(still, fixation_target(), 0.3, 0, slips=[Slip(0.1, 1, -0.5)])
    shift = truth.loc[[100, 160, 300], ["x_px", "y_px"]].diff().to_numpy()[1:]
    assert np.allclose(shift / still.camera.px_per_mm, [[1, -0.5], [0, 0]], atol=1e-4)
    assert (truth["yaw_deg"] == 0).all()
    assert np.mean(abs(events.t_us - 135_000) < 35_000) > 0.95


def test_small_saccades_have_the_amplitudes_asked_for():
    habits = QUIET.but(drift_deg=0, aim_deg=0).habits
    motion = move(habits, step_targets(rng(), 20), 20_000, rng())
    edges = np.flatnonzero(np.diff(motion.saccade))
    amplitudes = np.hypot(*np.diff(motion.gaze_deg[edges], axis=0)[::2].T)
    assert len(amplitudes) > 20
    assert 0.3 <= amplitudes.min() < 0.4 < 0.9 < amplitudes.max() <= 1


@pytest.mark.parametrize(("per_s", "least", "most"), [(0, 0, 0), (2, 25, 55)])
def test_a_fixation_has_microsaccades_at_the_given_rate(per_s, least, most):
    habits = QUIET.but(microsaccades_per_s=per_s).habits
    motion = move(habits, fixation_target(10, 5), 20_000, rng())
    assert least <= np.diff(motion.saccade).sum() // 2 <= most
    assert abs(motion.gaze_deg - [10, 5]).max() < 1


def test_a_sensors_quirks_change_only_how_events_are_reported():
    plain = events_of()
    assert np.array_equal(events_of(inverted=True).polarity, 1 - plain.polarity)
    assert np.array_equal(events_of(repeats=8).columns, np.repeat(plain.columns, 8, axis=1))
    assert np.array_equal(events_of(tick_us=200).t_us, plain.t_us // 200 * 200)
    assert events_of(jitter_ms=5).t_us.mean() - plain.t_us.mean() == pytest.approx(5000, rel=0.1)


def test_flicker_fires_at_the_mains_frequency():
    events = simulate(QUIET.flickering(0.8, hz=120), fixation_target(), 0.2, 0).events
    wave = np.exp(2j * np.pi * 120 * events.t_us / 1e6)
    assert (events.t_us > 100_000).sum() > 10_000  # Long after the pixels have settled.
    assert abs(np.mean(wave * (2.0 * events.polarity - 1))) > 0.6


def test_an_unknown_trait_or_an_impossible_sensor_is_refused():
    with pytest.raises(InputError, match="tick_us"):
        QUIET.but(tick_us=0)
    with pytest.raises(TypeError, match="rol_deg"):
        QUIET.but(rol_deg=90)


@pytest.mark.parametrize("seed", range(12))
def test_the_truth_is_the_drawn_pupil_at_any_angle(seed):
    """The pupil is what changes when it alone is painted another grey, brighter than the iris."""
    subject = Subject.draw(seed, wide="steep" if seed % 2 else "close").steady()
    subject = subject.but(upper_lid_mm=20, lower_lid_mm=20, half_width_mm=35, lash_darkness=0)
    subject = subject.but(roll_deg=30 * seed, centre_px=(173, 130), glints=0, glasses=False)
    subject = subject.but(pupil_radius_mm=2, iris_grey=20, limbus_mm=0.3, reflection_grey=0)
    pose = poses(subject, move(subject.habits, fixation_target(), 1, rng()))
    dim, bright = (Renderer(subject.but(pupil_grey=g), rng())(pose[0]) for g in (100, 200))
    dilated = pose.copy()
    dilated["pupil_radius"] *= 2
    filled = Renderer(subject.but(pupil_grey=100), rng())(dilated[0])
    y, x = np.nonzero(bright - dim > filled / 2)
    ellipse = Ellipse(*pupil_ellipses(subject, pose)[0])
    assert np.hypot(x.mean() - ellipse.x_px, y.mean() - ellipse.y_px) < 0.3
    assert len(x) == pytest.approx(np.pi / 4 * ellipse.major_px * ellipse.minor_px, rel=0.05)
    assert ellipse.normalised_radius(x, y).max() < 1.1


def test_wide_subjects_cover_the_hard_cases():
    subjects = [Subject.draw(seed, wide=True) for seed in range(200)]
    seen = []
    for subject in subjects:
        pose = poses(subject, move(subject.habits, mixed_targets(rng(subject.seed), 0.1), 1, rng()))
        seen.append(pupil_ellipses(subject, pose)[visible_share(pose) == 1])
    major, minor = np.concatenate(seen)[:, 2:4].T
    assert (minor / major).min() < 0.33
    assert np.mean(minor / major < 0.55) > 0.05
    assert major.min() < 15 < 80 < major.max()
    contrast = np.array([s.anatomy.iris_grey / s.anatomy.pupil_grey for s in subjects])
    assert np.mean(contrast < 1) > 0.02
    assert np.mean((contrast > 1) & (contrast < 1.8)) > 0.15
    assert any(abs(s.camera.roll_deg) > 135 for s in subjects)


def test_a_recorded_trace_is_repeated_without_its_gaps(tmp_path):
    rows = np.zeros(1000, [("x", "f4"), ("y", "f4"), ("status", "?"), ("evt", "u1")])
    rows["x"], rows["status"], rows["evt"] = np.interp(range(1000), [200, 240], [0, 10]), True, 1
    rows["evt"][200:240], rows["evt"][500:600], rows["y"][500:600] = 2, 5, np.nan
    np.save(tmp_path / "a.npy", rows)
    (trace,) = read_traces(tmp_path)
    motion = move(QUIET.habits, trace, 1000, rng())
    assert abs(motion.gaze_deg - np.c_[rows["x"], np.zeros(1000)]).max() < 0.2
    assert np.flatnonzero(motion.saccade).tolist() == list(range(200, 240))
    with pytest.raises(InputError, match="1000 ms"):
        simulate(QUIET, trace, 2, 0)


def test_a_folder_without_traces_is_refused(tmp_path):
    with pytest.raises(InputError, match="no gaze traces"):
        read_traces(tmp_path)
    np.save(tmp_path / "a.npy", np.zeros(5))
    with pytest.raises(InputError, match=r"a\.npy is not a gaze trace"):
        read_traces(tmp_path)
