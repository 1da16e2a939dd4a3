"""A track as the objects of MNE and pymovements, which are imported only when they are needed."""

from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from evpupil.errors import InputError
from evpupil.io.tracks.eyes import EYES, is_binocular, named_eye, one_eye
from evpupil.io.tracks.sampling import evenly
from evpupil.io.tracks.triggers import trigger_names, triggers_of


def to_mne(track: pd.DataFrame, eye: str | None = None, rate_hz: float | None = None) -> Any:
    """An `mne.io.RawArray` that starts at the first row, with triggers and blinks as annotations.

    Each eye has its gaze on the screen and `pupil_mm`, which MNE holds in metres; or, without
    a calibration, its pupil's centre and `major_px`. Combined gaze and vergence are `misc`.

    Args:
        eye: Which eye a track is of, if its record does not say; or which of two to take alone.
        rate_hz: Samples per second, if not the track's own.
    """
    mne = _imported("mne")
    track = one_eye(track, eye) if eye else track
    prefixes = {e: f"{e}_" for e in EYES} if is_binocular(track) else {named_eye(track, eye): ""}
    rate_hz, samples = _samples(track, rate_hz)
    triggers = triggers_of(track)
    triggers = triggers[triggers["t_us"].between(*samples["t_us"].iloc[[0, -1]])]
    onsets_s = (triggers["t_us"] - samples["t_us"].iloc[0]) / 1e6
    annotations = mne.Annotations(onsets_s, 0, trigger_names(triggers))
    channels: dict[str, tuple[str, ...]] = {}
    for name, prefix in prefixes.items():
        place = prefix + "gaze_" * (f"{prefix}gaze_x_px" in samples)
        size, unit = ("pupil_mm", "mm") if f"{prefix}pupil_mm" in samples else ("major_px", "au")
        own: dict[str, tuple[str, ...]] = {
            f"{place}{a}_px": ("eyegaze", "px", name, a) for a in "xy"
        }
        own[prefix + size] = ("pupil", unit, name)
        channels |= own
        states = samples[f"{prefix}state"].fillna("lost")
        for state in ("blink", "lost"):
            edges = np.flatnonzero(np.diff(states == state, prepend=False, append=False))
            starts_s, ends_s = edges.reshape(-1, 2).T / rate_hz
            annotations.append(
                starts_s, ends_s - starts_s, f"BAD_{state}", [tuple(own)] * len(ends_s)
            )
    combined = ("gaze_x_px", "gaze_y_px", "vergence_deg") * is_binocular(track)
    names = [*channels, *(name for name in combined if name in samples)]
    data = np.stack([samples[name] for name in names])
    raw = mne.io.RawArray(data, mne.create_info(names, rate_hz), verbose=False)
    mne.preprocessing.eyetracking.set_channel_types_eyetrack(raw, channels)
    return raw.set_annotations(annotations, emit_warning=False)


def to_pymovements(
    track: pd.DataFrame, eye: str | None = None, rate_hz: float | None = None
) -> Any:
    """A `pymovements.Gaze`, with time in milliseconds from the first row.

    Its `pixel` is the gaze on the screen and its `position` that in degrees, as x and y of one
    eye, or of the left, the right and both. Both are empty without a pupil, even where a blink
    was bridged. Without a calibration it has only `pixel`, which is then the pupil's centre.

    Args:
        eye: Which of two eyes to take alone.
        rate_hz: Samples per second, if not the track's own.
    """
    pm = _imported("pymovements")
    track = one_eye(track, eye) if eye else track
    rate_hz, samples = _samples(track, rate_hz)
    prefixes = [f"{eye}_" for eye in EYES] if is_binocular(track) else [""]
    seen = {prefix: samples[f"{prefix}x_px"].notna().to_numpy() for prefix in prefixes}
    if calibrated := "gaze_x_deg" in samples:
        seen[""] = np.any(list(seen.values()), axis=0)

    def components(name: str) -> np.ndarray:
        return np.array(
            [
                samples[p + name.format(axis)].where(found)
                for p, found in seen.items()
                for axis in "xy"
            ]
        )

    geometry = {}
    if screen := track.attrs.get("calibration", {}).get("screen"):
        geometry = {f"screen_{side}_px": screen[f"{side}_px"] for side in ("width", "height")}
        geometry |= {f"screen_{side}_cm": screen[f"{side}_mm"] / 10 for side in ("width", "height")}
        geometry |= {"distance_cm": screen["distance_mm"] / 10, "origin": "upper left"}
    return pm.gaze.from_numpy(
        time=(samples["t_us"] - samples["t_us"].iloc[0]).to_numpy() / 1000,
        time_unit="ms",
        pixel=components("gaze_{}_px" if calibrated else "{}_px"),
        position=components("gaze_{}_deg") if calibrated else None,
        experiment=pm.Experiment(sampling_rate=rate_hz, **geometry),
    )


def _samples(track: pd.DataFrame, rate_hz: float | None) -> tuple[float, pd.DataFrame]:
    if not isinstance(track, pd.DataFrame):
        raise InputError(f"a track is a DataFrame, not {type(track).__name__}; see read_track")
    rate_hz, parts = evenly(track, rate_hz)
    return rate_hz, pd.concat(parts, ignore_index=True)


def _imported(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"this needs {name}: pip install {name}") from None
