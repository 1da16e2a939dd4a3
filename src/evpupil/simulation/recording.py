"""A whole simulated recording: events, frames and the exact truth."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.simulation.geometry import poses, pupil_ellipses, pupil_radius_mm, visible_share
from evpupil.simulation.movements import Motion, Reflex, Slip, move
from evpupil.simulation.render import Renderer
from evpupil.simulation.sensor import sense
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Targets, Trace
from evpupil.simulation.traits import Camera
from evpupil.simulation.vectors import Image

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
            (the pupil's uncovered share), `blink`, `saccade`, `yaw_deg`, `pitch_deg`, the pupil's
            `diameter_mm`, and the lids' `closure` from 0 to 1.
    """

    events: Events
    frames: NDArray[np.uint8]
    frame_t_us: NDArray[np.int64]
    truth: pd.DataFrame


def simulate(
    subject: Subject,
    targets: Targets | Trace,
    duration_s: float,
    seed: int,
    *,
    frames: bool = True,
    reflexes: Sequence[Reflex] = (),
    slips: Sequence[Slip] = (),
) -> Simulated:
    """Record the subject following the targets. The same arguments give the same recording.

    Args:
        frames: Whether to keep frames; the events are the same either way.
        reflexes: Light reflexes, on top of the pupil's own unrest.
        slips: Sudden slips of the headset.
    """
    rng = np.random.default_rng([subject.seed, seed])
    motion = move(subject.habits, targets, round(duration_s * 1000) + 1, rng, reflexes, slips)
    return record(subject, motion, rng, frames)


def record(
    subject: Subject, motion: Motion, rng: np.random.Generator, frames: bool = True
) -> Simulated:
    """Record a given motion."""
    pose, camera = poses(subject, motion), subject.camera
    frame_ms = np.arange(0, len(pose) - EXPOSURE_OFFSET_MS if frames else 0, FRAME_PERIOD_MS)
    images = np.empty((len(frame_ms), camera.height, camera.width), np.uint8)
    render, (grains,) = Renderer(subject, rng), rng.spawn(1)
    size = camera.height * camera.width
    grain = grains.standard_normal(2 * size if frames else 0, np.float32)

    def pictures() -> Iterator[tuple[int, Image]]:
        for ms in _instants(pose, motion.saccade, camera):
            picture = render(pose[ms])
            index, phase = divmod(ms, FRAME_PERIOD_MS)
            if frames and phase == EXPOSURE_OFFSET_MS:
                noise = grain[grains.integers(size) :][:size].reshape(picture.shape)
                images[index] = (picture + noise).clip(0, 255)
            yield 1000 * ms, picture

    events = sense(subject.sensor, pictures(), rng)
    return Simulated(events, images, 1000 * frame_ms, _truth(subject, motion, pose))


def _truth(subject: Subject, motion: Motion, pose: NDArray[np.void]) -> pd.DataFrame:
    visible = visible_share(pose)
    return pd.DataFrame(
        {
            "t_us": 1000 * np.arange(len(pose)),
            **dict(zip(Ellipse._fields, pupil_ellipses(subject, pose).T, strict=True)),
            "visible": visible,
            "blink": visible < BLINK_BELOW,
            "saccade": motion.saccade,
            "yaw_deg": motion.gaze_deg[:, 0],
            "pitch_deg": motion.gaze_deg[:, 1],
            "diameter_mm": 2 * pupil_radius_mm(subject, motion),
            "closure": motion.closure,
        }
    )


def _instants(pose: NDArray[np.void], saccade: NDArray[np.bool_], camera: Camera) -> list[int]:
    """The milliseconds to draw: every 20, every 6 in a saccade however small, and whenever an
    edge has moved by most of a pixel, or by the width of the lens's blur."""
    change = {name: np.abs(np.diff(pose[name])) for name in pose.dtype.names or ()}
    pupil = np.hypot(change["pupil_u"], change["pupil_v"]) + change["pupil_radius"]
    speed = np.maximum(pupil, 0.6 * change["upper_lid"]) * camera.px_per_mm
    speed = np.maximum(speed, np.hypot(change["origin_x"], change["origin_y"]))
    progress = np.maximum(speed / max(camera.blur_px, 0.7), saccade[:-1] / 6)
    moved = np.flatnonzero(np.diff(np.r_[0, np.cumsum(progress)] // 1)) + 1
    # Drawing a movement's first millisecond keeps its events from being spread before it.
    setting_off = np.flatnonzero(np.diff(((speed > 0.04) | saccade[:-1]).astype(int)) > 0) + 1
    steady = np.arange(EXPOSURE_OFFSET_MS, len(pose), FRAME_PERIOD_MS // 2)
    return np.unique(np.r_[0, len(pose) - 1, moved, setting_off, steady]).tolist()
