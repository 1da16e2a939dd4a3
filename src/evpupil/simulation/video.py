"""Events from an ordinary video, so that real eyes can be shown to the simulated sensor."""

import math
import os
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.simulation.sensor import sense
from evpupil.simulation.traits import Sensor
from evpupil.simulation.vectors import Image

VIDEO_SENSOR = Sensor(
    on_threshold=0.18,
    off_threshold=0.18,
    mismatch=0.15,
    dark_grey=8,
    lag_ms=1,
    noise_per_s=1500,
    noise_on_share=0.65,
    hot_pixels=0,
    hot_per_s=0,
)
"""Like a DAVIS346, but less sensitive in the dark, where compression noise is strongest."""
_BLUR_PX = 0.7
_NOISE_GREY = 1.0
"""A pixel that only wavers by this much is taken to be still."""


class Converted(NamedTuple):
    """`frame_t_us` is when the sensor saw each of the video's frames, the first at 0."""

    events: Events
    frame_t_us: NDArray[np.int64]


def video_to_events(
    path: str | os.PathLike[str],
    sensor: Sensor = VIDEO_SENSOR,
    size: tuple[int, int] | None = None,
    duration_s: float = math.inf,
    seed: int = 0,
) -> Converted:
    """Show a video to a sensor. Frames are evenly spaced, at the rate that the file states.

    Args:
        size: The sensor's width and height, to which frames are scaled; by default the video's.
        duration_s: How much to convert, from the start.

    Raises:
        InputError: The file is not a video of two frames or more.
    """
    capture = cv2.VideoCapture(os.fspath(path))
    try:
        rate_hz, frame_t_us = capture.get(cv2.CAP_PROP_FPS), list[int]()

        def frames() -> Iterator[tuple[int, Image]]:
            for picture in _denoised(capture, size):
                if len(frame_t_us) > duration_s * rate_hz:
                    return
                frame_t_us.append(round(1e6 * len(frame_t_us) / rate_hz))
                yield frame_t_us[-1], picture

        pairs = pairwise(frames())
        if rate_hz <= 0 or (first := next(pairs, None)) is None:
            raise InputError(f"cannot read two frames of video from {path}")
        pictures = chain(first[:1], _interpolated(chain([first], pairs)))
        events = sense(sensor, pictures, np.random.default_rng(seed))
    finally:
        capture.release()
    return Converted(events, np.array(frame_t_us, np.int64))


def _denoised(capture: cv2.VideoCapture, size: tuple[int, int] | None) -> Iterator[Image]:
    held = None
    while (frame := capture.read()[1]) is not None:
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.float32)
        scaled = cv2.resize(grey, size, interpolation=cv2.INTER_AREA) if size else grey
        picture = np.asarray(cv2.GaussianBlur(scaled, (0, 0), _BLUR_PX), np.float32)
        held = picture if held is None else held.clip(picture - _NOISE_GREY, picture + _NOISE_GREY)
        yield held


def _interpolated(
    pairs: Iterator[tuple[tuple[int, Image], tuple[int, Image]]],
) -> Iterator[tuple[int, Image]]:
    """Each later frame, after pictures along the optical flow that are about a pixel apart.

    A plain cross-fade would fire all along an edge's path at once, instead of at the edge.
    """
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    matcher.setFinestScale(1)
    for (then, before), (now, after) in pairs:
        if np.mean(np.abs(after - before) > 10) > 0.001:  # Most frames show too little change.
            flow = matcher.calc(before.astype(np.uint8), after.astype(np.uint8), None)  # type: ignore[call-overload]
            grid = np.indices(after.shape[::-1], np.float32).T
            steps = min(math.ceil(np.quantile(np.abs(flow[::4, ::4]), 0.995)), (now - then) // 1000)
            for share in (step / steps for step in range(1, steps)):
                early = _warp(before, grid - share * flow)
                late = _warp(after, grid + (1 - share) * flow)
                yield round(then + share * (now - then)), early + share * (late - early)
        yield now, after


def _warp(picture: Image, places: NDArray) -> Image:
    moved = cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.float32)
