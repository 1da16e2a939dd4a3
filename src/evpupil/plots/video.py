"""A track drawn over its events, as stills and as a WebM video."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.files import atomic_path
from evpupil.io.events.packets import in_periods
from evpupil.plots import MARK

COLUMNS = Ellipse._fields
"""What a video needs of a track, beside its times and states."""
FRAMES_PER_S = 30
_TRAIL_US = 30_000
"""Each frame shows at least this much of the past: less would leave too few events to see."""
_SKIPPED_GAP_US = 1_000_000
_MIN_WIDTH_PX = 640
_BACKGROUND, _TEXT, _OUTLINE = (18, 20, 26), (235, 235, 235), (80, 255, 140)
_POLARITY_COLOURS = np.array([(70, 140, 235), (255, 190, 90)], np.uint8)
_SUBPIXEL_BITS = 4
_VOID = b"\xec"

Image = NDArray[np.uint8]


def draw_frame(events: Events, ellipse: Ellipse | None) -> Image:
    """Events (orange brighter, blue darker) under an outline, as RGB at least 640 wide."""
    scale = -(-_MIN_WIDTH_PX // events.width)
    image = np.empty((events.height, events.width, 3), np.uint8)
    image[:] = _BACKGROUND
    image[events.y, events.x] = _POLARITY_COLOURS[events.polarity]
    image = image.repeat(scale, axis=0).repeat(scale, axis=1)
    if ellipse is not None and np.isfinite(ellipse).all():
        points = (np.vstack([ellipse.outline(), ellipse[:2]]) + 0.5) * scale - 0.5
        fixed = np.rint(points * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(image, [fixed[:-1]], True, _OUTLINE, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
        radius = 3 << _SUBPIXEL_BITS
        cv2.circle(image, fixed[-1].tolist(), radius, _OUTLINE, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return image


def write_video(
    path: str | os.PathLike[str],
    packets: Iterable[Events],
    track: pd.DataFrame,
    start_s: float = 0,
    duration_s: float = np.inf,
    speed: float = 1,
    source: str = "",
) -> int:
    """Write an overlay as VP8 WebM, and return the number of frames.

    Each frame shows the row that a live user had then. Gaps of over a second are skipped.

    Args:
        start_s: From the first event.
        speed: Recorded seconds per second of video.
        source: What tells this recording from others, for the file's `MARK`.
    """
    period_us = max(round(speed * 1e6 / FRAMES_PER_S), 1)
    frames = _frames(_moments(packets, period_us, start_s, duration_s), track)
    first = next(frames, None)
    if first is None:
        raise InputError(f"the recording has no events to show from {start_s:g} s on")
    size = (first.shape[1] // 2 * 2, first.shape[0] // 2 * 2)
    with atomic_path(path) as partial:
        writer = _open_writer(str(partial), size)
        if not writer.isOpened():
            raise InputError(f"{path} cannot be written as a WebM video")
        count = 0
        try:
            for frame in chain([first], frames):
                writer.write(cv2.cvtColor(frame[: size[1], : size[0]], cv2.COLOR_RGB2BGR))
                count += 1
        finally:
            writer.release()
        with partial.open("ab") as file:  # OpenCV writes no tags. Players skip a Void element.
            mark = (MARK + source).encode()
            file.write(_VOID + bytes([0x80 + len(mark)]) + mark)
    return count


def _open_writer(path: str, size: tuple[int, int]) -> cv2.VideoWriter:
    """Quietly: OpenCV's C code always complains that WebM has no codec tags, which is harmless."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"VP80"), FRAMES_PER_S, size)
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def _moments(
    packets: Iterable[Events], period_us: int, start_s: float, duration_s: float
) -> Iterator[tuple[int, float, Events]]:
    """Each frame's time on the camera's clock and from the first event, and its events."""
    shown: Events | None = None
    for end_us, events in in_periods(packets, period_us):
        if shown is None:
            shown, first_us = events[:0], int(events.t_us[0])
            last_us = first_us
        quiet = end_us - last_us <= _SKIPPED_GAP_US
        for t_us in range(last_us + period_us if quiet else end_us, end_us + 1, period_us):
            shown = Events.concatenate([shown, events]) if t_us == end_us else shown
            shown = shown[int(np.searchsorted(shown.t_us, t_us - _TRAIL_US)) :]
            if t_us - period_us - first_us >= (start_s + duration_s) * 1e6 - period_us / 2:
                return
            if t_us - first_us > start_s * 1e6:
                yield t_us, (t_us - first_us) / 1e6, shown
        last_us = end_us


def _frames(moments: Iterator[tuple[int, float, Events]], track: pd.DataFrame) -> Iterator[Image]:
    times, ellipses = track["t_us"].to_numpy(), track[list(COLUMNS)].to_numpy()
    for t_us, elapsed_s, events in moments:
        row = int(np.searchsorted(times, t_us, side="right")) - 1
        frame = draw_frame(events, Ellipse(*ellipses[row]) if row >= 0 else None)
        caption = f"{elapsed_s:.3f} s  {track['state'].iat[row] if row >= 0 else ''}"
        cv2.putText(frame, caption, (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, _TEXT, 1, cv2.LINE_AA)
        yield frame
