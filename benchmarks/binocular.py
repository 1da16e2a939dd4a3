"""Combined gaze, pupil diameter and drift correction on simulated users, from events, offline.

Each user sees nine targets, of which the first five also make a calibration of their own; then six
others; then four at 25 degrees; and, after a slip of 5 px, one target and three more.
Usage: python benchmarks/binocular.py [users] [first seed]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import evpupil
from evpupil.io.tracks.eyes import EYES
from evpupil.simulation.binocular import simulate_both
from evpupil.simulation.movements import Slip
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Targets
from evpupil.tracks import rows_at

USERS, SEED = 24, 7000
SCREEN = evpupil.Screen(1920, 1080, 531, 299, 600)
NINE = np.array([(x, y) for x in (200, 960, 1720) for y in (150, 540, 930)], float)
FAR_DEG = [(-25, 0), (0, -25), (25, 0), (0, 25)]
OTHERS, FAR, DRIFT, AFTER = slice(9, 15), slice(15, 19), slice(19, 20), slice(20, 23)
SHOWING_US = 1_200_000
LIMITS = {
    "nine_deg": 0.5,
    "five_deg": 0.8,
    "diameter_range_%": 2,
    "diameter_error_%": 10,
    "corrected_deg": 1,
}


def score(seed: int) -> dict[str, float]:
    """One user's figures. Gaze errors are from the true gaze, over every row that has a gaze."""
    began, rng = time.process_time(), np.random.default_rng(seed)
    others = rng.uniform(NINE[0], NINE[-1], (9, 2))
    grid = np.r_[rng.permutation(NINE[::2]), rng.permutation(NINE[1::2])]
    places = np.r_[grid, others[:6], SCREEN.to_pixels(FAR_DEG), NINE[4:5], others[6:]]
    t_us = SHOWING_US * np.arange(len(places) + 1)
    targets = pd.DataFrame({"t_us": t_us[:-1], "x_px": places[:, 0], "y_px": places[:, 1]})

    subjects = [Subject.draw(seed, eye).but(pupil_unrest=0, reflexes_per_s=0) for eye in EYES]
    slip_mm = 5 / subjects[0].camera.px_per_mm * np.exp(2j * np.pi * rng.random())
    *eyes, true_deg = simulate_both(
        *subjects,
        Targets(t_us[:-1], *SCREEN.to_degrees(places).T, np.zeros(len(places), bool)),
        t_us[-1] / 1e6,
        seed,
        frames=False,
        slips=[Slip(t_us[DRIFT.start] / 1e6 + 0.15, slip_mm.real, slip_mm.imag)],
    )
    ticks_us = np.arange(2000, t_us[-1], 1000)  # Each eye's own start at its first event.
    tracks = (rows_at(evpupil.track(eye.events, offline=True), ticks_us) for eye in eyes)
    tracks = (rows.assign(t_us=ticks_us).set_index("t_us") for rows in tracks)
    named = [rows.add_prefix(f"{eye}_") for eye, rows in zip(EYES, tracks, strict=True)]
    track = pd.concat(named, axis=1, join="inner").reset_index()

    def error_deg(calibration: evpupil.Calibration, part: slice) -> float:
        rows = track[track["t_us"].between(t_us[part.start], t_us[part.stop])]
        gaze = calibration.apply(rows)
        true_px = SCREEN.to_pixels(true_deg[gaze["t_us"] // 1000])
        return np.nanmean(SCREEN.error_deg(gaze[["gaze_x_px", "gaze_y_px"]].to_numpy(), true_px))

    # Leaving out the users whose calibration is refused would flatter it, so they are only counted.
    nine, five = (evpupil.calibrate(track, targets[:n], SCREEN, 0, np.inf) for n in (9, 5))
    gaze = nine.apply(track)
    resting = gaze[(gaze["t_us"] < t_us[FAR.stop]) & (gaze["t_us"] % SHOWING_US > 600_000)]
    diameters = resting.groupby(resting["t_us"] // SHOWING_US)[[f"{e}_pupil_mm" for e in EYES]]
    shares = diameters.median() / [eye.truth["diameter_mm"].mean() for eye in eyes]
    scores = {
        "nine_deg": error_deg(nine, OTHERS),
        "five_deg": error_deg(five, OTHERS),
        "validated_deg": evpupil.validate(track, targets[OTHERS], nine, 0)["accuracy_deg"][
            -6:
        ].mean(),
        "diameter_range_%": 100 * ((shares.max() - shares.min()) / shares.mean()).mean(),
        "diameter_sd_%": 100 * (shares.std() / shares.mean()).mean(),
        "diameter_error_%": 100 * (shares.mean() - 1).abs().mean(),
        "slipped_deg": error_deg(nine, AFTER),
        "refusals": 0,
    }
    try:
        scores["corrected_deg"] = error_deg(
            evpupil.correct_drift(track, targets[DRIFT], nine, 0), AFTER
        )
    except evpupil.InputError:
        scores |= {"corrected_deg": scores["slipped_deg"], "refusals": 1}
    for count in (9, 5):
        try:
            evpupil.calibrate(track, targets[:count], SCREEN, 0)
        except evpupil.InputError:
            scores["refusals"] += 1
    return scores | {"cpu_s": time.process_time() - began}


if __name__ == "__main__":
    users, first = [*map(int, sys.argv[1:]), *(USERS, SEED)[len(sys.argv) - 1 :]]
    seeds = range(first, first + users)
    with ProcessPoolExecutor(2) as pool:
        table = pd.DataFrame(pool.map(score, seeds), seeds)
    print(pd.concat([table, table.agg(["mean", "max"])]).round(2).to_string())
    met = {name: table[name].mean(skipna=False) <= limit for name, limit in LIMITS.items()}
    for name, limit in LIMITS.items():
        verdict = "met" if met[name] else "MISSED"
        print(f"{name}: {table[name].mean():.2f} (target {limit}, {verdict})")
    sys.exit(not all(met.values()))
