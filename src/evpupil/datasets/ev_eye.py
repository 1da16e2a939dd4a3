"""EV-Eye (Zhao et al. 2023): its frames, hand-drawn ellipses and masks."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.dataset import TRUTH_FILE, Amounts, Dataset, Size, Span
from evpupil.datasets.frames import list_frames, parse_names, repair_times
from evpupil.datasets.layouts import Layout
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.io import via

WIDTH, HEIGHT = 346, 260
_FRAME = re.compile(r"(?P<frame>\d{1,9})_(?P<t_us>\d{1,18})\.png", re.IGNORECASE)
_SESSION = r"/user(?P<user>\d+)/(?:[^/]+/)*?(?P<eye>left|right)/(?:[^/]+/)*?"
_SESSION += r"session_(?P<session>\d+_\d+_\d+)/(?:[^/]+/)*?"
_LAYOUT = Layout(
    "raw_data/Data_davis/user1/left/session_1_0_2/events/events.txt",
    "user{user}_{eye}_{session}",
    {
        "events": _SESSION + r"events\.txt",
        "frames": _SESSION + "frames",
        "labels": _SESSION + r"user_?\d+\.csv",
        "dense_labels": r"/session_(?P<session>\d+_\d+_\d+)/"
        r"(?P<eye>left|right)\d+user(?P<user>\d+)_labelled\.csv",
        "masks": r"/(?P<eye>left|right)/user(?P<user>\d+)_session_(?P<session>\d+_\d+_\d+)\.h5",
        "truth": _SESSION + re.escape(TRUTH_FILE),
    },
    unlisted=("processed_data", "data_davis_predict", "data_tobii"),
)


def read_frames(folder: Path) -> pd.DataFrame:
    """`frame`, `t_us` as named, and `file`."""
    return list_frames(folder, _FRAME, "000001_1658487135857580.png")


def read_labels(path: Path, events: Span | None = None, size: Size | None = None) -> pd.DataFrame:
    """`frame`, repaired `t_us` and the pupil's ellipse, from either kind of label file.

    Both are exports of the VGG Image Annotator, with a row for every frame. Where a frame has
    two ellipses, the larger is the iris.
    """
    shapes = _read_shapes(path)
    frames = parse_names(shapes, _FRAME)
    if unknown := [file for file in shapes if shapes[file] and not _FRAME.fullmatch(file)]:
        raise InputError(f"{path}: {unknown[0]!r} is not a name like 000010_1657711084817717.png")
    frames = repair_times(frames, events[0] if events else None)
    frames = frames.loc[[bool(shapes[file]) for file in frames["file"]]].reset_index(drop=True)
    pupils = [min(shapes[file], key=lambda e: e.major_px * e.minor_px) for file in frames["file"]]
    return frames[["frame", "t_us"]].join(pd.DataFrame(pupils, columns=list(Ellipse._fields)))


def read_masks(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Frames and pupil masks, each (n, 260, 346).

    The masks were drawn on a one-based grid, so they are moved a pixel right and down.
    """
    import h5py  # Slow to import, and most recordings of other datasets never need it.

    try:
        with h5py.File(path) as file:
            shapes = file["data"].shape, file["label"].shape
            if shapes[0] != shapes[1] or shapes[0][:2] != (WIDTH, HEIGHT) or len(shapes[0]) > 3:
                raise InputError(f"{path}: data and label must be (346, 260, n), not {shapes}")
            images, drawn = (np.atleast_3d(file[key][()]).T for key in ("data", "label"))
    except (OSError, KeyError) as error:
        raise InputError(f"{path} is not a whole file of EV-Eye's masks: {error}") from error
    masks = np.zeros(drawn.shape, bool)
    masks[:, 1:, 1:] = drawn[:, :-1, :-1] > 0
    return np.ascontiguousarray(images, np.uint8), masks


def _read_shapes(path: Path) -> dict[str, list[Ellipse]]:
    """The ellipses drawn on each file, which for most files is none."""
    shapes: dict[str, list[Ellipse]] = defaultdict(list)
    for file, ellipse in via.read_shapes(path, via.ellipse_of):
        shapes[file] += [ellipse] if ellipse else []
    return shapes


DATASET = Dataset(
    name="ev_eye",
    title="EV-Eye",
    licence="CC BY-NC 4.0",
    credit="Zhao et al. 2023",
    url="https://github.com/Ningreka/EV-Eye",
    find=_LAYOUT.find,
    sensor=(WIDTH, HEIGHT),
    expected={
        "events": "there is no events.txt",
        "frames": "there are no frames",
        "labels": "no label file holds an ellipse",
        "masks": "there is no .h5 file of masks",
    },
    read_frames=read_frames,
    read_labels=read_labels,
    label_signature=via.SHAPE.encode(),
    read_masks=read_masks,
    trains=True,
    has_gaze_reference=True,
    thesis_recording="user1_left_1_0_2",
    full_scale=Amounts(labelled_frames=9011, recorded_s=60_000),
    simulated=lambda user, plan: [
        (_LAYOUT.called(user, eye, take), eye, "events.txt")
        for eye in plan["eyes"]
        for take in plan["sessions"]
    ],
)
