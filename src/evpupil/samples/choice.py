"""Choosing the frames to annotate, so that the other million and a half are never opened."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.recording import Recording
from evpupil.datasets.settings import Users
from evpupil.samples.settings import ChoiceSettings, SplitSettings
from evpupil.samples.storage import write_table

log = logging.getLogger(__name__)

_COLUMNS = ["dataset", "recording", "user", "frame", "frame_t_us", "file", "width", "height"]


def choose_frames(
    recordings: Iterable[Path],
    output: Path,
    settings: ChoiceSettings,
    split: SplitSettings,
    users: Users,
    seed: int,
) -> None:
    """Draw frames at random from those that have events around them and no label.

    Writes a table, by recording and time, of `dataset`, `recording`, `user`, `frame`,
    `frame_t_us` (the time in its name, repaired), `file`, `width`, `height` and `split`.
    """
    usable = sorted((r for r in map(Recording, recordings) if r.has_events), key=repr)
    random = np.random.default_rng(seed)
    seen = _draw([r for r in usable if r.user in users.train], settings.frames, random)
    unseen = _draw([r for r in usable if r.user in users.unseen], settings.unseen_frames, random)
    seen["split"] = split_names((np.arange(len(seen)) + 0.5) / max(len(seen), 1), split)
    unseen["split"] = "unseen"
    chosen = pd.concat([part for part in (seen, unseen) if len(part)] or [seen])
    log.info("chose %d frames of training users and %d of unseen users", len(seen), len(unseen))
    write_table(output, chosen.sort_values(["dataset", "recording", "frame"]))


def split_names(draws: NDArray | float, split: SplitSettings) -> NDArray[np.str_]:
    """The split of each sample, from its uniform draw between 0 and 1."""
    edges = np.cumsum([split.validation_share, split.seen_share])
    return np.take(["validation", "seen", "train"], np.searchsorted(edges, draws, side="right"))


def _draw(recordings: list[Recording], count: int, random: np.random.Generator) -> pd.DataFrame:
    """Up to `count` of the recordings' candidate frames, in random order."""
    tables = [table for table in map(_candidates, recordings) if len(table)]
    if not tables:
        return pd.DataFrame(columns=_COLUMNS)
    frames = pd.concat(tables, ignore_index=True)
    return frames.iloc[random.permutation(len(frames))[:count]].reset_index(drop=True)


def _candidates(recording: Recording) -> pd.DataFrame:
    frames = recording.frames().rename(columns={"t_us": "frame_t_us"})
    checks = recording.checks
    among_events = frames["frame_t_us"].between(checks["first_t_us"], checks["last_t_us"])
    # Labelled frames teach the annotator and judge the trackers, so they make no samples.
    labelled = frames["frame"].isin(recording.labels(0)["frame"])
    return frames[among_events & ~labelled].assign(
        dataset=recording.dataset,
        recording=recording.name,
        user=recording.user,
        width=recording.width,
        height=recording.height,
    )[_COLUMNS]
