"""The columns that a calibration adds to a track of one eye or two, and the code that fills them.

Gaze is x + iy here, with x and y the tangents of its angles.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.gaze.bridge import carry
from evpupil.gaze.calibration.eye import EyeModel
from evpupil.gaze.calibration.eyeball import look
from evpupil.gaze.screen import Screen
from evpupil.io.tracks.eyes import BINOCULAR_ROW, PREFIXES
from evpupil.tracks import ROW

GAZE_COLUMNS = ("gaze_x_px", "gaze_y_px", "gaze_x_deg", "gaze_y_deg")
"""Where the eye looks, as a `Screen`'s position and as its angles."""

_OF_AN_EYE = (*GAZE_COLUMNS, "pupil_mm")
_OF_BOTH = (*(p + name for p in PREFIXES for name in _OF_AN_EYE), *GAZE_COLUMNS, "vergence_deg")

ADDED = {1: _OF_AN_EYE, 2: _OF_BOTH}
"""The columns that are added, by the number of eyes."""

GAZE_ROW = np.dtype([*ROW.descr, *((name, np.float64) for name in _OF_AN_EYE)])
"""One row of a track with gaze."""
BINOCULAR_GAZE_ROW = np.dtype([*BINOCULAR_ROW.descr, *((name, np.float64) for name in _OF_BOTH)])
"""The same for two eyes."""

_DISPARITY_US = 300_000
"""Over this time the disparity of the eyes is averaged, and a step in the combined gaze fades."""
_TIME, _SEEN, _DISPARITY, _LATEST, _STEP = range(5)


def pack(screen: Screen, eyes: Sequence[EyeModel]) -> NDArray[np.float64]:
    """The constants of `fill`, as (eyes, 6, 4)."""
    return np.array(
        [
            [
                *model.eyeball.projection,
                (model.eyeball.side, model.aside_mm / screen.distance_mm, 0, 0),
                model.size_scale(screen),
                (*screen.size_px / 2, *screen.distance_px),
            ]
            for model in eyes
        ]
    )


def new_history() -> NDArray[np.complex128]:
    """What `fill` remembers of two eyes, before their first row."""
    return np.zeros(_STEP + 1, np.complex128)


@compiled(error_model="numpy")
def fill(
    rows: NDArray, words: int, out: NDArray, eyes: NDArray, history: NDArray, bridge: NDArray | None
) -> None:
    """Copy flat rows of `words` numbers to `out`, each followed by its `ADDED` columns.

    A row is the bits of `t_us`, then an equal share for each eye that begins with x, y and the
    major axis.
    """
    integers, screen, both = rows.view(np.int64), eyes[0, 5], len(eyes) == 2
    for i in range(len(rows) // words):
        source, target = i * words, i * (words + (15 if both else 5))
        for word in range(words):
            out[target + word] = rows[source + word]
        target += words
        gaze, out[target + 4] = _measure(eyes[0], rows, source + 1)
        if both:
            right, out[target + 9] = _measure(eyes[1], rows, source + 1 + words // 2)
            _put(out, target, screen, gaze)
            _put(out, target + 5, screen, right)
            turns = math.atan(gaze.real - eyes[0, 3, 1]) - math.atan(right.real - eyes[1, 3, 1])
            out[target + 14] = math.degrees(turns)
            gaze, target = _combine(history, integers[source], gaze, right), target + 10
        if bridge is not None:
            gaze = carry(bridge, integers[source], gaze)
        _put(out, target, screen, gaze)


@compiled(error_model="numpy")
def _measure(eye: NDArray, rows: NDArray, at: int) -> tuple[complex, float]:
    """The gaze and the diameter. A tilt does not shorten the major axis, but distance does."""
    x, y, z = look(eye, eye[3, 0], rows[at], rows[at + 1])
    gaze = complex(x / z + eye[3, 1], y / z) if z > 0 else complex(math.nan, math.nan)
    return gaze, rows[at + 2] * (eye[4, 0] * x + eye[4, 1] * y + eye[4, 2] * z + eye[4, 3])


@compiled(error_model="numpy")
def _combine(history: NDArray, t_us: int, left: complex, right: complex) -> complex:
    """The eyes' mean. An eye alone is moved by their recent half disparity, to stand in for it.

    That leaves a step when an eye comes or goes, which is cancelled and then let fade.
    """
    seen = (not math.isnan(left.real)) + (not math.isnan(right.real)) * 1j
    was_seen, keep = history[_SEEN], math.exp(-abs(t_us - history[_TIME].real) / _DISPARITY_US)
    history[_TIME], history[_SEEN] = t_us, seen
    history[_STEP] *= keep
    if seen == 1 + 1j:
        history[_LATEST] = (left - right) / 2
    # The sign is 1 for the left eye alone, -1 for the right, and 0 for both or neither.
    sign, sign_before = seen.real - seen.imag, was_seen.real - was_seen.imag
    if seen.real * was_seen.real + seen.imag * was_seen.imag:
        history[_STEP] += (sign_before - sign) * (history[_LATEST] - history[_DISPARITY])
    else:
        history[_STEP] = 0
    if seen == 1 + 1j:
        history[_DISPARITY] += (1 - keep) * (history[_LATEST] - history[_DISPARITY])
        return (left + right) / 2 + history[_STEP]
    return (left if seen.real else right) - sign * history[_DISPARITY] + history[_STEP]


@compiled()
def _put(out: NDArray, at: int, screen: NDArray, gaze: complex) -> None:
    for axis, slope in enumerate((gaze.real, gaze.imag)):
        out[at + axis] = screen[axis] + screen[2 + axis] * slope
        out[at + 2 + axis] = math.degrees(math.atan(slope))
