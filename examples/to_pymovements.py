"""Load a track into pymovements, and list its fixations.

    python examples/to_pymovements.py pupil.csv

Gaze is in degrees if the track was made with --calibration. Otherwise the pupil's centre stands
in for it, scaled by a typical eye's 2 pixels a degree: enough to tell fixations from saccades.
"""

import sys

import polars as pl

import evpupil
from evpupil.io import read_track

PIXELS_PER_DEGREE = 2

gaze = evpupil.to_pymovements(read_track(sys.argv[1]))
if "position" not in gaze.columns:
    gaze.samples = gaze.samples.with_columns(position=pl.col("pixel") / PIXELS_PER_DEGREE)
# From neighbouring rows alone, a hundredth of a degree of jitter would be 10 degrees a second.
gaze.pos2vel(method="savitzky_golay", window_length=31, degree=2)
gaze.detect("ivt", velocity_threshold=30, minimum_duration=100)
print(gaze.events.frame)
