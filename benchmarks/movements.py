"""Eye movements against human coders and REMoDNaV, on simulated users, and on an hour's track.

    python benchmarks/movements.py [coders] [simulated] [hour] [--traces FOLDER] [--users N]

FOLDER holds `lund/*_RA.mat` and `*_MN.mat` from github.com/richardandersson/
EyeMovementDetectorEvaluation, and `irf/*.npy` from github.com/r-zemblys/irf.
"""

import timing  # noqa: F401 (pins one thread)  # isort: skip

import argparse
import logging
import sys
import tempfile
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from commands import COMMAND, measure
from scipy.io import loadmat

import evpupil
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.evaluation.saccades import partners, true_saccades
from evpupil.gaze.movements import pursuit, saccades
from evpupil.gaze.movements.runs import spans
from evpupil.io import write_track
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Targets, step_targets

CLASSES = {"fixation": 1, "saccade": 2, "pso": 3, "pursuit": 4}
KAPPAS = {"fixation": 0.65, "saccade": 0.85, "pursuit": 0.6}
REMODNAV = {"FIXA": 1, "SACC": 2, "ISAC": 2, "PURS": 4}  # The rest are oscillations.


def as_track(gaze_deg, step_us, labels):
    """A trace with its labels, as a track. NaN is lost."""
    track = pd.DataFrame(gaze_deg, columns=["gaze_x_deg", "gaze_y_deg"], dtype=float)
    state = np.where(track.isna().any(axis=1), "lost", "tracked")
    return track.assign(t_us=step_us * track.index, state=state, label=labels)


def read_lund(path):
    data = loadmat(path, simplify_cells=True)["ETdata"]
    pixels, size = data["pos"][:, 3:5], data["screenRes"]
    gaze_deg = np.degrees(np.arctan((pixels / size - 0.5) * data["screenDim"] / data["viewDist"]))
    gaze_deg[~pixels.any(axis=1)] = np.nan
    return as_track(gaze_deg, 2000, data["pos"][:, 5])


def read_irf(path):
    rows = np.load(path)
    gaze_deg = np.where(rows["status"][:, None], np.c_[rows["x"], rows["y"]], np.nan)
    return as_track(gaze_deg, 1000, rows["evt"])


def ours(track):
    """A label for each row."""
    labels, codes = np.zeros(len(track)), CLASSES | {"microsaccade": 2, "blink": 5}
    for row in evpupil.find_movements(track).itertuples():
        labels[slice(*track["t_us"].searchsorted([row.start_us, row.stop_us]))] = codes[row.kind]
    return labels


def ours_with_blinks(track):
    return ours(track.replace({"state": {"lost": "blink"}}))


def remodnav(track):
    """With its defaults."""
    from remodnav import EyegazeClassifier

    logging.getLogger("remodnav").setLevel(logging.ERROR)
    rate_hz, labels = 1e6 / track["t_us"][1], np.zeros(len(track))
    classifier = EyegazeClassifier(px2deg=1, sampling_rate=rate_hz)
    gaze = np.rec.fromarrays([track["gaze_x_deg"], track["gaze_y_deg"]], names="x,y")
    for event in classifier(classifier.preproc(gaze)):
        first, stop = (round(event[name] * rate_hz) for name in ("start_time", "end_time"))
        labels[first:stop] = REMODNAV.get(event["label"], 3)
    return labels


def kappas(tracks, found):
    """Cohen's kappa of each class, over all samples that the coder put in one of them."""
    coded, found = pd.concat(tracks)["label"].to_numpy(), np.concatenate(found)
    known, result = np.isin(coded, list(CLASSES.values())), {}
    for name, code in CLASSES.items():
        a, b = coded[known] == code, found[known] == code
        chance = a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
        result[name] = ((a == b).mean() - chance) / (1 - chance) if a.any() else np.nan
    return result


def matches(tracks, found):
    """Recall and precision of saccades, paired one to one by overlap."""
    counts = np.zeros(3)
    for track, labels in zip(tracks, found, strict=True):
        listed, coded = (
            pd.DataFrame(spans(np.asarray(each == 2)), columns=["start_us", "stop_us"])
            for each in (labels, track["label"])
        )
        counts += (partners(listed, coded) >= 0).sum(), len(coded), len(listed)
    return {"recall": counts[0] / counts[1], "precision": counts[0] / counts[2]}


def left_out(tracks, participants):
    """Each participant's labels, under the thresholds that suit the other participants best."""
    candidates = []
    for noises, least_deg_s, least_deg in product((3.5, 4.5, 5.5), (0.75, 1, 1.5), (0.8, 1.1, 1.5)):
        with (
            patch.object(saccades, "_PEAK_NOISES", noises),
            patch.multiple(pursuit, _LEAST_DEG_S=least_deg_s, _LEAST_DEG=least_deg),
        ):
            candidates.append(list(map(ours, tracks)))

    def merit(found, participant):
        others = [i for i, name in enumerate(participants) if name != participant]
        scores = kappas([tracks[i] for i in others], [found[i] for i in others])
        return sum(scores[name] for name in KAPPAS)

    best = {name: max(candidates, key=lambda c: merit(c, name)) for name in set(participants)}
    return [best[name][i] for i, name in enumerate(participants)]


def coders(options):
    lund_paths = sorted(options.traces.glob("lund/*_RA.mat"))
    lund = list(map(read_lund, lund_paths))
    irf = list(map(read_irf, sorted(options.traces.glob("irf/*.npy"))))
    if not (lund and irf):
        print(f"no labelled traces in {options.traces}, so none are scored")
        return True
    methods = {"evpupil": ours, "losses as blinks": ours_with_blinks, "REMoDNaV": remodnav}
    found = {
        (dataset, name): (tracks, list(map(method, tracks)))
        for dataset, tracks in (("IRF", irf), ("Lund", lund))
        for name, method in methods.items()
    }
    participants = [path.name.split("_")[0] for path in lund_paths]
    found["Lund", "participants left out"] = lund, left_out(lund, participants)
    second = [read_lund(str(path).replace("_RA.mat", "_MN.mat"))["label"] for path in lund_paths]
    found["Lund", "coder MN"] = lund, [b[: len(a)] for a, b in zip(lund, second, strict=True)]
    table = pd.DataFrame({key: kappas(*pair) | matches(*pair) for key, pair in found.items()})
    print(table.T.round(3).to_string())
    return all(table["Lund", "evpupil"][name] >= least for name, least in KAPPAS.items()) and all(
        table["IRF", "evpupil"][["recall", "precision"]] >= 0.95
    )


def simulated(options):
    """From events, offline: nine targets of a second each, then 10 s of small steps."""
    grid = np.array([(x, y) for x in (960, 500, 1420) for y in (540, 280, 800)], float)
    counts = np.zeros(3)
    for seed in range(9000, 9000 + options.users):
        rng = np.random.default_rng(seed)
        nine = pd.DataFrame(rng.permutation(grid), columns=["x_px", "y_px"])
        shown = 10**6 * np.arange(9), *SCREEN.to_degrees(nine.to_numpy()).T, np.zeros(9, bool)
        steps = step_targets(rng, 10)
        steps = steps._replace(t_us=steps.t_us + 9_000_000)
        targets = Targets(*map(np.concatenate, zip(shown, steps, strict=True)))
        recording = simulate(Subject.draw(seed), targets, 19, seed, frames=False)
        track, truth = evpupil.track(recording.events, offline=True), recording.truth
        calibration = evpupil.calibrate(
            track.query("t_us < 9.1e6"), nine.assign(t_us=shown[0]), SCREEN, 0, np.inf
        )
        found = evpupil.find_movements(calibration.apply(track).query("t_us >= 10e6"))
        found = found[found["kind"].isin(["saccade", "microsaccade"])]
        true = true_saccades(truth.query("t_us >= 10e6"))
        sizes = track["major_px"] / np.interp(track["t_us"], truth["t_us"], truth["major_px"])
        flags = evpupil.quality(calibration.apply(track))["flags"][0] or "no flags"
        print(f"user {seed}: pupil size {(sizes - 1).abs().mean():.0%} off; {flags}", flush=True)
        partner = partners(found, true)
        small = (true["amplitude_deg"].between(0.3, 1) & ~true["hidden"]).to_numpy()
        false = ((partner < 0) & found["amplitude_deg"].between(0.3, 1)).sum()
        counts += small[partner[partner >= 0]].sum(), small.sum(), false
    matched, true, false = counts
    f1 = 2 * matched / (matched + true + false)
    print(
        f"saccades of 0.3 to 1 degree, {options.users} simulated users: {matched:.0f} of "
        f"{true:.0f} found, {false:.0f} false; F1 {f1:.3f} (target 0.8)"
    )
    return f1 >= 0.8


def hour(_):
    """Both commands on two eyes at 1 kHz, with three saccades a second and never a break."""
    rng, t_ms = np.random.default_rng(0), np.arange(3_600_000)
    knots_ms = np.add.outer(np.arange(0, len(t_ms), 333), [0, 295]).ravel()
    eye = {"major_px": 30.0, "minor_px": 26.0, "angle_deg": 0.0, "confidence": 0.9}
    for axis in "xy":
        places = rng.uniform(-8, 8, len(knots_ms) // 2).repeat(2)
        gaze = np.interp(t_ms, knots_ms, places) + rng.normal(0, 0.03, len(t_ms))
        eye |= {f"{axis}_px": 100 + gaze, f"gaze_{axis}_deg": gaze}
    eye["state"] = "tracked"
    both = {f"{side}_{name}": eye[name] for side in ("left", "right") for name in eye}
    both |= {name: eye[name] for name in ("gaze_x_deg", "gaze_y_deg")}
    met = True
    with tempfile.TemporaryDirectory() as folder:
        for name, columns in (("one eye", eye), ("two eyes", both)):
            track = pd.DataFrame({"t_us": 1000 * t_ms} | columns)
            write_track(path := Path(folder, "hour.parquet"), track, {"rate_hz": 1000})
            for command in ("movements", "quality"):
                seconds, megabytes = measure(COMMAND, command, path, "-o", Path(folder, command))
                print(f"{command}, an hour of {name}: {seconds:.1f} s, {megabytes:.0f} MB")
                met &= seconds < 15 and megabytes < 1000
    return met


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coders, simulated, hour)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    traces = Path(__file__).resolve().parents[2] / "shared" / "real" / "gaze-traces"
    parser.add_argument("--traces", type=Path, default=traces)
    parser.add_argument("--users", type=int, default=24)
    options = parser.parse_args()
    results = [parts[name](options) for name in options.parts or parts]
    sys.exit(not all(results))
