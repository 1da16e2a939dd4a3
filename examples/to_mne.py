"""Load a track into MNE, with its blinks and triggers as annotations.

python examples/to_mne.py pupil.csv
"""

import sys

import evpupil
from evpupil.io import read_track

track = read_track(sys.argv[1])
says_which_eye = track.attrs.get("eye") or "left_state" in track
raw = evpupil.to_mne(track, eye=None if says_which_eye else "left", rate_hz=1000)
print(raw, raw.annotations, sep="\n")
