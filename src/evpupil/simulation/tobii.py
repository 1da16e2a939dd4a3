"""A simulated Tobii beside the simulated EV-Eye recordings, with clocks of its own."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.tobii import SCENE, SESSIONS

_PERIOD_MS = 10
_NOISE_DEG = 0.2


def write_tobii(
    folder: Path, eye_folders: Iterable[Path], truths: Mapping[str, pd.DataFrame], seed: int
) -> None:
    """Write one user's `Data_tobii/user{N}`, and `creation_time.txt` into each eye's folder.

    Args:
        truths: By session, on the event camera's clock and from its first frame on.
    """
    rng = np.random.default_rng(seed)
    creation_s = np.array([truths[s]["t_us"].iloc[0] / 1e6 if s in truths else 0 for s in SESSIONS])
    waits_s, ttl_s = rng.uniform(0.2, 2, (2, len(SESSIONS))).round(3)
    for session, truth in truths.items():
        samples = truth.iloc[::_PERIOD_MS]
        began_s = (ttl_s + waits_s)[SESSIONS.index(session)]
        seconds = began_s + (samples["t_us"] - samples["t_us"].iloc[0]) / 1e6
        angles_deg = rng.normal(samples[["yaw_deg", "pitch_deg"]], _NOISE_DEG)
        places = (SCENE.to_pixels(angles_deg) / SCENE.size_px).round(5).tolist()
        entries = (
            {"type": "gaze", "timestamp": round(t, 6), "data": {} if shut else {"gaze2d": place}}
            for t, shut, place in zip(seconds, samples["blink"], places, strict=True)
        )
        (path := folder / f"session_{session}" / "gazedata").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    np.savetxt(folder / "tobiisend.txt", creation_s - waits_s, "%.6f")
    np.savetxt(folder / "tobiittl.txt", ttl_s, "%.6f")
    for eye_folder in eye_folders:
        np.savetxt(eye_folder / "creation_time.txt", creation_s, "%.6f")
