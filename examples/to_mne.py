"""Load a track into MNE, with its blinks as annotations.

python examples/to_mne.py pupil.csv
"""

import sys

import mne
import numpy as np

from evpupil.io import read_track
from evpupil.tracks import rows_at


def to_raw(path: str, eye: str = "left", rate_hz: float = 1000) -> mne.io.RawArray:
    """Gaze in screen pixels if the track has it, or else the pupil's centre; and its diameter."""
    track = read_track(path)
    # MNE needs evenly spaced samples, which a track with a gap in it does not have.
    first, last = track["t_us"].iloc[[0, -1]]
    rows = rows_at(track, first + np.arange(0, last - first + 1, 1e6 / rate_hz).round().astype(int))
    x, y = ("gaze_x_px", "gaze_y_px") if "gaze_x_px" in rows else ("x_px", "y_px")
    channels = {
        x: ("eyegaze", "px", eye, "x"),
        y: ("eyegaze", "px", eye, "y"),
        "major_px": ("pupil", "au", eye),
    }
    raw = mne.io.RawArray(
        rows[list(channels)].to_numpy().T, mne.create_info(list(channels), rate_hz)
    )
    mne.preprocessing.eyetracking.set_channel_types_eyetrack(raw, channels)
    edges = np.flatnonzero(np.diff(rows["state"] == "blink", prepend=False, append=False))
    onsets, ends = edges.reshape(-1, 2).T / rate_hz
    affected = [tuple(channels)] * len(onsets)
    return raw.set_annotations(
        mne.Annotations(onsets, ends - onsets, "BAD_blink", ch_names=affected)
    )


if __name__ == "__main__":
    raw = to_raw(sys.argv[1])
    print(raw, raw.annotations, sep="\n")
