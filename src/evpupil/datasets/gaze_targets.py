"""Gaze labels from frames that name a target: where it was, and when that counts."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.gaze.screen import Screen
from evpupil.gaze.settings import TargetSettings
from evpupil.gaze.targets import POSITION

SCREEN = Screen(1920, 1080, width_mm=885.5, height_mm=498.1, distance_mm=400)
"""The rig's 40-inch screen, which spans 96 by 64 degrees."""

_LONGEST_FRAME_GAP_US = 100_000


def target_log(frames: pd.DataFrame) -> pd.DataFrame:
    """`t_us`, `x_px`, `y_px` (NaN in pauses) and `stimulus`, from `Recording.frames()`."""
    names = {"target_x_px": "x_px", "target_y_px": "y_px"}
    log = frames.rename(columns=names).reindex(columns=["t_us", *POSITION, "stimulus"])
    return log.sort_values("t_us", kind="stable", ignore_index=True)


def gaze_labels(log: pd.DataFrame, t_us: NDArray, settings: TargetSettings) -> pd.DataFrame:
    """What the eye should be looking at, at each time.

    Returns:
        `x_px` and `y_px`, which are NaN in pauses, beyond the log, and while the eye is still on
        its way after a jump; `scored`, where it has also had time to settle; and `part`, the
        within-user protocol's `train`, `validation` or `test`. Parts are unbroken stretches of
        each stimulus, and never share a showing of a target. Each opens with unlabelled frames,
        so labelled neighbours never fall into different parts.
    """
    if log.empty:
        log = pd.DataFrame({"t_us": [0], "x_px": np.nan, "y_px": np.nan, "stimulus": "pause"})
    stimulus = log["stimulus"].fillna("pause")
    moved = log[POSITION].diff().ne(0).any(axis=1)
    jumped = (stimulus != stimulus.shift()) | (moved & (stimulus == "saccade"))

    progress = stimulus.groupby(stimulus).cumcount() / stimulus.map(stimulus.value_counts())
    progress = progress.where(jumped | (stimulus == "pursuit")).ffill()
    test_from = 1 - settings.test_share
    stage = np.digitize(progress, [test_from - settings.validation_share, test_from])
    began_us = log["t_us"].where(jumped | (np.diff(stage, prepend=-1) != 0)).ffill().to_numpy()

    rows = np.maximum(np.searchsorted(log["t_us"], t_us, side="right") - 1, 0)
    since_ms = (t_us - began_us[rows]) / 1000
    current = t_us - log["t_us"].to_numpy()[rows] <= _LONGEST_FRAME_GAP_US
    positions = log[POSITION].to_numpy(float)[rows]
    positions[~current | (since_ms < settings.arrival_ms)] = np.nan
    return pd.DataFrame(positions, columns=POSITION).assign(
        scored=np.isfinite(positions[:, 0]) & (since_ms >= settings.settle_ms),
        part=np.take(["train", "validation", "test"], stage[rows]),
    )
