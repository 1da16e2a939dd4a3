"""`evpupil adapt` on five rigs: its error on what it was not given, its time and its memory.

Usage: python benchmarks/adapt.py [--model PARENT.onnx] [--effort 1] [CASE ...]

The cases on real recordings, and the check on user 9, need them in ../shared/real or in --real.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd

import evpupil
from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.evaluation.references import references
from evpupil.evaluation.track_scores import blink_scores, compare
from evpupil.io import write_events
from evpupil.simulation.recording import EXPOSURE_OFFSET_MS, simulate
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import saccade_targets
from evpupil.simulation.video import video_to_events
from evpupil.tracking.api import SHIPPED_MODEL
from evpupil.tracking.default.crop import SPAN, History, Roi
from evpupil.tracking.default.denoise import denoised
from evpupil.tracking.default.detector import DefaultDetector
from evpupil.tracking.models import Model

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from raw_datasets import write_davis  # noqa: E402

STRANGE = {
    "on_threshold": 0.12,
    "off_threshold": 0.6,
    "lag_ms": 40,
    "noise_per_s": 50_000,
    "texture": 3.5,
    "glints": 10,
    "glint_flicker": 0.6,
}
"""Each of these lies outside the range of the subjects on whom the shipped model was trained."""


def write_labelled(folder, name, packets, labels):
    write_events(folder / name / "eye.parquet", packets)
    labels.to_csv(folder / name / "eye.labels.csv", index=False)


def three_et(folder, real, choose):
    """Labels from the first halves. Errors are at 80x60."""
    for source in discover("three_et", real / "3et-plus"):
        recording = extract(source, folder.with_name(source.name))
        events, labels = recording.events(), references(recording, 0)["hand"]
        early = labels["t_us"] <= (half_us := events.t_us[-1] // 2)
        write_labelled(folder, source.name, events[events.t_us <= half_us], choose(labels[early]))
        yield events, labels[~early], 8


def labels_at_20_hz(folder, real):
    return three_et(folder, real, lambda labels: labels[4::5])


def forty_labels(folder, real):
    def twenty(labels):
        labels = labels.dropna(subset="x_px")
        return labels.iloc[np.linspace(0, len(labels) - 1, 21)[1:].astype(int)]

    return three_et(folder, real, twenty)


def strange_rig(number, seconds):
    subject = Subject.draw(8000 + number).but(**STRANGE)
    targets = saccade_targets(np.random.default_rng(number), seconds, dwell_s=0.6)
    events, frames, frame_t_us, truth = simulate(subject, targets, seconds, 0)
    frames = zip(frame_t_us + 1000 * EXPOSURE_OFFSET_MS, frames, strict=True)
    return events, frames, truth[~truth["blink"]]


def new_subjects():
    for number in (2, 3):
        events, _, truth = strange_rig(number, 4)
        yield events, truth[500::10], 1


def simulated_frames(folder, real):
    """20 s of two subjects' events and frames, scored on two other subjects."""
    for number in (0, 1):
        write_davis(folder / str(number) / "eye.aedat4", *strange_rig(number, 10)[:2])
    return new_subjects()


def twenty_minutes(folder, real):
    """The same 20 s over and over, with labels at 20 Hz."""
    for number in (0, 1):
        events, _, truth = strange_rig(number, 10)
        starts_us = 10_001_000 * np.arange(60)
        place = *events.columns[1:], events.width, events.height
        packets = (evpupil.Events(events.t_us + start_us, *place) for start_us in starts_us)
        once = truth[["t_us", "x_px", "y_px"]][::50]
        labels = pd.concat(once.assign(t_us=once["t_us"] + start_us) for start_us in starts_us)
        write_labelled(folder, str(number), packets, labels)
    return new_subjects()


def video_frames(folder, real):
    """The first half of a real video as frames and simulated events, against Pupil Labs' fits."""
    path = real / "video" / "pupil-core.avi"
    (events, t_us), capture = video_to_events(path), cv2.VideoCapture(str(path))
    half = len(t_us) // 2
    frames = ((t, cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2GRAY)) for t in t_us[:half])
    write_davis(folder / "1" / "eye.aedat4", events[events.t_us <= t_us[half]], frames)
    yield events, pd.read_csv(path.with_suffix(".csv")).assign(t_us=t_us)[half:], 1


CASES = {
    case.__name__: case
    for case in (labels_at_20_hz, forty_labels, simulated_frames, video_frames, twenty_minutes)
}
SIMULATED = simulated_frames, twenty_minutes


def network_alone(events, labels, model):
    """As a track: at each label, the network's answer once it has zoomed in, however unsure."""
    detector = DefaultDetector(Model(model or SHIPPED_MODEL, "default"))
    events, rows = denoised(events), []
    for t_us in labels["t_us"]:
        recent, roi = events.window(t_us, SPAN), Roi.whole(events.width, events.height)
        for _ in range(3):
            found = detector.measure(History(*recent.columns[1:], len(recent), len(recent)), roi)
            roi = roi.moved(found.x_px, found.y_px, found.side_px)
        rows.append((t_us, found.x_px, found.y_px, 1))
    return pd.DataFrame(rows, columns=["t_us", "x_px", "y_px", "confidence"])


def score(tests, model):
    """Where there is no position, the last one counts."""
    ways = {
        "causal": lambda events, _: evpupil.track(events, model=model),
        "offline": lambda events, _: evpupil.track(events, model=model, offline=True),
        "network alone": lambda events, labels: network_alone(events, labels, model),
    }
    scores = {}
    for way, track in ways.items():
        rows = pd.concat(
            compare(track(events, labels), labels, events.width, events.height).assign(by=shrink)
            for events, labels, shrink in tests
        )
        scores[f"{way}: error, px"] = (rows["held_error_px"] / rows["by"]).mean()
        scores[f"{way}: found, %"] = 100 * rows["error_px"].notna().mean()
    return scores


def user_9(real, scratch, model):
    recording = extract(discover("angelopoulos", real / "angelopoulos")[0], scratch / "user9")
    track, frames = evpupil.track(recording.events(), model=model), references(recording, 5000)
    near = compare(track, frames["model"], 346, 260)["error_px"] <= 3
    blinks = blink_scores(track, frames["model"])["f1"].value
    return {"user 9: frames within 3 px": near.sum(), "user 9: blinks, F1": blinks}


def run(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "evpupil.cli", "adapt", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        print(f"evpupil adapt ended with {os.waitstatus_to_exitcode(status)}")
    seconds, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"adapting took {seconds:.0f} s, {cpu_s:.0f} CPU s and {usage.ru_maxrss / 2**20:.1f} GB")


def measure(case, real, parent, effort):
    with TemporaryDirectory() as name:
        folder, output = Path(name, "rig"), Path(name, "rig.onnx")
        tests = list(case(folder, real))
        run(folder, "-o", output, "--effort", effort, *(["--model", parent] if parent else []))
        models = {"before": parent} | ({"after": output} if output.exists() else {})
        return pd.DataFrame(
            {
                when: score(tests, model) | (user_9(real, Path(name), model) if real else {})
                for when, model in models.items()
            }
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CASES)
    parser.add_argument("--model")
    parser.add_argument("--effort", default=1)
    parser.add_argument("--real", type=Path, default=ROOT.parent / "shared" / "real")
    options = parser.parse_args()
    real = options.real if options.real.is_dir() else None
    for name in options.cases or CASES:
        print(f"\n{name}", flush=True)
        if real or CASES[name] in SIMULATED:
            table = measure(CASES[name], real, options.model, options.effort)
            print(table.to_string(float_format="{:.3g}".format), flush=True)
        else:
            print(f"skipped: there are no real recordings in {options.real}")
