import numpy as np
import pandas as pd
import pytest

from evpupil.datasets.gaze_targets import SCREEN
from evpupil.ellipse import Ellipse
from evpupil.simulation.geometry import poses, pupil_ellipses
from evpupil.simulation.movements import Targets, move
from evpupil.simulation.subject import Subject
from evpupil.tracks import BLINK, TRACKED, make_rows


@pytest.fixture(scope="session")
def nine():
    """Nine targets in a shuffled order, 1.5 s each."""
    x = [960, 300, 1620, 960, 300, 1620, 960, 1620, 300]
    y = [540, 200, 880, 200, 880, 540, 880, 200, 540]
    return pd.DataFrame({"t_us": 1_500_000 * np.arange(9), "x_px": x, "y_px": y})


@pytest.fixture(scope="session")
def watch():
    """Gives the track and the truth of a simulated eye that follows targets; no events are made."""

    def run(targets, seed=0, noise_px=0.1, screen=SCREEN, side="left", inwards=0, **traits):
        rng = np.random.default_rng(seed)
        subject = Subject.draw(seed, side).but(**{"blinks_per_s": 0.25} | traits)
        angles = screen.to_degrees(targets[["x_px", "y_px"]])
        shown = Targets(targets["t_us"].to_numpy(), *angles.T, np.zeros(len(targets), bool))
        motion = move(subject.habits, shown, targets["t_us"].iloc[-1] // 1000 + 1500, rng)
        yaw = np.arctan(np.tan(np.radians(motion.gaze_deg[:, 0])) + inwards)
        motion.gaze_deg[:, 0] = np.degrees(yaw)
        shut = motion.closure > 0.5
        values = np.c_[pupil_ellipses(subject, poses(subject, motion)), np.ones(len(shut))]
        values[:, :2] += rng.normal(0, noise_px, (len(shut), 2))
        values[shut, : len(Ellipse._fields)] = np.nan
        t_us = 1000 * np.arange(len(shut))
        track = pd.DataFrame(make_rows(t_us, values, np.where(shut, BLINK, TRACKED)))
        truth = pd.DataFrame({"t_us": t_us, "blink": shut, "saccade": motion.saccade})
        truth[["yaw_deg", "pitch_deg"]] = motion.gaze_deg
        return track, truth

    return run
