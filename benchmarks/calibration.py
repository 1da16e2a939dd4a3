"""The calibrated estimator's accuracy on more simulated users than `make report` tests.

It runs the workflow's own stages at the demo scale, with a seed that nothing was tuned on.
Usage: python benchmarks/calibration.py [seed]
"""

import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import yaml

import evpupil
from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.datasets.gaze_frames import write_gaze_frames
from evpupil.evaluation.gaze import score_gaze
from evpupil.evaluation.tables import POOLED, read_metrics
from evpupil.io import write_track
from evpupil.simulation.angelopoulos import write_recording
from evpupil.typed_settings import build
from evpupil.workflow.config import SECTIONS, resolve

SEED, USERS = 202, range(4, 28)
TARGET_DEG = 1.0
CONFIG = yaml.safe_load((Path(__file__).resolve().parents[1] / "config.yaml").read_text())
DEMO = resolve(CONFIG | {"scale": "demo"})
STIMULUS, *FRAMING = (
    build(SECTIONS[name], DEMO[name], name)
    for name in ("gaze_simulation", "event_frames", "blink_box", "gaze_targets")
)


def prepare(root: Path, seed: int, user: int) -> tuple[Path, Path, Path]:
    """Simulate and track one user. Gives the recording, its event frames and its track."""
    raw, recording, frames, track = (
        root / f"{user}_{name}" for name in ("raw", "recording", "frames", "track.parquet")
    )
    write_recording(raw / f"eye_data/user{user}/0", user, STIMULUS, seed)
    (source,) = discover("angelopoulos", raw)
    write_track(track, evpupil.track(extract(source, recording).events()))
    write_gaze_frames(recording, frames, *FRAMING)
    shutil.rmtree(raw)
    return recording, frames, track


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else SEED
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2) as pool:
        users = pool.map(partial(prepare, Path(folder), seed), USERS)
        score_gaze(*zip(*users, strict=True), {}, Path(folder))
        scores = read_metrics(Path(folder, "metrics.csv"))
    scores = scores.query("method == 'calibrated' and metric.str.startswith('error_deg')")
    errors = scores.pivot_table("value", "user", "metric", sort=False)
    print(errors.round(2).to_string())
    pooled = errors.loc[POOLED, "error_deg"]
    met = pooled <= TARGET_DEG and len(errors) == len(USERS) + 1
    print(f"all users: {pooled:.2f} degrees (target {TARGET_DEG}, {'met' if met else 'MISSED'})")
    sys.exit(not met)
