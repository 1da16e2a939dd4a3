"""The workflow at the size of the whole of EV-Eye. Takes about 15 minutes and 5 GB of disk.

python benchmarks/scale.py [extraction] [samples] [reading] [planning] [growth] [networks]
"""

from timing import apart, compare, report  # isort: split

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scale_data import (
    empty_tree,
    long_recording,
    seed_recording,
    separate_windows,
    true_annotations,
)

from evpupil import open_samples
from evpupil.datasets.extract import extract
from evpupil.datasets.recording import Recording
from evpupil.datasets.settings import Labels, Users
from evpupil.learning.default.settings import DefaultModelSettings
from evpupil.learning.settings import AnnotatorSettings, PupilUNetSettings
from evpupil.samples.annotation import cpu_predictor
from evpupil.samples.building import Recipe, build_samples
from evpupil.samples.donuts import draw_donuts
from evpupil.samples.settings import DonutSettings
from evpupil.samples.shards import read_index, write_samples
from evpupil.tracking.thesis.settings import SitsSettings
from evpupil.workflow.history import read_history
from evpupil.workflow.machine import KEEP_FREED_MEMORY, peak_mb

CHECKOUT = Path(__file__).resolve().parents[1]


def extraction(scratch):
    """Beside the thesis's way: pandas, then a compressed NumPy archive."""
    source = long_recording(seed_recording(scratch / "seed"), scratch / "short", 3_000_000)

    def thesis_way():
        table = pd.read_csv(source.events, sep=" ", names=list("txyp"))
        np.savez_compressed(scratch / "events.npz", **{name: table[name] for name in table})

    times = compare(lambda: extract(source, scratch / "extracted"), thesis_way, rounds=3)
    return report("extraction of 3 million events", *times, "pandas and savez_compressed", 5)


def samples(scratch):
    """A recording of 120 million events, 60,000 samples of it, and a step of training on them."""
    seed, folder = seed_recording(scratch / "seed"), scratch / "samples"
    source = long_recording(seed, scratch / "long", 120_000_000)
    seconds, megabytes = apart(costs_of, extract, source, scratch / "extracted")
    source.events.unlink()
    recording = Recording(scratch / "extracted")
    name = f"extraction of {recording.checks['events']:,} events"
    print(f"{name}: {seconds:.1f} s, to {size_mb(recording.folder):.0f} MB on disk")
    verdicts = [within(f"{name}, memory", megabytes, 1000, "MB")]

    annotations, donuts = scratch / "annotations.parquet", scratch / "donuts.npz"
    true_annotations(seed, recording, annotations, 60_000)
    costs = {"donuts": apart(costs_of, draw_donuts, annotations, donuts, DonutSettings())}
    recipe = Recipe(Users(), labels=Labels(0))
    arguments = (recording.dataset, [recording.folder], annotations, donuts, folder, recipe)
    costs["samples"] = apart(costs_of, build_samples, *arguments)
    for stage, (seconds, megabytes) in costs.items():
        print(f"60,000 {stage}: {seconds:.1f} s, {megabytes:.0f} MB of memory")
    verdicts.append(within(f"{len(read_index([folder])):,} samples", size_mb(folder), 2000, "MB"))
    with patch.dict(os.environ, KEEP_FREED_MEMORY):  # As in a job.
        _, megabytes = apart(costs_of, train_on, folder, scratch)
    return all([*verdicts, within("training on them at batch 192, memory", megabytes, 8000, "MB")])


def reading(scratch):
    """60,000 samples of 5,000 events that do not overlap, through `open_samples`."""
    folder = scratch / "samples"
    write_samples(folder, separate_windows(seed_recording(scratch / "seed"), 60_000, 5000))
    seconds, megabytes = apart(read_at_random, folder)
    verdicts = [
        within("60,000 separate samples", size_mb(folder), 2500, "MB"),
        within(f"a random sample's sits(), {1 / seconds:,.0f} a second", 1e6 * seconds, 200, "us"),
        within("reading them all, private memory", megabytes, 500, "MB"),
    ]
    return all(verdicts)


def read_at_random(folder):
    """The CPU seconds of one surface, and the most memory that was not mapped from a file."""
    samples, megabytes = open_samples(folder), 0
    samples[0].sits()  # Loads the compiled kernel.
    start = time.process_time()
    for rows in np.array_split(np.random.default_rng(0).permutation(len(samples)), 100):
        for row in rows.tolist():
            samples[row].sits()
        kilobytes = Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]
        megabytes = max(megabytes, int(kilobytes) / 1024)
    return (time.process_time() - start) / len(samples), megabytes


def train_on(folder, scratch):
    from evpupil.learning.detector import train_detector

    settings = PupilUNetSettings(pretrained=False, validation_samples=1)
    settings = briefly(settings, epochs=2, epoch_samples=2 * settings.training.batch_size)
    paths = outputs(scratch, "onnx", "csv", "pt")
    train_detector([folder], None, *paths, settings, SitsSettings(), DonutSettings())
    print_rate("PupilUNet", paths[1])


def networks(scratch):
    """What the other full-size networks cost per sample, for `evpupil.workflow.estimate`."""
    from evpupil.learning.annotator.training import train_annotator
    from evpupil.learning.default.training import train_default
    from evpupil.samples.clips import simulate_clips

    recording = extract(seed_recording(scratch / "seed"), scratch / "extracted")
    paths = outputs(scratch, "onnx", "csv", "parquet", "pt")
    settings = briefly(AnnotatorSettings(validation_share=0.01), epochs=1, epoch_samples=16)
    train_annotator([recording.folder], *paths, settings)
    print_rate("the annotator", paths[1])
    predict, frames = cpu_predictor(paths[0]), recording.pairs().images[:1]
    print(f"annotation: {compare(lambda: predict(frames), rounds=3)[0]:.3g} s a frame")
    print(f"memory for both: {peak_mb():.0f} MB")

    simulate_clips(scratch / "clips", range(8), blink_share=0.3)
    settings = briefly(DefaultModelSettings(), epochs=2, epoch_samples=2048)
    train_default([scratch / "clips"], paths[0], paths[1], paths[3], settings)
    print_rate("the default model", paths[1])
    return True


def planning(scratch):
    """A dry run at full scale, over as many recordings and frames as EV-Eye has."""
    empty_tree(scratch / "tree", recordings=388, frames=1_506_387)
    start, before = time.perf_counter(), os.times()
    snakemake(scratch, "--dry-run", "--config", f"ev_eye={scratch / 'tree'}")
    seconds, cpu_seconds = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    return within(f"dry run of 388 recordings ({cpu_seconds:.1f} s of CPU)", seconds, 10, "s")


def growth(scratch):
    """Every stage on some data and on ten times as much, as the jobs themselves record it."""
    costs = {}
    for factor in (1, 10):
        overlay = {
            "results": f"times_{factor}",
            "simulation": {"duration_s": 3 * factor},
            "annotator": {"training": {"epoch_samples": 140 * factor}},
            "samples": {"frames": 50 * factor, "unseen_frames": 25 * factor},
            "detector": {"training": {"epoch_samples": 32 * factor}},
            "clips": {"clips": 2 * factor},
            "default_model": {"training": {"epoch_samples": 64 * factor}},
        }
        (scratch / "overlay.json").write_text(json.dumps(overlay))
        snakemake(scratch, "--configfile", CHECKOUT / "tests/workflow/tiny.yaml", "overlay.json")
        with chdir(scratch):  # The history names logs as the workflow does.
            jobs = pd.DataFrame(read_history(Path(overlay["results"]))[1])
        costs[f"{factor}x"] = jobs.groupby("rule").agg({"cpu_seconds": "sum", "peak_mb": "max"})
    print(pd.concat(costs, axis=1).round(1).to_string())
    ratios = costs["10x"] / costs["1x"]
    verdicts = [
        within(f"steepest growth of {name}", ratios[name].max(), 10, "x") for name in ratios
    ]
    return all(verdicts)


def snakemake(folder, *arguments):
    command = [sys.executable, "-m", "snakemake", "report", "-j1", "-s", CHECKOUT / "Snakefile"]
    run = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr[-3000:])


def costs_of(function, *arguments):
    """The CPU seconds of a call, and the peak megabytes of its process."""
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start, peak_mb()


def briefly(settings, **training):
    return replace(settings, training=replace(settings.training, threads=1, **training))


def outputs(folder, *suffixes):
    return [folder / f"model.{suffix}" for suffix in suffixes]


def print_rate(name, history):
    epoch = pd.read_csv(history).iloc[-1]
    print(f"training {name}: {epoch['seconds'] / epoch['samples']:.3g} s a sample", flush=True)


def size_mb(folder):
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6


def within(name, value, limit, unit):
    verdict = "met" if value < limit else "MISSED"
    print(f"{name}: {value:.1f} {unit} (target under {limit} {unit}, {verdict})", flush=True)
    return value < limit


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (extraction, samples, reading, planning, growth, networks)
    }
    verdicts = []
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            verdicts.append(parts[name](Path(scratch)))
    sys.exit(not all(verdicts))
