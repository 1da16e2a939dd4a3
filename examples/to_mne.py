"""Load a track into MNE, with its blinks and triggers as annotations.

python examples/to_mne.py pupil.csv
"""

import sys

from evpupil.io import read_track
from evpupil.io.tracks.toolboxes import to_mne

track = read_track(sys.argv[1])
says_which_eye = track.attrs.get("eye") or "left_state" in track
raw = to_mne(track, eye=None if says_which_eye else "left", rate_hz=1000)
print(raw, raw.annotations, sep="\n")
