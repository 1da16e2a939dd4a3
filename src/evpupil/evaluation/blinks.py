"""The stage that scores the box rule and the default tracker's blinks side by side."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evpupil.datasets.gaze_frames import GazeFrames
from evpupil.datasets.recording import Recording
from evpupil.evaluation.references import references
from evpupil.evaluation.tables import Scorecard, Trial, origin
from evpupil.io.tracks.reading import read_track
from evpupil.metrics import flag_scores
from evpupil.samples.storage import stack
from evpupil.tracking.methods import DEFAULT_METHOD
from evpupil.tracks import rows_at

_PLOTTED_US = 10_000_000
_LABEL_HOLDS_US = 20_000  # Half the period of the sparsest reference, which has 25 frames a second.


def score_blinks(
    recordings: Sequence[Path],
    frames: Sequence[Path],
    tracks: Sequence[Path],
    exposure_offset_us: int,
    output: Path,
) -> None:
    """Score each one's latest verdict at every moment that a reference calls open or closed.

    Args:
        recordings, frames, tracks: Of each recording, in the same order.
    """
    card, details = Scorecard(), []
    for recording, folder, path in zip(map(Recording, recordings), frames, tracks, strict=True):
        found = references(recording, exposure_offset_us)
        told = {name: table.dropna(subset="closed") for name, table in found.items()}
        name = next((name for name, table in told.items() if len(table)), None)
        if name is None or not recording.has_events:
            reason = f"{recording.name} lacks events, or labels that say when the eye is closed."
            card.skip(recording.dataset, "blink", reason, "box_rule")
            continue
        boxed, track, reference = GazeFrames(folder), read_track(path), told[name]
        verdicts = {
            "box_rule": rows_at(boxed.index, reference["t_us"])["blink"].eq(True),
            DEFAULT_METHOD: rows_at(track, reference["t_us"])["state"].eq("blink"),
        }
        for method, said in verdicts.items():
            trial = Trial.on(recording, "blink", method, "side_by_side", name)
            card.add(trial, flag_scores(said, reference["closed"]), recording.participant)
        details.append(_around_first_blink(boxed, track, reference).assign(**origin(recording)))
    card.write(output, blinks=stack(details, ["dataset"]))


def _around_first_blink(
    frames: GazeFrames, track: pd.DataFrame, reference: pd.DataFrame
) -> pd.DataFrame:
    """Both verdicts and the nearest label at each voxel grid around the first blink, for a plot."""
    index = frames.index.drop_duplicates("t_us")
    closed_us = reference.loc[reference["closed"] == 1, "t_us"]
    start_us = max([index["t_us"].min(), *(closed_us.head(1) - _PLOTTED_US // 2)])
    index = index[index["t_us"].between(start_us, start_us + _PLOTTED_US)]
    rows = pd.merge_asof(
        index[["t_us", "box_events", "blink"]].rename(columns={"blink": "box_rule"}),
        reference[["t_us", "closed"]],
        on="t_us",
        direction="nearest",
        tolerance=_LABEL_HOLDS_US,
    )
    rows[DEFAULT_METHOD] = rows_at(track, rows["t_us"])["state"].eq("blink")
    return rows.assign(threshold=frames.threshold)
