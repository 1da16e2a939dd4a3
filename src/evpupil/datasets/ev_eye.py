"""EV-Eye (Zhao et al. 2023): its frames, hand-drawn ellipses and masks."""

import csv
import json
import math
import re
from collections import defaultdict
from itertools import dropwhile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.frames import list_frames, parse_names, repair_times
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError

WIDTH, HEIGHT = 346, 260
_FRAME = re.compile(r"(?P<frame>\d{1,9})_(?P<t_us>\d{1,18})\.png", re.IGNORECASE)
_SHAPE = "region_shape_attributes"


def read_frames(folder: Path) -> pd.DataFrame:
    """`frame`, `t_us` as named, and `file`."""
    return list_frames(folder, _FRAME, "000001_1658487135857580.png")


def read_labels(path: Path, first_event_us: int | None = None) -> pd.DataFrame:
    """`frame`, repaired `t_us` and the pupil's ellipse, from either kind of label file.

    Both are exports of the VGG Image Annotator, with a row for every frame. Where a frame has
    two ellipses, the larger is the iris.
    """
    shapes = _read_shapes(path)
    frames = parse_names(shapes, _FRAME)
    if unknown := [file for file in shapes if shapes[file] and not _FRAME.fullmatch(file)]:
        raise InputError(f"{path}: {unknown[0]!r} is not a name like 000010_1657711084817717.png")
    frames = repair_times(frames, first_event_us)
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
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    table = list(dropwhile(lambda line: _SHAPE not in line.lower(), lines))
    if not table:
        raise InputError(f"{path} has no column {_SHAPE}, so it is not one of EV-Eye's label files")
    shapes: dict[str, list[Ellipse]] = defaultdict(list)
    number = 0
    try:
        reader = csv.reader(table, delimiter=csv.Sniffer().sniff(table[0], ",;\t|").delimiter)
        header = [name.strip().lower() for name in next(reader)]
        file_at, shape_at = header.index("filename"), header.index(_SHAPE)
        for number, row in enumerate(reader, 1):  # noqa: B007 (the message needs it)
            if any(cell.strip() for cell in row):
                shapes[row[file_at].strip()] += _ellipses(json.loads(row[shape_at].strip() or "{}"))
    except (csv.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        line = len(lines) - len(table) + 1 + number
        raise InputError(f"{path}, line {line}: not a row of labels ({error!r})") from error
    return shapes


def _ellipses(shape: dict) -> list[Ellipse]:
    """`rx` and `ry` are semi-axes in either order, and `theta` turns `rx`, in radians."""
    if shape.get("name") not in ("ellipse", "circle"):
        return []
    rx, ry = (shape["r"],) * 2 if "r" in shape else (shape["rx"], shape["ry"])
    angle = math.degrees(shape.get("theta", 0))
    return [Ellipse.from_axes(shape["cx"], shape["cy"], 2 * rx, 2 * ry, angle)]
