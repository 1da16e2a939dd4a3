"""How good each track of a study is, and which of them need a second look."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.movements import DEGREES_PER_PUPIL, GAZE, PUPIL
from evpupil.gaze.movements.runs import clear_rows, find_blinks, in_order, links
from evpupil.gaze.screen import directions
from evpupil.io.tracks.eyes import each_eye
from evpupil.io.tracks.reading import joined, track_batches

type Track = pd.DataFrame | str | os.PathLike[str]

COLUMNS = [
    *("track", "eye", "duration_s", "data_loss", "blinks_per_min", "confidence"),
    *("rms_px", "sd_px", "rms_deg", "sd_deg", "calibration_error_deg"),
    *("pupil_px", "pupil_mm", "size_doubt", "flags"),
]

_NEEDED = [*PUPIL, "major_px", "confidence"]
_PRECISION_US, _SIZE_US = 100_000, 50_000
_SIZE_JUMP = 1.15  # Within `_SIZE_US`: three times as fast as a light reflex.
_JUMP_REACH_US = 1_000_000
_LEAST_CONFIDENCE = 0.5  # The tracker then expects to be off by 5% of the diameter.
_MOST_LOSS, _MOST_DOUBT, _MOST_BLINKS_PER_MIN = 0.2, 0.2, 60
_MOST_SD_DEG, _MOST_ERROR_DEG = 0.5, 1.5
_PUPILS_MM = 1.5, 9.0


def quality(tracks: Track | Iterable[Track] | Mapping[str, Track]) -> pd.DataFrame:
    """A row of `COLUMNS` for each track and eye. `flags` says why it needs a second look.

    Args:
        tracks: DataFrames or files: one, several, or a mapping from their names.
    """
    if isinstance(tracks, pd.DataFrame | str | os.PathLike):
        tracks = [tracks]
    named: Iterable[tuple[object, Track]] = (
        tracks.items()
        if isinstance(tracks, Mapping)
        else ((i if isinstance(t, pd.DataFrame) else t, t) for i, t in enumerate(tracks))
    )
    rows = [row for name, track in named for row in _rows(str(name), track)]
    return pd.DataFrame(rows, columns=COLUMNS)


def concerns(row: Mapping[Any, Any]) -> dict[str, str]:
    """Why a row needs a second look, by the column that shows it."""
    found = {}
    if row["data_loss"] > _MOST_LOSS:
        found["data_loss"] = f"no pupil for {row['data_loss']:.0%} of the time"
    if row["blinks_per_min"] > _MOST_BLINKS_PER_MIN and row["duration_s"] >= 10:
        found["blinks_per_min"] = "more blinks than one a second, so some may be false"
    if row["confidence"] < _LEAST_CONFIDENCE:
        found["confidence"] = "the tracker is mostly unsure"
    if row["sd_deg"] > _MOST_SD_DEG:
        found["sd_deg"] = "the gaze is noisy"
    elif (
        np.isnan(row["sd_deg"])
        and DEGREES_PER_PUPIL * row["sd_px"] > _MOST_SD_DEG * row["pupil_px"]
    ):
        found["sd_px"] = "the pupil's position is noisy"
    if row["calibration_error_deg"] > _MOST_ERROR_DEG:
        found["calibration_error_deg"] = "the calibration is poor"
    distrust = "the pupil's size cannot be trusted"
    if row["pupil_mm"] < _PUPILS_MM[0] or row["pupil_mm"] > _PUPILS_MM[1]:
        found["pupil_mm"] = f"{distrust}: no pupil is {row['pupil_mm']:.1f} mm across"
    if row["size_doubt"] > _MOST_DOUBT:
        found["size_doubt"] = (
            f"{distrust}: it jumps or is unsure {row['size_doubt']:.0%} of the time"
        )
    return found


def _rows(name: str, track: Track) -> list[dict[str, Any]]:
    faults = []
    if not isinstance(track, pd.DataFrame):
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            rows = joined(track_batches(track, [*_NEEDED, *GAZE, "pupil_mm"]))
        faults = [str(warning.message).removeprefix(f"{track}: ") for warning in caught]
        track = rows
    table = []
    for eye, rows in each_eye(track).items():
        if missing := [column for column in ("t_us", "state", *_NEEDED) if column not in rows]:
            raise InputError(f"the track {name} has no column {', '.join(missing)}")
        row: dict[str, Any] = dict.fromkeys(COLUMNS, np.nan) | _measures(in_order(rows))
        calibration = rows.attrs.get("calibration") or {}
        own = calibration.get("eyes", {}).get(eye, calibration)
        row["calibration_error_deg"] = own.get("error_deg", np.nan)
        flags = "; ".join([*faults, *concerns(row).values()])
        table.append(row | {"track": name, "eye": eye or "", "flags": flags})
    return table


def _measures(track: pd.DataFrame) -> dict[str, float]:
    if len(track) < 2:
        return {"duration_s": 0, "data_loss": 1}
    t_us, linked = track["t_us"].to_numpy(np.int64), links(track)
    span_us = int(t_us[-1] - t_us[0])
    blinks = find_blinks(track, linked)
    seen = clear_rows(track, blinks[:0]) & np.isfinite(track["x_px"].to_numpy())
    measures = {
        "duration_s": span_us / 1e6,
        "data_loss": 1 - np.diff(t_us)[linked & seen[:-1]].sum() / span_us,
        "blinks_per_min": 60e6 * len(blinks) / span_us,
    }
    if not (clear := seen & clear_rows(track, blinks)).any():
        return measures
    # For each clear row, whether it directly follows another.
    follows, t_us = np.r_[False, linked & clear[:-1]][clear], t_us[clear]

    def column(name: str) -> NDArray:
        return track[name].to_numpy()[clear]

    for name, source in (("confidence",) * 2, ("pupil_px", "major_px"), ("pupil_mm",) * 2):
        if source in track:
            measures[name] = float(pd.Series(column(source)).median())
    measures["size_doubt"] = _size_doubt(t_us, column("major_px"), column("confidence"))
    measures["rms_px"], measures["sd_px"] = _precision(t_us, follows, map(column, PUPIL))
    if GAZE[0] in track:
        gazes = directions(np.stack([column(name) for name in GAZE], axis=1, dtype=np.float32))
        measures["rms_deg"], measures["sd_deg"] = np.degrees(_precision(t_us, follows, gazes.T))
    return measures


def _windows(t_us: NDArray, length_us: int) -> tuple[NDArray, NDArray]:
    """The first row of each window of time that has rows, and how many it has."""
    firsts = np.flatnonzero(np.diff((t_us - t_us[0]) // length_us, prepend=-1))
    return firsts, np.diff(firsts, append=len(t_us))


def _precision(t_us: NDArray, follows: NDArray, axes: Iterable[NDArray]) -> tuple[float, float]:
    """The RMS from row to row, and the SD around a steady motion.

    Each is the lower quartile over short windows, as saccades may fall in half of them.
    """
    usual_step_us = int(np.median(np.diff(t_us[:10_000]))) if len(t_us) > 1 else 0
    firsts, counts = _windows(t_us, max(_PRECISION_US, 10 * usual_step_us))

    def centred(values: NDArray) -> NDArray:
        return values - (np.add.reduceat(values, firsts, dtype=float) / counts).repeat(counts)

    times = centred(t_us - t_us[0])
    spread = np.add.reduceat(times**2, firsts).clip(1)
    steps, scatter = np.zeros((2, len(firsts)))
    for axis in axes:
        steps += np.add.reduceat(np.diff(axis, prepend=axis[0]) ** 2 * follows, firsts)
        offsets = centred(axis)
        trend = np.add.reduceat(offsets * times, firsts) ** 2 / spread
        scatter += (np.add.reduceat(offsets**2, firsts) - trend).clip(0)
    pairs = np.add.reduceat(follows, firsts, dtype=int)
    if not (full := (pairs > 0) & (counts > 2) & np.isfinite(steps)).any():
        return np.nan, np.nan
    squares = steps[full] / pairs[full], scatter[full] / counts[full]
    rms, sd = np.sqrt(np.quantile(squares, 0.25, axis=1))
    return rms, sd


def _size_doubt(t_us: NDArray, sizes_px: NDArray, confidences: NDArray) -> float:
    """The share of the time that the tracker is unsure, or near a jump that no pupil can make."""
    firsts, counts = _windows(t_us, _SIZE_US)
    size_px, confidence = (np.add.reduceat(v, firsts) / counts for v in (sizes_px, confidences))
    t_us = t_us[firsts]
    allowed = _SIZE_JUMP ** np.clip(np.diff(t_us) / _SIZE_US, 1, 100)
    larger, smaller = np.maximum(size_px[1:], size_px[:-1]), np.minimum(size_px[1:], size_px[:-1])
    jumps_us = t_us[1:][larger > allowed * smaller]
    before, after = np.searchsorted(jumps_us, [t_us - _JUMP_REACH_US, t_us + _JUMP_REACH_US])
    return float(np.mean((after > before) | (confidence < _LEAST_CONFIDENCE)))
