"""What a second eye costs, and `plot` and `bids` on an hour's track of two calibrated eyes.

    python benchmarks/two_eyes.py [MINUTES]

The long track repeats that of a simulated recording. As csv, it takes 1 GB of disk. `bids`
works on several threads, so run this on an idle machine.
"""

import sys
import tempfile
import time
from pathlib import Path

from timing import compare, duration

# isort: split
import numpy as np
from commands import COMMAND, measure

from evpupil.io import TrackWriter
from evpupil.simulation.binocular import simulate_both, write_aedat4
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.subject import Subject
from evpupil.tracking.streams import TrackStream, track_recording

SECONDS = 10
MAX_RATIO, MAX_S, MAX_MB = 2.1, 15, 1000
SCREEN = {
    "width_px": 1920,
    "height_px": 1080,
    "width_mm": 531,
    "height_mm": 299,
    "distance_mm": 600,
}


def verdict(met):
    return "met" if met else "MISSED"


def compare_eyes(path):
    cases = [{"camera": "left"}, {"camera": "right"}, {"eye": "both"}]
    left, right, both = compare(*(lambda c=c: list(TrackStream(path, **c)) for c in cases))
    ratio = both / np.mean([left, right])
    print(
        f"two eyes: {duration(both)}, {ratio:.2f}x one "
        f"(target at most {MAX_RATIO}, {verdict(ratio <= MAX_RATIO)})"
    )


def write_long(path, track, minutes):
    """With columns of gaze that have as many digits, and move as much, as a calibration's."""
    for prefix, eye in (("left_", "left"), ("right_", "right"), ("", "left")):
        for unit, scale in (("px", 17.3), ("deg", 0.47)):
            for axis in "xy":
                track[f"{prefix}gaze_{axis}_{unit}"] = (track[f"{eye}_{axis}_px"] - 130) * scale
        track[f"{prefix}pupil_mm" if prefix else "vergence_deg"] = track[f"{eye}_major_px"] / 11
    rows = track.to_records(index=False, column_dtypes={"left_state": "U8", "right_state": "U8"})
    calibration = {"screen": SCREEN, "error_deg": 0.4, "max_error_deg": 0.8}
    with TrackWriter(path, {"rate_hz": 1000, "calibration": calibration}, rows.dtype) as writer:
        while writer.rows < minutes * 60_000:
            rows["t_us"] = 1000 * (writer.rows + np.arange(len(rows)))
            writer.write(rows)


def main(minutes):
    targets = saccade_targets(np.random.default_rng(0), SECONDS)
    eyes = [Subject.draw(0, eye) for eye in ("left", "right")]
    left, right, _ = simulate_both(*eyes, targets, SECONDS, 0, frames=False)
    with tempfile.TemporaryDirectory() as name:
        recording = Path(name, "headset.aedat4")
        write_aedat4(recording, left.events, right.events)
        compare_eyes(recording)
        track = track_recording(recording, eye="both")
        for suffix in ("parquet", "csv"):
            path = Path(name, f"sub-01_task-{suffix}.{suffix}")
            write_long(path, track, minutes)
            for command, output in (("plot", "plots"), ("bids", "study")):
                start = time.monotonic()
                cpu_s, megabytes = measure(COMMAND, command, path, "-o", Path(name, output))
                seconds = time.monotonic() - start
                met = verdict(seconds < MAX_S and megabytes < MAX_MB)
                print(
                    f"{command}, {minutes:g} minutes of {suffix}: {duration(seconds)} "
                    f"({duration(cpu_s)} of CPU), {megabytes:.0f} MB "
                    f"(target under {MAX_S} s and {MAX_MB} MB, {met})",
                    flush=True,
                )


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 60)
