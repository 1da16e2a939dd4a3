"""The dataset of Angelopoulos et al., whose only labels are the gaze targets in frames' names."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evpupil.datasets.dataset import TRUTH_FILE, Dataset, Source
from evpupil.datasets.frames import list_frames
from evpupil.datasets.layouts import Layout
from evpupil.io.tables import read_table

_FRAME = re.compile(
    r"(?P<frame>\d{1,9})_(?P<row>-?\d+)_(?P<column>-?\d+)_(?P<kind>s|p|st)_(?P<t_us>\d{1,18})\.png",
    re.IGNORECASE,
)
_STIMULI = {"s": "saccade", "p": "pursuit", "st": "pause"}
_EYE_CLOSED = {"open": 0.0, "partly": np.nan, "closed": 1.0}
_EYE = r"/user(?P<user>\d+)/(?P<eye>[01])/"
_LAYOUT = Layout(
    "eye_data/user4/0/events.aerdat (users 1 to 3 had another rig and are left out)",
    "user{user}_{eye}",
    {
        "events": _EYE + r"events\.aerdat",
        "frames": _EYE + "frames",
        "truth": _EYE + re.escape(TRUTH_FILE),
    },
    eyes={"0": "left", "1": "right"},
    first_user=4,
)


def find(dataset: str, root: Path, participant: str | None) -> list[Source]:
    """The recordings, each with its `user9_reference.csv` if one lies beside `eye_data`."""
    beside = root.parent if root.name == "eye_data" else root
    sources = []
    for source in _LAYOUT.find(dataset, root, participant):
        side = "_right" if source.eye == "right" else ""
        file = beside / f"user{source.participant}{side}_reference.csv"
        sources.append(replace(source, reference=file if file.exists() else None))
    return sources


def read_frames(folder: Path) -> pd.DataFrame:
    """`frame`, `t_us`, `file`, `stimulus` and the target in screen pixels, NaN in pauses."""
    names = list_frames(folder, _FRAME, "94_540_1122_s_237060314.png")
    stimulus = names["kind"].str.lower().map(_STIMULI).astype(str)
    return names[["frame", "t_us", "file"]].assign(
        target_x_px=names["column"].astype(float).mask(stimulus == "pause"),
        target_y_px=names["row"].astype(float).mask(stimulus == "pause"),
        stimulus=stimulus,
    )


def read_reference(path: Path) -> pd.DataFrame:
    """From the columns `t` (as in the frame's name), `eye` (open, partly or closed), `x`, `y`."""
    names = {"t_us": ["t"], "x_px": ["x"], "y_px": ["y"], "closed": ["eye"]}
    table = read_table(path, names, words=_EYE_CLOSED, filled=["t_us"]).astype({"t_us": "int64"})
    table.loc[table["closed"] != 0, ["x_px", "y_px"]] = np.nan
    return table.sort_values("t_us")


DATASET = Dataset(
    name="angelopoulos",
    title="Angelopoulos",
    licence="None stated for the data",
    credit="Angelopoulos et al. 2021",
    url="https://github.com/aangelopoulos/event_based_gaze_tracking",
    find=find,
    sensor=(346, 260),
    expected={"events": "there is no events.aerdat", "frames": "there are no frames"},
    read_frames=read_frames,
    read_reference=read_reference,
    has_gaze_targets=True,
    development=("user9_left",),
    simulated=lambda user, _: [(_LAYOUT.called(user, "left"), "left", "events.aerdat")],
)
