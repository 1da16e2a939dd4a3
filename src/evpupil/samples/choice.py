"""Choosing the frames to annotate and the labels to learn from, and dividing them among splits."""

import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.recording import Recording
from evpupil.datasets.settings import Users
from evpupil.samples.settings import ChoiceSettings, SplitSettings
from evpupil.samples.storage import stack, write_table

log = logging.getLogger(__name__)

_COLUMNS = ["dataset", "recording", "participant", "frame", "frame_t_us", "file", "width", "height"]


def choose_frames(
    recordings: Iterable[Path],
    output: Path,
    settings: ChoiceSettings,
    split: SplitSettings,
    users: Mapping[str, Users],
    seed: int,
) -> None:
    """Draw frames at random from those that have events around them and no label.

    Only these are ever opened. Each dataset in `users` has a draw of its own.

    Writes a table, by recording and time, of `dataset`, `recording`, `participant`, `frame`,
    `frame_t_us` (the time in its name, repaired), `file`, `width`, `height` and `split`.
    """
    opened, tables = list(map(Recording, recordings)), []
    for dataset, listed in users.items():
        members = [recording for recording in opened if recording.dataset == dataset]
        seen, unseen = _draw(members, _frames, settings, listed, seed)
        seen["split"] = split_names((np.arange(len(seen)) + 0.5) / max(len(seen), 1), split)
        log.info("%s: %d frames to learn from, %d held out", dataset, len(seen), len(unseen))
        tables += [seen, unseen.assign(split="unseen")]
    chosen = stack(tables).reindex(columns=[*_COLUMNS, "split"])
    write_table(output, chosen.sort_values(["dataset", "recording", "frame"]))


def choose_labels(
    recordings: list[Recording],
    settings: ChoiceSettings,
    split: SplitSettings,
    users: Users,
    seed: int,
) -> pd.DataFrame:
    """Draw labels of an open eye, as rows of an index of samples, by recording and time.

    Neighbouring labels share their events, so each recording is divided into stretches of time:
    first for training, then for validation, then for the test on seen participants.
    """
    seen, unseen = _draw(recordings, _labels, settings, users, seed)
    if len(seen):
        times = seen.groupby("recording")["t_us"]
        progress = (times.rank() - 0.5) / times.transform("size")
        seen["split"] = split_names(
            (progress + split.validation_share + split.seen_share) % 1, split
        )
    order = ["recording", "t_us"]
    return stack([seen, unseen.assign(split="unseen")], order).sort_values(order)


def split_names(draws: NDArray | pd.Series | float, split: SplitSettings) -> NDArray[np.str_]:
    """The split of each sample, from its uniform draw between 0 and 1."""
    edges = np.cumsum([split.validation_share, split.seen_share])
    return np.take(["validation", "seen", "train"], np.searchsorted(edges, draws, side="right"))


def _draw(
    recordings: list[Recording],
    candidates: Callable[[Recording], pd.DataFrame],
    settings: ChoiceSettings,
    users: Users,
    seed: int,
) -> list[pd.DataFrame]:
    """The training participants' candidates, then the held-out ones', each in random order."""
    random, drawn = np.random.default_rng(seed), []
    for role, count in (("train", settings.frames), ("unseen", settings.unseen_frames)):
        rows = stack(
            candidates(r).assign(dataset=r.dataset, recording=r.name, participant=r.participant)
            for r in sorted(recordings, key=repr)
            if r.has_events and users.role(r.participant) == role
        )
        drawn.append(rows.iloc[random.permutation(len(rows))[:count]].reset_index(drop=True))
    return drawn


def _frames(recording: Recording) -> pd.DataFrame:
    frames = _among_events(recording, recording.frames())
    # Labelled frames teach the annotator and judge the trackers, so they make no samples.
    frames = frames[~frames["frame"].isin(recording.labels(0)["frame"])]
    size = {"width": recording.width, "height": recording.height}
    return frames.rename(columns={"t_us": "frame_t_us"}).assign(**size)


def _labels(recording: Recording) -> pd.DataFrame:
    labels = _among_events(recording, recording.labels(0))
    return labels[~labels["closed"]].dropna(subset="x_px").drop(columns=["closed", "dense"])


def _among_events(recording: Recording, table: pd.DataFrame) -> pd.DataFrame:
    checks = recording.checks
    return table[table["t_us"].between(checks["first_t_us"], checks["last_t_us"])]
