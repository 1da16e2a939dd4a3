"""The stage that scores calibrated gaze against a Tobii eye tracker's."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.recording import Recording
from evpupil.datasets.tobii import SCENE, read_gaze, tobii_files
from evpupil.errors import InputError
from evpupil.evaluation.tables import Scorecard, Trial
from evpupil.gaze.calibration.fitting import fit_calibration
from evpupil.gaze.targets import POSITION
from evpupil.io.tracks.reading import read_track
from evpupil.metrics import Scores, mean, share
from evpupil.tracks import rows_at

FITTED_SAMPLES = 60
"""Spread through the recording, as Zhao et al. (2023) do."""


def score_tobii(recordings: Sequence[Path], tracks: Sequence[Path], output: Path) -> None:
    """Score each recording's track, or say which of its Tobii files are missing."""
    card, files_under = Scorecard(), cache(tobii_files)
    for recording, path in zip(map(Recording, recordings), tracks, strict=True):
        try:
            if not recording.has_events:
                raise InputError("it has no events")
            scores = tobii_scores(
                read_track(path), read_gaze(recording, files_under(recording.root))
            )
        except InputError as error:
            reason = f"{recording.name} is not scored against Tobii: {error}."
            card.skip(recording.dataset, "gaze", reason, "calibrated")
            continue
        trial = Trial.on(recording, "gaze", "calibrated", "within_recording", "tobii")
        card.add(trial, scores, recording.participant)
    card.write(output)


def tobii_scores(track: pd.DataFrame, gaze: pd.DataFrame) -> Scores:
    """Calibrate on a few of Tobii's samples, and give `error_deg` on the others.

    Samples at which the track has no pupil are left out; `found` is the share at which it has.
    """
    gaze = gaze[gaze["t_us"].between(track["t_us"].min(), track["t_us"].max())]
    pupils = rows_at(track, gaze["t_us"])
    found = pupils["x_px"].notna().to_numpy()
    if found.sum() < 2 * FITTED_SAMPLES:
        raise InputError(f"only {found.sum()} Tobii samples fall where the track holds a pupil")
    pupils, wanted_px = pupils[found], gaze[POSITION].to_numpy()[found]
    fitted = np.zeros(len(pupils), bool)
    fitted[np.linspace(0, len(pupils) - 1, FITTED_SAMPLES).astype(int)] = True
    calibration = fit_calibration(
        pupils[POSITION].to_numpy()[fitted], wanted_px[fitted], SCENE, math.inf
    )
    found_px = calibration.apply(pupils)[["gaze_x_px", "gaze_y_px"]].to_numpy()
    return {"error_deg": mean(SCENE.error_deg(found_px, wanted_px)[~fitted]), "found": share(found)}
