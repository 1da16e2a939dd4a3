import json
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.datasets.recording import Recording
from evpupil.ellipse import Ellipse
from evpupil.evaluation.tables import join_metrics
from evpupil.io.tracks.writing import write_track
from evpupil.report.page import write_report
from evpupil.report.sources import Run, Sources
from evpupil.samples.shards import write_samples
from evpupil.simulation.ev_eye import write_user
from evpupil.simulation.settings import EvEyeSimulation
from evpupil.tracks import rows_at

CONFIG = {
    "scale": "demo",
    "sits": {"decay": 0.001},
    "donut": {"thickness_px": 5},
    "annotator": {"encoder": "vgg13_bn"},
    "detector": {"augment": True},
    "labels": {"exposure_offset_us": 5000},
}


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """Two simulated users of 0.8 s, with samples: user 1 is trained on, and user 2 is unseen."""
    root = tmp_path_factory.mktemp("world")
    for user in (1, 2):
        write_user(root / "raw", user, EvEyeSimulation(duration_s=0.8, label_every=4), seed=1)
    recordings = [extract(s, root / s.name) for s in discover("ev_eye", root / "raw")]

    def samples():
        for recording, splits in zip(recordings, (["train", "seen"], ["unseen"]), strict=True):
            frames = recording.frames(5000)[8:]
            truth = rows_at(recording.truth(), frames["t_us"])[["t_us", *Ellipse._fields]]
            for i, events in enumerate(recording.windows(frames["t_us"], 5000)):
                row = truth.to_dict("records")[i]
                # These labels are 2 px off, to tell the two references apart.
                row |= {"x_px": row["x_px"] + 2, "confidence": 0.05 * i}
                row |= {"dataset": "ev_eye", "recording": recording.name, "simulated": True}
                row |= {"participant": recording.participant, "reference": "annotator"}
                row |= {"frame": frames["frame"].iloc[i], "split": splits[i % len(splits)]}
                yield events, row

    write_samples(root / "samples", samples())
    return SimpleNamespace(
        recordings=recordings,
        folders=[recording.folder for recording in recordings],
        samples=[root / "samples"],
    )


@pytest.fixture(scope="session")
def disguise():
    """Copy an extracted recording, with other facts in its summary and without some files."""

    def copy(recording, folder, without=(), **facts):
        shutil.copytree(recording.folder, folder, ignore=shutil.ignore_patterns(*without))
        summary = json.loads((folder / "recording.json").read_text())
        (folder / "recording.json").write_text(json.dumps(summary | facts))
        return Recording(folder)

    return copy


@pytest.fixture(scope="session")
def save_track():
    """Write a table with `t_us`, `x_px` and `y_px` as a method's track of a recording."""

    def save(folder, recording, rows, method="default"):
        state = rows.get("state", np.where(rows["x_px"].isna(), "lost", "tracked"))
        track = rows[["t_us", "x_px", "y_px"]].assign(
            major_px=30.0, minor_px=20.0, angle_deg=0.0, confidence=0.9, state=state
        )
        info = {"dataset": recording.dataset, "recording": recording.name, "method": method}
        path = folder / method / f"{recording.folder.name}.parquet"
        write_track(path, track, info | {"costs": {"compute_ms": [0.5, len(track)]}})
        return path

    return save


@pytest.fixture(scope="session")
def render():
    """Write the report on some evaluations, with `text` among its settings."""

    def write(folder, recordings, samples, evaluations, histories=None, edges=(), text=""):
        join_metrics(evaluations, folder / "metrics.csv")
        sources = Sources(
            folder / "metrics.csv", evaluations, recordings, samples, None, histories or {}, {}
        )
        jobs = pd.DataFrame([{"rule": "track", "seconds": 150, "cpu_seconds": 9, "peak_mb": 99}])
        write_report(sources, Run(CONFIG | {"ev_eye": text}, edges, jobs), folder / "report.html")
        return folder / "report.html"

    return write
