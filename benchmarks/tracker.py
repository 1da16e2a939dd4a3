"""The default tracker beside the thesis's, as its text describes it, on simulated users.

Usage: python benchmarks/tracker.py [pupil_unet.onnx]. The baseline needs a trained model, since
how often it detects depends on what it finds. By default that is the one in results/models.
"""

from timing import compare, duration, report  # isort: split

import sys
import time
from itertools import pairwise

import numpy as np
from thesis_baseline import EagerModel, track_as_thesis

import evpupil
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.scenes import simulate_scene
from evpupil.simulation.subject import Subject
from evpupil.tracking.thesis.detector import ThesisDetector

SEEDS = (901, 902, 903)
DURATION_S = 10
WINDOW_EVENTS, WINDOWS = 5000, 10


def record(seed):
    targets = saccade_targets(np.random.default_rng(seed), DURATION_S)
    return simulate(Subject.draw(seed), targets, DURATION_S, 0, frames=False).events


def time_detection(recordings, model):
    windows = [
        events[stop - WINDOW_EVENTS : stop]
        for events in recordings
        for stop in np.linspace(WINDOW_EVENTS, len(events), WINDOWS).astype(int)
    ]
    ours, theirs = evpupil.Detector(), ThesisDetector(model)
    times = compare(
        lambda: list(map(ours.detect, windows)), lambda: list(map(theirs.detect, windows)), rounds=3
    )
    per_window = (seconds / len(windows) for seconds in times)
    return report("detection, 5,000 events", *per_window, "PupilUNet in PyTorch eager", 20)


def time_recordings(recordings, model):
    noise = [scene(seed) for seed in SEEDS]
    ours, offline, lost, theirs = compare(
        lambda: list(map(evpupil.track, recordings)),
        lambda: [evpupil.track(events, offline=True) for events in recordings],
        lambda: list(map(evpupil.track, noise)),
        lambda: [track_as_thesis(events, model) for events in recordings],
        rounds=1,
    )
    seconds = DURATION_S * len(recordings)
    print(f"at {sum(map(len, recordings)) / seconds:,.0f} events/s:")
    speeds = {"causal": (ours, 50), "offline": (offline, 20), "while lost": (lost, 50)}
    for name, (spent, _) in speeds.items():
        print(f"  {name}: {seconds / spent:.0f}x real time")
    fast = all(seconds / spent >= least for spent, least in speeds.values())
    return report(f"{seconds} s of recordings", ours, theirs, "the thesis's way", 25) and fast


def scene(seed):
    """Clutter without an eye, at 50,000 events a second."""
    events = simulate_scene(seed)
    events = events[np.arange(50_000 * DURATION_S) % len(events)]
    events.t_us = 20 * np.arange(len(events))
    return events


def time_live(recordings):
    """By the wall clock, which is what a live user waits for."""
    seconds = []
    for events in recordings:
        tracker = evpupil.Tracker(events.width, events.height)
        edges = np.searchsorted(events.t_us, 1000 * np.arange(1000 * DURATION_S + 1))
        for packet in [events[first:stop] for first, stop in pairwise(edges)]:
            start = time.perf_counter()
            tracker.feed(packet)
            seconds.append(time.perf_counter() - start)
    median, slow = map(duration, np.percentile(seconds, [50, 99]))
    print(f"feed, 1 ms packets: median {median}, 99th percentile {slow}")
    return np.percentile(seconds, 99) < 1e-3


def main():
    model = EagerModel(sys.argv[1] if sys.argv[1:] else "results/models/pupil_unet.onnx")
    recordings = list(map(record, SEEDS))
    met = [time_detection(recordings, model), time_recordings(recordings, model)]
    return time_live(recordings) and all(met)


if __name__ == "__main__":
    sys.exit(not main())
