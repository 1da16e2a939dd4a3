"""A simulated study of the light reflex, from recordings of two eyes to BIDS and MNE epochs.

    python examples/study.py FOLDER [PARTICIPANTS]

Each participant looks at nine targets, then at the screen's centre while it flashes. A trigger
reaches the cameras at each target and flash. docs/study.md goes through the steps.
"""

import sys
from pathlib import Path

import mne
import numpy as np
import pandas as pd

import evpupil
from evpupil.io import write_bids
from evpupil.simulation.binocular import simulate_both, write_aedat4
from evpupil.simulation.movements import Reflex
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Targets, fixation_target

SCREEN = evpupil.Screen(1920, 1080, width_mm=531, height_mm=299, distance_mm=600)
GRID = pd.DataFrame(
    {
        "x_px": [960, 200, 1720, 960, 200, 1720, 200, 960, 1720],
        "y_px": [540, 150, 930, 150, 930, 150, 540, 930, 540],
    }
)
FLASHES = [Reflex(onset_s, amplitude=0.3, peak_s=0.7) for onset_s in (1.5, 6, 10.5)]


def record(folder: Path, participant: int) -> tuple[Path, Path]:
    """Stands in for the lab: write a participant's calibration and task, and return their paths."""
    eyes = [Subject.draw(participant, eye).but(reflexes_per_s=0) for eye in ("left", "right")]
    paths = [folder / f"sub-{participant:02}_task-{task}.aedat4" for task in ("grid", "flash")]

    shown_us = 1000 + 1_000_000 * np.arange(len(GRID))
    targets = Targets(shown_us, *SCREEN.to_degrees(GRID).T, np.zeros(len(GRID), bool))
    left, right, _ = simulate_both(*eyes, targets, len(GRID) + 0.2, seed=1, frames=False)
    write_aedat4(paths[0], left.events, right.events, shown_us)

    seconds = FLASHES[-1].onset_s + 2.1
    left, right, _ = simulate_both(
        *eyes, fixation_target(), seconds, seed=2, frames=False, reflexes=FLASHES
    )
    write_aedat4(paths[1], left.events, right.events, [flash.onset_s * 1e6 for flash in FLASHES])
    return paths[0], paths[1]


def analyse(grid: Path, task: Path, dataset: Path, subject: str) -> mne.Epochs:
    """Add a participant to the dataset, and return the pupils' diameters around each flash."""
    calibration = evpupil.calibrate(evpupil.track_recording(grid, eye="both"), GRID, SCREEN)
    track = calibration.apply(evpupil.track_recording(task, eye="both"))
    write_bids(track, dataset, subject, "flash")

    raw = evpupil.to_mne(track)
    mne.preprocessing.eyetracking.interpolate_blinks(raw, match=["BAD_blink", "BAD_lost"])
    return mne.Epochs(
        raw, event_id="trigger_0_rising", tmin=-0.3, tmax=2, baseline=None, picks="pupil"
    ).load_data()


def response(epochs: mne.Epochs) -> pd.DataFrame:
    """Each pupil's mean diameter against time, as a share of that before the flash."""
    diameters = mne.baseline.rescale(epochs.get_data(), epochs.times, (None, 0), "ratio")
    return pd.DataFrame(diameters.mean(axis=0).T, epochs.times, epochs.ch_names)


if __name__ == "__main__":
    mne.set_log_level("warning")
    folder, responses = Path(sys.argv[1]), []
    for participant in range(1, 1 + (int(sys.argv[2]) if sys.argv[2:] else 2)):
        recordings = record(folder / "recordings", participant)
        epochs = analyse(*recordings, folder / "bids", f"{participant:02}")
        responses.append(response(epochs))
    mean = sum(responses) / len(responses)
    print(f"injected: narrows by {FLASHES[0].amplitude:.0%} at {FLASHES[0].peak_s:.2f} s")
    for name, trace in mean.items():
        print(f"{name}: narrows by {1 - trace.min():.0%} at {trace.idxmin():.2f} s")
