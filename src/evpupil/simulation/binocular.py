"""Both eyes of one person on one clock, and the file that a pair of cameras would write."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.simulation.movements import Reflex, Slip, move
from evpupil.simulation.recording import Simulated, record
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Targets, Trace

_PACKET_US = 10_000
_PULSE_US = 1000


class BothEyes(NamedTuple):
    """Each eye's truth has its own gaze; `gaze_deg` is the yaw and pitch from midway between the
    eyes, as targets are given, with a row every millisecond."""

    left: Simulated
    right: Simulated
    gaze_deg: NDArray[np.float64]


def simulate_both(
    left: Subject,
    right: Subject,
    targets: Targets | Trace,
    duration_s: float,
    seed: int,
    *,
    distance_mm: ArrayLike = 600,
    baseline_mm: float = 63,
    frames: bool = True,
    reflexes: Sequence[Reflex] = (),
    slips: Sequence[Slip] = (),
) -> BothEyes:
    """As `simulate`, for two eyes that converge on the target.

    They share their gaze, blinks, pupil response and headset, with the habits of `left`. For one
    person, draw both from one seed.

    Args:
        distance_mm: From the eyes to the plane of the targets; one value, or one for each row of
            the truth.
        baseline_mm: From one eye's centre to the other's.
    """
    rng = np.random.default_rng([left.seed, seed])
    motion = move(left.habits, targets, round(duration_s * 1000) + 1, rng, reflexes, slips)
    inwards = baseline_mm / 2 / np.asarray(distance_mm)

    def eye(subject: Subject, turn: NDArray[np.float64]) -> Simulated:
        gaze = motion.gaze_deg.copy()
        gaze[:, 0] = np.degrees(np.arctan(np.tan(np.radians(gaze[:, 0])) + turn))
        return record(subject, motion._replace(gaze_deg=gaze), rng, frames)

    return BothEyes(eye(left, inwards), eye(right, -inwards), motion.gaze_deg)


def write_aedat4(
    path: str | os.PathLike[str], left: Events, right: Events, triggers_us: ArrayLike = ()
) -> None:
    """Write two cameras, named `left` and `right`, as iniVation's DV records a stereo pair.

    Args:
        triggers_us: When a pulse of 1 ms reaches the trigger input of both cameras.
    """
    import dv_processing as dv

    cameras, configs = {"left": left, "right": right}, []
    for name, events in cameras.items():
        configs.append(dv.io.MonoCameraWriter.Config(name))
        configs[-1].addEventStream((events.width, events.height))
        configs[-1].addTriggerStream()
    kinds = dv.TriggerType.EXTERNAL_SIGNAL_RISING_EDGE, dv.TriggerType.EXTERNAL_SIGNAL_FALLING_EDGE
    rises = np.asarray(triggers_us, np.int64).tolist()
    edges = [(t_us + i * _PULSE_US, kind) for t_us in rises for i, kind in enumerate(kinds)]
    # Packets and edges go into the file in order of time, as they would arrive.
    arrivals: list[tuple[int, str, Any]] = [
        (t, name, kind) for t, kind in edges for name in cameras
    ]
    for name, events in cameras.items():
        starts = np.unique(events.t_us // _PACKET_US, return_index=True)[1]
        for start, stop in pairwise([*starts, len(events)]):
            arrivals.append((int(events.t_us[stop - 1]), name, events[start:stop]))
    with atomic_path(Path(path)) as partial:
        writer = dv.io.StereoCameraWriter(str(partial), *configs)
        for name in cameras:
            getattr(writer, name).setPackagingCount(1)
        for t_us, name, item in sorted(arrivals, key=lambda arrival: arrival[0]):
            if isinstance(item, Events):
                store = dv.EventStore()
                for event in zip(*(column.tolist() for column in item.columns), strict=True):
                    store.push_back(*event)
                getattr(writer, name).writeEvents(store)
            else:
                getattr(writer, name).writeTrigger(dv.Trigger(t_us, item))
        del writer  # Which completes the file.
