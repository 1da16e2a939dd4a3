"""The dataset of Angelopoulos et al., whose only labels are the gaze targets in frames' names."""

import re
from pathlib import Path

import pandas as pd

from evpupil.datasets.frames import list_frames

_FRAME = re.compile(
    r"(?P<frame>\d{1,9})_(?P<row>-?\d+)_(?P<column>-?\d+)_(?P<kind>s|p|st)_(?P<t_us>\d{1,18})\.png",
    re.IGNORECASE,
)
_STIMULI = {"s": "saccade", "p": "pursuit", "st": "pause"}


def read_frames(folder: Path) -> pd.DataFrame:
    """`frame`, `t_us`, `file`, `stimulus` and the target in screen pixels, NaN in pauses."""
    names = list_frames(folder, _FRAME, "94_540_1122_s_237060314.png")
    stimulus = names["kind"].str.lower().map(_STIMULI).astype(str)
    return names[["frame", "t_us", "file"]].assign(
        target_x_px=names["column"].astype(float).mask(stimulus == "pause"),
        target_y_px=names["row"].astype(float).mask(stimulus == "pause"),
        stimulus=stimulus,
    )
