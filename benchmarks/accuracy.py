"""The default tracker as an instrument, on simulated subjects that no training has met.

Usage: python benchmarks/accuracy.py [MODEL.onnx]
"""

import math
import sys
from functools import cache, partial

import numpy as np
import pandas as pd

import evpupil
from evpupil.simulation.geometry import PUPIL_DEPTH_MM
from evpupil.simulation.movements import Reflex
from evpupil.simulation.recording import simulate
from evpupil.simulation.scenes import simulate_scene
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Targets, saccade_targets
from evpupil.tracks import rows_at

FIRST_SEED = 7000
CENTRE = ["x_px", "y_px"]
START_MS = 500
"""Scoring starts here, as a pupil that has not moved yet makes no events."""
CAMERAS = {
    "inverted polarity": {"inverted": True},
    "turned by 90 degrees": {"roll_deg": 90},
    "turned by 155 degrees": {"roll_deg": 155},
    "events repeated eightfold": {"repeats": 8},
    "100 Hz flicker": {"flickering": 0.7},
}


@cache
def record(number, seconds, wide=False, flickering=0, **traits):
    subject = Subject.draw(FIRST_SEED + number, wide=wide).but(**traits)
    subject = subject.flickering(flickering) if flickering else subject
    targets = saccade_targets(np.random.default_rng(number), seconds, dwell_s=0.7)
    targets = targets._replace(t_us=targets.t_us - 300_000)
    return subject, simulate(subject, targets, seconds, 0, frames=False)


def paired(track, recording):
    """The track and the truth at each millisecond."""
    truth = recording.truth[START_MS:].reset_index(drop=True)
    return rows_at(track(recording.events), truth["t_us"]), truth


def errors_px(rows, truth):
    return np.hypot(*(rows[CENTRE] - truth[CENTRE]).to_numpy().T)[~truth["blink"]]


def steep_pupils(track):
    found = []
    for number in range(16):
        rows, truth = paired(track, record(number, 2, "steep")[1])
        steep = (truth["minor_px"] / truth["major_px"]).between(0.33, 0.55)
        found.extend(rows["x_px"][steep & (truth["visible"] > 0.9)].notna())
    return {"steep pupils found, %": 100 * np.mean(found)}


@cache
def reflex(number):
    subject = Subject.draw(FIRST_SEED + number).steady()
    dot = Targets(np.array([0, 1]), np.array([8.0, 0]), np.zeros(2), np.zeros(2, bool))
    return simulate(subject, dot, 3.5, 0, frames=False, reflexes=[Reflex(1.5, 0.3)])


def light_reflexes(track):
    amplitudes, lags_ms = [], []
    for number in range(8):
        rows, truth = paired(track, reflex(number))
        sizes = pd.DataFrame({"found": rows["major_px"], "true": truth["major_px"]})[700:]
        shrunk = 1 - sizes / sizes[:300].mean()
        halfway_ms = (shrunk > shrunk.max() / 2).idxmax()
        amplitudes.append(100 * shrunk["found"].max())
        lags_ms.append(halfway_ms["found"] - halfway_ms["true"])
    return {
        "30% reflex: least amplitude, %": min(amplitudes),
        "30% reflex: greatest amplitude, %": max(amplitudes),
        "30% reflex: greatest lag, ms": max(np.abs(lags_ms)),
    }


def fixations(track):
    steps_deg, false_px = [], []
    for number in range(8):
        subject, recording = record(number, 4)
        rows, truth = paired(track, recording)
        busy = truth["saccade"].rolling(61, 1, center=True).max() > 0
        busy |= truth["closure"].rolling(201, 1, center=True).max() > 0
        step, true_step = (table[CENTRE].diff()[~busy].to_numpy() for table in (rows, truth))
        px_per_deg = subject.camera.px_per_mm * math.radians(PUPIL_DEPTH_MM)
        steps_deg.extend(np.hypot(*step.T) / px_per_deg)
        false_px.extend(np.hypot(*(step - true_step).T))
    return {
        "fixations: RMS from row to row, degrees": np.sqrt(np.nanmean(np.square(steps_deg))),
        "fixations: largest false step, px": np.nanmax(false_px),
    }


def other_cameras(track):
    def error_px(**traits):
        pairs = [paired(track, record(number, 4, **traits)[1]) for number in range(8)]
        return np.nan_to_num(np.concatenate([errors_px(*pair) for pair in pairs]), nan=5).mean()

    return {"usual camera: error, px (a miss counts 5)": error_px()} | {
        f"{name}: error, px": error_px(**traits) for name, traits in CAMERAS.items()
    }


def other_rigs(track):
    scores = {}
    for rig in ("infrared", "visible", "close"):
        pairs = [paired(track, record(number, 2, rig)[1]) for number in range(16)]
        errors = [errors_px(*pair) for pair in pairs]
        scores[f"{rig} rigs: median of mean errors, px"] = np.nanmedian(
            [pd.Series(part).mean() for part in errors]
        )
        scores[f"{rig} rigs: found, %"] = 100 * np.isfinite(np.concatenate(errors)).mean()
    return scores


def clutter(track):
    scenes = (simulate_scene(FIRST_SEED + number) for number in range(30))
    return {"clutter: scenes of 30 taken for an eye": sum(track(s)["x_px"].any() for s in scenes)}


def measure(model=None):
    tests = steep_pupils, light_reflexes, fixations, other_cameras, other_rigs, clutter
    columns = {}
    for mode, offline in {"causal": False, "offline": True}.items():
        track = partial(evpupil.track, model=model, offline=offline)
        columns[mode] = {name: value for test in tests for name, value in test(track).items()}
    return pd.DataFrame(columns)


if __name__ == "__main__":
    print(measure(*sys.argv[1:]).to_string(float_format="{:.3g}".format))
