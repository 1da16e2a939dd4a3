"""The stage that finds saccades in calibrated tracks and scores them against the truth."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.recording import Recording
from evpupil.errors import InputError
from evpupil.evaluation.nine_points import nine_point_calibration
from evpupil.evaluation.tables import Scorecard, Trial, origin
from evpupil.gaze.movements import find_movements
from evpupil.gaze.movements.runs import spans
from evpupil.gaze.screen import angle_between, directions
from evpupil.io.tracks.reading import read_track
from evpupil.metrics import Scores, match_scores
from evpupil.samples.storage import stack

SMALLEST_DEG = 2.0

_MAIN_SEQUENCE = ["amplitude_deg", "peak_velocity_deg_s"]


def score_saccades(recordings: Sequence[Path], tracks: Sequence[Path], output: Path) -> None:
    """Write the scores, and `saccades.parquet` with the main sequence of every recording."""
    card, tables = Scorecard(), []
    for recording, path in zip(map(Recording, recordings), tracks, strict=True):
        track = read_track(path)
        try:
            movements = find_movements(nine_point_calibration(recording, track).apply(track))
        except InputError as error:
            reason = f"The saccades of {recording.name} cannot be measured in degrees: {error}."
            card.skip(recording.dataset, "gaze", reason, "movements")
            continue
        sources = {"tracked": movements[movements["kind"] == "saccade"]}
        if (truth := recording.truth()) is not None:
            sources["truth"] = true_saccades(truth)
            trial = Trial.on(recording, "gaze", "movements", "saccades_over_2_deg", "truth")
            card.add(trial, saccade_scores(*sources.values()), recording.participant)
        for name, rows in sources.items():
            tables.append(rows[_MAIN_SEQUENCE].assign(**origin(recording), source=name))
    columns = [*_MAIN_SEQUENCE, "dataset", "simulated", "user", "source"]
    card.write(output, saccades=stack(tables, columns))


def true_saccades(truth: pd.DataFrame) -> pd.DataFrame:
    """`start_us`, `stop_us`, amplitude and peak velocity, and `hidden`: a blink covers part."""
    gazes = directions(truth[["yaw_deg", "pitch_deg"]].to_numpy())
    speed = np.r_[0, 1000 * angle_between(gazes[1:], gazes[:-1])]
    first, stop = spans(truth["saccade"].to_numpy()).T
    runs, t_us = list(map(slice, first, stop, strict=False)), truth["t_us"].to_numpy()
    return pd.DataFrame(
        {
            "start_us": t_us[first],
            "stop_us": t_us[stop - 1],
            "amplitude_deg": angle_between(gazes[np.maximum(first - 1, 0)], gazes[stop - 1]),
            "peak_velocity_deg_s": np.array([speed[run].max() for run in runs], float),
            "hidden": np.array([truth["blink"].to_numpy()[run].any() for run in runs], bool),
        }
    )


def saccade_scores(found: pd.DataFrame, true: pd.DataFrame) -> Scores:
    """Precision, recall and F1 for saccades over `SMALLEST_DEG`, paired one to one by overlap.

    The true amplitude decides whether a pair counts, so one near the limit is not both a miss and
    a false alarm. True saccades that a blink hides are left out, since a blink yields no saccade.
    """
    partner = partners(found, true)
    counts = ((true["amplitude_deg"] > SMALLEST_DEG) & ~true["hidden"]).to_numpy()
    matched = int(counts[partner[partner >= 0]].sum())
    false = int(((partner < 0) & (found["amplitude_deg"] > SMALLEST_DEG)).sum())
    return match_scores(matched, matched + false, int(counts.sum()))


def partners(found: pd.DataFrame, true: pd.DataFrame) -> NDArray[np.intp]:
    """For each found saccade, the free true one that it overlaps most, or -1."""
    partner, free = np.full(len(found), -1), np.ones(len(true), bool)
    starts, stops = true["start_us"].to_numpy(), true["stop_us"].to_numpy()
    for i, (start, stop) in enumerate(found[["start_us", "stop_us"]].to_numpy()):
        overlap = (np.minimum(stops, stop) - np.maximum(starts, start)) * free
        if overlap.max(initial=0) > 0:
            partner[i] = overlap.argmax()
            free[partner[i]] = False
    return partner
