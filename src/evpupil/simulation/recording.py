"""A whole simulated recording: events, frames and the exact truth."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.simulation.geometry import poses, pupil_ellipses, visible_share
from evpupil.simulation.movements import Targets, move
from evpupil.simulation.render import Renderer
from evpupil.simulation.sensor import sense
from evpupil.simulation.subject import Subject
from evpupil.simulation.textures import Image

FRAME_PERIOD_MS = 40
EXPOSURE_OFFSET_MS = 5
"""A frame shows the eye this long after the time in its name, as the DAVIS346's do."""
BLINK_BELOW = 0.5
"""The eye counts as shut while less than this share of the pupil is visible."""


class Simulated(NamedTuple):
    """A recording whose clock starts at 0.

    Attributes:
        frames: uint8 (n, height, width), at 25 Hz.
        frame_t_us: The time for each frame's name.
        truth: A row every millisecond: `t_us`, the ellipse (also while it is hidden), `visible`
            (the pupil's uncovered share), `blink`, `saccade`, `yaw_deg` and `pitch_deg`.
    """

    events: Events
    frames: NDArray[np.uint8]
    frame_t_us: NDArray[np.int64]
    truth: pd.DataFrame


def simulate(subject: Subject, targets: Targets, duration_s: float, seed: int) -> Simulated:
    """Record the subject following the targets. The same arguments give the same recording."""
    rng = np.random.default_rng([subject.seed, seed])
    motion = move(subject.habits, targets, round(duration_s * 1000) + 1, rng)
    pose = poses(subject, motion)
    truth = pd.DataFrame(pupil_ellipses(subject, pose), columns=list(Ellipse._fields))
    truth.insert(0, "t_us", 1000 * np.arange(len(pose)))
    truth["visible"] = visible_share(subject, pose)
    truth["blink"] = truth["visible"] < BLINK_BELOW
    truth["saccade"] = motion.saccade
    truth[["yaw_deg", "pitch_deg"]] = motion.gaze_deg

    render, camera = Renderer(subject, rng), subject.camera
    frame_ms = np.arange(0, len(pose) - EXPOSURE_OFFSET_MS, FRAME_PERIOD_MS)
    frames = np.empty((len(frame_ms), camera.height, camera.width), np.uint8)
    grain = rng.normal(0, 1, frames.shape[1:]).astype(np.float32)

    def pictures() -> Iterator[tuple[int, Image]]:
        for ms in _instants(pose, camera.px_per_mm, frame_ms + EXPOSURE_OFFSET_MS):
            picture = render(pose[ms])
            index, phase = divmod(ms, FRAME_PERIOD_MS)
            if phase == EXPOSURE_OFFSET_MS:
                frames[index] = (picture + np.roll(grain, rng.integers(grain.size))).clip(0, 255)
            yield 1000 * ms, picture

    return Simulated(sense(subject.sensor, pictures(), rng), frames, 1000 * frame_ms, truth)


def _instants(pose: NDArray[np.void], px_per_mm: float, frame_ms: NDArray) -> list[int]:
    """The milliseconds to draw: every 20, and whenever an edge has moved by most of a pixel."""
    pupil = np.hypot(np.diff(pose["pupil_u"]), np.diff(pose["pupil_v"]))
    speed = np.maximum(pupil, 0.6 * np.abs(np.diff(pose["upper_lid"]))) * px_per_mm
    moved = np.flatnonzero(np.diff(np.r_[0, np.cumsum(speed)] // 0.7)) + 1
    # Drawing a saccade's first millisecond keeps its events from being spread before it.
    setting_off = np.flatnonzero(np.diff((speed > 0.04).astype(int)) > 0) + 1
    steady = np.r_[frame_ms, frame_ms + FRAME_PERIOD_MS // 2]
    instants = np.unique(np.r_[0, len(pose) - 1, moved, setting_off, steady])
    return instants[instants < len(pose)].tolist()
