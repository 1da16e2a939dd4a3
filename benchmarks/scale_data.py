"""Large raw datasets for scale.py, made by repeating one simulated recording."""

import os
from itertools import cycle, islice, product

import numpy as np
import pandas as pd

from evpupil import Ellipse, Events
from evpupil.datasets.discovery import discover
from evpupil.io import read_events
from evpupil.io.events.text import write_events_txt
from evpupil.samples.storage import write_table
from evpupil.simulation.ev_eye import write_user
from evpupil.simulation.settings import EvEyeSimulation

SEED_S = 10


def seed_recording(root):
    """Ten simulated seconds, in EV-Eye's layout."""
    write_user(root, 1, EvEyeSimulation(duration_s=SEED_S), seed=0)
    return discover("ev_eye", root)[0]


def long_recording(seed, root, count):
    """The seed's events, over and over until there are at least `count`."""
    events = read_events(seed.events)
    path = root / seed.events.relative_to(seed.root)
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        for repeat in range(-(-count // len(events))):
            t_us = events.t_us + repeat * SEED_S * 10**6
            write_events_txt(root / "part", Events(t_us, *events.columns[1:], 346, 260))
            file.write((root / "part").read_bytes())
    return discover("ev_eye", root)[0]


def true_annotations(seed, recording, path, count):
    """Annotations at `count` moments of a long recording, taken from the simulator's truth."""
    truth = pd.read_parquet(seed.truth)
    span_ms = (recording.checks["last_t_us"] - truth["t_us"][0]) // 1000
    moments_ms = np.linspace(500, span_ms, count).astype(int)
    table = truth.loc[moments_ms % (1000 * SEED_S), list(Ellipse._fields)].assign(
        dataset=recording.dataset,
        recording=recording.name,
        participant=recording.participant,
        frame=np.arange(count),
        frame_t_us=truth["t_us"][0] + 1000 * moments_ms,
        width=recording.width,
        height=recording.height,
        split=np.resize(["train"] * 5 + ["validation"], count),
        outcome="found",
    )
    write_table(path, table)


def separate_windows(seed, count, window):
    """Samples that share no event in the store: the seed's windows, over and over."""
    events, truth = read_events(seed.events), pd.read_parquet(seed.truth)
    truth = truth.loc[truth["t_us"] >= events.t_us[window], ["t_us", *Ellipse._fields]]
    rows = truth.assign(dataset=seed.dataset, recording=seed.name, participant=seed.participant)
    for row in islice(cycle(rows.assign(split="train", confidence=1.0).to_dict("records")), count):
        yield events.window(row["t_us"], window), row


def empty_tree(root, recordings, frames):
    """A dataset with all its files, but nothing in them."""
    sessions = ("1_0_1", "1_0_2", "2_0_1", "2_0_2")
    for user, eye, session in islice(
        product(range(1, 99), ("left", "right"), sessions), recordings
    ):
        folder = root / f"raw_data/Data_davis/user{user}/{eye}/session_{session}"
        masks = f"raw_data/Data_davis_labelled_with_mask/{eye}/user{user}_session_{session}.h5"
        first = folder / "frames/timestamps.txt"
        for path in (
            folder / "events/events.txt",
            folder / f"user_{user}.csv",
            root / masks,
            first,
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        for index in range(
            1, -(-frames // recordings) + 1
        ):  # Links are quicker to make than files.
            os.link(first, f"{folder}/frames/{index:06d}_{1657711084457716 + 40_000 * index}.png")
