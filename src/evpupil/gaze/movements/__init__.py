"""Fixations, saccades, microsaccades, post-saccadic oscillations, pursuits and blinks."""

import numpy as np
import pandas as pd

from evpupil.errors import InputError
from evpupil.gaze.movements.runs import clear_rows, find_blinks, in_order, links, spans
from evpupil.gaze.movements.trace import SHORTEST_FIXATION_MS, Trace
from evpupil.io.tracks.eyes import PREFIXES, each_eye, is_binocular, one_eye

KINDS = ("fixation", "saccade", "pursuit", "blink", "microsaccade", "pso")
PUPIL, GAZE = ["x_px", "y_px"], ["gaze_x_deg", "gaze_y_deg"]
COLUMNS = {
    "kind": "str",
    "start_us": "int64",
    "stop_us": "int64",
    "duration_ms": "float64",
    **dict.fromkeys(PUPIL + GAZE, "float64"),
    **dict.fromkeys(("amplitude_px", "amplitude_deg"), "float64"),
    **dict.fromkeys(("peak_velocity_px_s", "peak_velocity_deg_s"), "float64"),
}

DEGREES_PER_PUPIL = 25.0
"""A 4.5 mm pupil, 10.3 mm from the eye's centre of rotation."""

_LOSS_MARGIN_MS = 25  # A tracker that is losing or regaining the pupil makes jumps of its own.


def find_movements(
    track: pd.DataFrame,
    min_velocity_deg_s: float = 15.0,
    min_amplitude_deg: float | None = None,
    eye: str | None = None,
) -> pd.DataFrame:
    """One row per movement, in order of time, with the `COLUMNS`.

    The place is the median of a fixation or pursuit, and otherwise where the movement ends.
    Amplitudes are from start to end. Degrees need the gaze columns that a calibration adds. Without
    them those columns are NaN, and the thresholds assume a pupil of average size.

    Args:
        min_velocity_deg_s: The least peak velocity of a saccade. A noisy track raises it.
        min_amplitude_deg: List saccades from this size on, and count smaller ones as part of the
            fixation or pursuit around them. By default those under 1 degree are microsaccades.
        eye: One of a track's two. By default their combined gaze is used; if there is none, each
            eye's movements are listed, with an `eye` column.
    """
    if not (min_velocity_deg_s > 0 and (min_amplitude_deg or 0) >= 0):
        raise InputError("the least velocity must be above 0, and the least amplitude 0 or more")
    limits = min_velocity_deg_s, min_amplitude_deg
    if eye or not is_binocular(track):
        return _of_one_eye(one_eye(track, eye), *limits)
    if GAZE[0] in track:
        return _of_one_eye(_combined(track), *limits)
    tables = [_of_one_eye(rows, *limits).assign(eye=name) for name, rows in each_eye(track).items()]
    return pd.concat(tables).sort_values("start_us", kind="stable", ignore_index=True)


def _combined(track: pd.DataFrame) -> pd.DataFrame:
    """Two eyes as one, which is seen while either is."""
    states = ("lost", "blink", "tracked", "detected")
    codes = [pd.Categorical(track[f"{prefix}state"], states).codes for prefix in PREFIXES]
    state = pd.Categorical.from_codes(np.maximum(*codes), pd.Index(states))
    return track[["t_us", *GAZE]].assign(state=state)


def _of_one_eye(
    track: pd.DataFrame, min_velocity_deg_s: float, min_amplitude_deg: float | None
) -> pd.DataFrame:
    calibrated = GAZE[0] in track
    needed = ["t_us", "state", *(GAZE if calibrated else [*PUPIL, "major_px"])]
    if missing := [name for name in needed if name not in track]:
        raise InputError(f"the track has no column {', '.join(missing)}")
    track = in_order(track)
    t_us, linked = track["t_us"].to_numpy(np.int64), links(track)
    blinks = find_blinks(track, linked)
    nothing = (np.nan,) * (len(COLUMNS) - 4)
    rows = [("blink", start, stop, (stop - start) / 1000, *nothing) for start, stop in blinks]

    places = [
        track[name].to_numpy(np.float32) if name in track else np.broadcast_to(np.nan, len(track))
        for name in PUPIL + GAZE
    ]
    x, y = places[2:] if calibrated else places[:2]
    seen = np.isfinite(x + y) & (track["state"] != "lost").to_numpy()
    usable = seen & clear_rows(track, blinks)
    # Where the next row has a pupil but is not usable, a blink's margin already lies between.
    abrupt = np.r_[False, ~(linked & seen[1:] & seen[:-1]), False]
    degrees_per_px = None if calibrated else DEGREES_PER_PUPIL / track["major_px"].median()
    for first, last in spans(linked & usable[1:] & usable[:-1]):
        if t_us[last] - t_us[first] >= 1000 * SHORTEST_FIXATION_MS:
            run = slice(first, last + 1)
            trace = Trace(t_us[run], [values[run] for values in places], degrees_per_px)
            margins_ms = np.where(abrupt[[first, last + 1]], _LOSS_MARGIN_MS, 1)
            rows += trace.movements(min_velocity_deg_s, min_amplitude_deg, margins_ms)

    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table.sort_values("start_us", ignore_index=True)
