"""Simulated samples for the default model: short clips of many subjects, with exact truth."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.samples.settings import FIRST_BLINKING
from evpupil.samples.shards import write_samples
from evpupil.simulation.movements import pursuit_targets, saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.scenes import simulate_scene
from evpupil.simulation.subject import Subject
from evpupil.tracking.default.hot_pixels import without_hot_pixels
from evpupil.tracking.default.view import SPAN

CLIP_S = 1.5
WINDOWS = 160
"""Samples from each clip."""
FIRST_SUBJECT = 2**40
"""Above the seed of any simulated dataset's user, so that no model meets its test users here."""


def simulate_clips(folder: str | os.PathLike[str], clips: range) -> None:
    """Write the samples of these clips. A clip's number alone decides what it shows."""
    write_samples(folder, map(_clip, clips))


def _clip(number: int) -> tuple[Events, list[dict[str, Any]]]:
    seed = FIRST_SUBJECT + number
    rng = np.random.default_rng([seed, 4])
    split = "train" if number % 31 else "validation"
    about: dict[str, Any] = {"dataset": "clips", "user": number, "split": split}
    if rng.random() < 0.1:
        events = without_hot_pixels(simulate_scene(seed))[: 4 * SPAN]
        stops = np.geomspace(500, max(len(events), 500), WINDOWS // 2).astype(int)
        nothing = about | dict.fromkeys(Ellipse._fields, np.nan) | {"scene": "other"}
        return events, [nothing | _window(stop) for stop in stops if stop <= len(events)]

    dot = pursuit_targets if rng.random() < 0.25 else saccade_targets
    targets = dot(rng, CLIP_S, dwell_s=rng.uniform(0.3, 1.2))
    blinking = number >= FIRST_BLINKING
    field = rng.uniform(0.7, 1.6 if blinking else 1.3)
    targets = targets._replace(yaw_deg=field * targets.yaw_deg, pitch_deg=field * targets.pitch_deg)
    recording = simulate(_subject(seed, rng, blinking), targets, CLIP_S, seed=0)
    events, truth = without_hot_pixels(recording.events), recording.truth
    truth = truth.assign(scene=np.where(truth["blink"], "shut", "open"), **about)
    stops = np.searchsorted(events.t_us, truth["t_us"], side="right")
    # Moments are drawn as the tracker looks: by the square root of the event rate.
    odds = np.sqrt(np.diff(stops, prepend=0) + 1.0) * (stops >= 100) + 1e-9
    chosen = np.sort(rng.choice(len(truth), WINDOWS, replace=False, p=odds / odds.sum()))
    rows = truth[[*about, *Ellipse._fields, "visible", "scene"]].iloc[chosen].to_dict("records")
    return events, list(_located(rows, stops[chosen]))


def _subject(seed: int, rng: np.random.Generator, blinking: bool) -> Subject:
    subject = Subject.draw(seed, str(rng.choice(["left", "right"])), wide=rng.random() < 0.8)
    if blinking:
        return replace(subject, habits=replace(subject.habits, blinks_per_s=1.5))
    if rng.random() > 0.02:
        return subject
    # An artificial eye on a test bench: a dark disc, and little else.
    grey = subject.anatomy.sclera_grey
    anatomy = replace(
        subject.anatomy,
        iris_grey=grey,
        texture=0,
        upper_lid_mm=25,
        lower_lid_mm=25,
        half_width_mm=35,
    )
    habits, camera = replace(subject.habits, blinks_per_s=1e-3), replace(subject.camera, glints=0)
    return replace(subject, anatomy=anatomy, habits=habits, camera=camera)


def _located(rows: list, stops: np.ndarray) -> Iterator[dict[str, Any]]:
    return (row | _window(stop) for row, stop in zip(rows, stops, strict=True) if stop)


def _window(stop: int) -> dict[str, int]:
    # Longer than a view's span, as training also thins the events.
    count = min(stop, 4 * SPAN)
    return {"start": stop - count, "count": count}
