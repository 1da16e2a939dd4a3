"""Simulated users of the rig of Angelopoulos et al., written in that dataset's layout."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from evpupil.datasets.gaze_targets import SCREEN
from evpupil.datasets.recording import write_truth
from evpupil.io.events.aerdat import write_aerdat
from evpupil.simulation.movements import Targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.settings import GazeSimulation
from evpupil.simulation.subject import Subject

_COLUMNS_PX = np.arange(150, 1771, 162)
_ROWS_PX = np.arange(150, 931, 78)
_PAUSE_S = 0.4
_GLIDE_DEG_S = 20.0
_POWERED_US = 300_000_000  # The camera's clock has been running for a while when a session starts.


def write_recording(folder: Path, user: int, settings: GazeSimulation, seed: int) -> None:
    """Write one user's left eye: `events.aerdat`, `frames/` and the truth.

    Args:
        folder: The dataset's `eye_data/user{N}/0`.
    """
    rng = np.random.default_rng([seed, user, 2021])
    plan = _stimulus(rng, settings)
    t_us = plan["t_us"].to_numpy()
    angles_deg = SCREEN.to_degrees(plan[["x_px", "y_px"]])
    targets = Targets(t_us, angles_deg[:, 0], angles_deg[:, 1], (plan["kind"] == "p").to_numpy())
    simulated = simulate(_subject(int(rng.integers(2**31))), targets, t_us[-1] / 1e6, seed)

    (folder / "frames").mkdir(parents=True, exist_ok=True)
    for index, (image, now_us) in enumerate(
        zip(simulated.frames, simulated.frame_t_us, strict=True)
    ):
        row = np.searchsorted(t_us, now_us, side="right") - 1
        kind = plan["kind"][row]
        gliding_deg = [np.interp(now_us, t_us, axis) for axis in angles_deg.T]
        x, y = SCREEN.to_pixels(gliding_deg if kind == "p" else angles_deg[row]) * (kind != "st")
        name = f"{index}_{y:.0f}_{x:.0f}_{kind}_{now_us + _POWERED_US}.png"
        (folder / "frames" / name).write_bytes(cv2.imencode(".png", image)[1].tobytes())
    simulated.events.t_us += _POWERED_US
    simulated.truth["t_us"] += _POWERED_US
    write_truth(folder, simulated.truth)
    write_aerdat(folder / "events.aerdat", simulated.events)


def _subject(seed: int) -> Subject:
    """A user of EV-Eye's headset, without its glasses, and with the camera half as far off axis.

    From EV-Eye's steep angle, a look at this wide screen's corners would turn the pupil edge-on.
    """
    subject = Subject.draw(seed)
    yaw_deg, pitch_deg = subject.camera.yaw_deg / 2, subject.camera.pitch_deg / 2
    camera = replace(subject.camera, yaw_deg=yaw_deg, pitch_deg=pitch_deg, glasses=False)
    return replace(subject, camera=camera)


def _stimulus(rng: np.random.Generator, settings: GazeSimulation) -> pd.DataFrame:
    """A pause, jumps over the grid, a pause, then glides; the last row marks the end."""
    grid = np.stack(np.meshgrid(_COLUMNS_PX, _ROWS_PX), axis=-1)
    nine = np.zeros(grid.shape[:2], bool)
    nine[::5, ::5] = True
    jumps = np.r_[rng.permutation(grid[nine]), rng.permutation(grid[~nine])][: settings.targets]

    steps = [(_PAUSE_S, *grid[5, 5], "st"), *((settings.dwell_s, x, y, "s") for x, y in jumps)]
    place, remaining_s = jumps[-1], settings.pursuit_s
    steps.append((_PAUSE_S, *place, "st"))
    while remaining_s > 0:
        goal = rng.uniform(grid[0, 0], grid[-1, -1])
        seconds = float(SCREEN.error_deg(place, goal)) / _GLIDE_DEG_S
        share = min(remaining_s / seconds, 1)
        steps.append((share * seconds, *place, "p"))
        place, remaining_s = place + share * (goal - place), remaining_s - seconds
    plan = pd.DataFrame([*steps, (0, *place, "st")], columns=["seconds", "x_px", "y_px", "kind"])
    return plan.assign(
        t_us=(1e6 * plan["seconds"].cumsum().shift(fill_value=0)).round().astype(int)
    )
