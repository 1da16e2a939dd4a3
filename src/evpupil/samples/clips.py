"""Simulated data for the default model: short clips of many subjects, with exact truth."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.samples.shards import write_samples
from evpupil.simulation.recording import simulate
from evpupil.simulation.scenes import simulate_scene
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Trace, mixed_targets
from evpupil.tracking.default.crop import PUPILS_ACROSS, SPAN
from evpupil.tracking.default.denoise import denoised

DATASET = "clips"
CLIP_S, SEQUENCE_S = 1.5, 3.0
WINDOWS = 160
"""Samples from each clip."""
FIRST_SUBJECT = 2**40
"""Above the seed of any simulated dataset's user, so that no model meets its test users here."""

_FAINT_CONTRAST, _FAINT_BLUR_MM = 2.5, 0.2
_IRISES_ACROSS = 1.2, 2.1
"""The least width of a crop, around a clear pupil and around a faint one."""


def simulate_clips(
    folder: str | os.PathLike[str],
    clips: Iterable[int],
    blink_share: float,
    traces: Sequence[Trace] = (),
) -> None:
    """Write the samples of these clips. A clip's number alone decides who is in it.

    Args:
        blink_share: Of the clips, in which the eye blinks about once a second.
        traces: Recorded eye movements, which some of the clips repeat.
    """
    write_samples(folder, (_clip(number, blink_share, traces) for number in clips))


def simulate_sequence(number: int, traces: Sequence[Trace] = ()) -> tuple[Events, pd.DataFrame]:
    """A longer clip of a subject who is in no other, and its open pupil every millisecond."""
    seed = 2 * FIRST_SUBJECT + number
    rng = np.random.default_rng([seed, 4])
    subject = _subject(seed, rng, wide_share=0.65)
    if rng.random() < 0.25:
        subject = subject.but(reflexes_per_s=0.6)
    if number % 4 == 1:  # A grey, soft pupil, whose edge gives each pixel only a few events.
        iris_grey = rng.uniform(60, 170)
        subject = Subject.draw(seed).but(
            iris_grey=iris_grey,
            pupil_grey=iris_grey / rng.uniform(1.6, 3),
            sclera_grey=1.3 * iris_grey,
            blur_px=rng.uniform(0.7, 1.5),
            px_per_mm=rng.uniform(4.5, 9),
            glints=int(rng.integers(3)),
            reflexes_per_s=0.5,
        )
    if number % 4 == 3:  # A dull, noisy sensor, on which a fixation leaves next to no trace.
        dull = rng.uniform(1.2, 2) * subject.sensor.on_threshold
        subject = subject.steady().but(
            on_threshold=dull,
            off_threshold=dull,
            noise_per_s=10 ** rng.uniform(3.3, 4.9),
            drift_deg=0.03,
            blinks_per_s=0.4,
            reflexes_per_s=0.3,
        )
    events, truth = _record(subject, rng, SEQUENCE_S, traces)
    return events, truth[~truth["blink"]]


def _clip(
    number: int, blink_share: float, traces: Sequence[Trace]
) -> tuple[Events, list[dict[Any, Any]]]:
    seed = FIRST_SUBJECT + number
    rng = np.random.default_rng([seed, 4])
    split = "train" if number % 31 else "validation"
    about: dict[str, Any] = {"dataset": DATASET, "participant": str(number), "split": split}
    if rng.random() < 0.13:
        events = denoised(simulate_scene(seed))[: 4 * SPAN]
        stops = np.geomspace(200, max(len(events), 200), WINDOWS // 2).astype(int)
        nothing = about | dict.fromkeys(Ellipse._fields, np.nan) | {"scene": "other"}
        return events, [nothing | {"count": stop} for stop in stops if stop <= len(events)]

    # Crops are turned and inverted at random, so the clips need not be.
    subject = _subject(seed, rng, wide_share=0.88)
    subject = subject.but(inverted=False, roll_deg=(subject.camera.roll_deg + 25) % 50 - 25)
    if rng.random() < blink_share:
        subject = subject.but(blinks_per_s=1.5)
    elif rng.random() < 0.02:  # An artificial eye on a test bench: a dark disc, and little else.
        bare = {"upper_lid_mm": 25, "lower_lid_mm": 25, "half_width_mm": 35, "texture": 0}
        grey = subject.anatomy.sclera_grey
        subject = subject.but(**bare, iris_grey=grey, blinks_per_s=0, glints=0)
    events, truth = _record(subject, rng, CLIP_S, traces)
    events = denoised(events)
    stops = np.searchsorted(events.t_us, truth["t_us"], side="right")
    # Moments are drawn as the tracker infers: by the square root of the event rate.
    odds = np.sqrt(np.diff(stops, prepend=0) + 1.0) * (stops >= 100)
    count = min(WINDOWS, int(np.count_nonzero(odds)))
    chosen: Any = np.sort(rng.choice(len(truth), count, False, odds / odds.sum())) if count else []
    rows = truth[["t_us", *Ellipse._fields, "visible"]].assign(
        **about,
        # A lid that merely hangs low hides the pupil too, but leaves the eye open.
        scene=np.where(truth["blink"] & (truth["closure"] > 0.2), "shut", "open"),
        roll_deg=subject.camera.roll_deg,
        side_px=np.maximum(PUPILS_ACROSS * truth["major_px"], _least_side_px(subject)),
        count=stops,
    )
    return events, rows.iloc[chosen].to_dict("records")


def _subject(seed: int, rng: np.random.Generator, wide_share: float) -> Subject:
    side, wide = str(rng.choice(["left", "right"])), bool(rng.random() < wide_share)
    subject = Subject.draw(seed, side, wide)
    if rng.random() < (0.35 if _is_faint(subject) else 0.04):
        return Subject.draw(seed, side, wide, size=(640, 480))
    return subject


def _record(
    subject: Subject, rng: np.random.Generator, duration_s: float, traces: Sequence[Trace]
) -> tuple[Events, pd.DataFrame]:
    """The events, and the truth while the pupil's centre is on the sensor."""
    targets = mixed_targets(rng, duration_s, traces)
    events, _, _, truth = simulate(subject, targets, duration_s, seed=0, frames=False)
    inside = truth["x_px"].between(0, events.width) & truth["y_px"].between(0, events.height)
    return events, truth[inside]


def _is_faint(subject: Subject) -> bool:
    contrast = abs(np.log(subject.anatomy.iris_grey / subject.anatomy.pupil_grey))
    blur_mm = subject.camera.blur_px / subject.camera.px_per_mm
    return bool(contrast < np.log(_FAINT_CONTRAST) or blur_mm > _FAINT_BLUR_MM)


def _least_side_px(subject: Subject) -> float:
    iris_px = 2 * subject.anatomy.iris_radius_mm * subject.camera.px_per_mm
    return iris_px * _IRISES_ACROSS[_is_faint(subject)]
