"""Load a track into pymovements, and list its fixations.

    python examples/to_pymovements.py pupil.csv

Gaze is in degrees if the track was made with --calibration. Otherwise the pupil's centre stands
in for it, scaled by a typical eye's 2 pixels a degree: enough to tell fixations from saccades.
"""

import sys

import pymovements as pm

from evpupil.io import read_track

PIXELS_PER_DEGREE = 2


def to_gaze(path: str) -> pm.Gaze:
    """A default-method track, with time in milliseconds from its first row."""
    track = read_track(path)
    if "gaze_x_deg" in track:  # Blinks stay empty, even if they were bridged.
        position = track[["gaze_x_deg", "gaze_y_deg"]].mask(track["x_px"].isna(), axis=0)
    else:
        position = (track[["x_px", "y_px"]] - track[["x_px", "y_px"]].mean()) / PIXELS_PER_DEGREE
    return pm.gaze.from_numpy(
        time=(track["t_us"] - track["t_us"].iloc[0]).to_numpy() / 1000,
        time_unit="ms",
        position=position.to_numpy().T,
        experiment=pm.Experiment(sampling_rate=1e6 / track["t_us"].diff().median()),
    )


if __name__ == "__main__":
    gaze = to_gaze(sys.argv[1])
    # From neighbouring rows alone, a hundredth of a degree of jitter would be 10 degrees a second.
    gaze.pos2vel(method="savitzky_golay", window_length=31, degree=2)
    gaze.detect("ivt", velocity_threshold=30, minimum_duration=100)
    print(gaze.events.frame)
