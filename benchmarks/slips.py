"""How often a sound calibration passes, and how often one with a slip passes while wrong.

Tracks are the simulator's true pupils with a tracker's errors added; no events are drawn.
Usage: python benchmarks/slips.py [first seed] [9|5]
"""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from evpupil import InputError, Screen, calibrate
from evpupil.ellipse import Ellipse
from evpupil.simulation.geometry import poses, pupil_ellipses, visible_share
from evpupil.simulation.movements import Targets, move
from evpupil.simulation.subject import Subject

SEED, RUNS = 5000, 200
SCREEN = Screen(1920, 1080, 531, 299, 600)
NINE = np.array([(x, y) for x in (200, 960, 1720) for y in (150, 540, 930)], float)
SHOWING_MS, STEP_MS = 1500, 5
WRONG_DEG = 2.0


def noisy_track(rng: np.random.Generator, ellipses: np.ndarray, seen: np.ndarray) -> pd.DataFrame:
    """Errors that last for about half a second, and grow as the lid covers the pupil."""
    keep = np.exp(-STEP_MS / 500)
    noise = lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=(4, len(seen) + 400)))
    noise = noise[:, 400:] * (1 + 4 * (1 - seen))
    x, y, major, minor, angle_deg = ellipses.T
    shape = np.log(major / minor) * np.exp(2j * np.radians(angle_deg))
    shape += 0.025 * (noise[2] + 1j * noise[3])
    place = x + 0.35 * noise[0], y + 0.35 * noise[1]
    columns = *place, major, major * np.exp(-np.abs(shape)), np.degrees(np.angle(shape)) / 2 % 180
    track = pd.DataFrame(dict(zip(Ellipse._fields, columns, strict=True)))
    track[seen < 0.5] = np.nan
    return track.assign(t_us=1000 * STEP_MS * track.index, confidence=0.95 * seen)


def outcome(seed: int, slips: bool, grid: np.ndarray = NINE) -> str:
    """`refused`, or whether the gaze at six further targets is `right` or `wrong`."""
    rng, subject = np.random.default_rng([seed, slips]), Subject.draw(seed)
    places = np.r_[rng.permutation(grid), rng.uniform(grid.min(0), grid.max(0), (6, 2))]
    t_us = 1000 * SHOWING_MS * np.arange(len(places))
    shown = Targets(t_us, *SCREEN.to_degrees(places).T, np.zeros(len(places), bool))
    motion = move(subject.habits, shown, SHOWING_MS * len(places), rng)
    pose = poses(subject, motion)[::STEP_MS]
    track = noisy_track(rng, pupil_ellipses(subject, pose), visible_share(pose))
    end_us = t_us[len(grid)]
    if slips:  # From a single step to a creep of two seconds, and over before the targets are.
        shift = rng.uniform(5, 20) * np.exp(2j * np.pi * rng.random())
        lasts_us = rng.choice([1, 100_000, 2_000_000])
        shares = ((track["t_us"] - rng.uniform(0, end_us - lasts_us)) / lasts_us).clip(0, 1)
        track[["x_px", "y_px"]] += np.outer(shares, [shift.real, shift.imag])
    targets = pd.DataFrame({"t_us": t_us, "x_px": places[:, 0], "y_px": places[:, 1]})
    try:
        gaze = calibrate(track, targets[: len(grid)], SCREEN).apply(track)
    except InputError:
        return "refused"
    true_px = SCREEN.to_pixels(motion.gaze_deg[::STEP_MS])
    errors_deg = SCREEN.error_deg(gaze[["gaze_x_px", "gaze_y_px"]], true_px)
    return "right" if np.nanmean(errors_deg[track["t_us"] > end_us]) <= WRONG_DEG else "wrong"


if __name__ == "__main__":
    first = int(sys.argv[1]) if len(sys.argv) > 1 else SEED
    grid = NINE[::2] if sys.argv[2:] == ["5"] else NINE
    sound, slipped = (
        Counter(outcome(seed, slips, grid) for seed in range(first, first + RUNS))
        for slips in (False, True)
    )
    print(f"sound: {dict(sound)} (at least 95% must pass)")
    print(f"with a slip of 5 to 20 px: {dict(slipped)} (under 2% may be wrong)")
    sys.exit(sound["refused"] > 0.05 * RUNS or slipped["wrong"] >= 0.02 * RUNS)
