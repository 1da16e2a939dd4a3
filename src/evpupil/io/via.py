"""The VGG Image Annotator's csv: shapes on pictures, and those of `evpupil label` as labels."""

import json
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.io.tables import read_table

SHAPE = "region_shape_attributes"
"""A column that only such a file has."""

_COLUMNS = {"file": ("filename",), "shape": (SHAPE,)}
_PICTURE = r"_(?P<t_us>-?\d{1,18})us_x(?P<zoom>[1-9]\d{0,3})\.png"
_NAME = re.compile(r"(?P<name>.*)" + _PICTURE, re.IGNORECASE)
_LABELS = ".labels.csv"

type Shape = dict[str, Any]


def picture_name(recording: str, t_us: int, zoom: int) -> str:
    """Of a picture of the events up to a time, with `zoom` pixels for each of the sensor's."""
    return f"{recording}_{t_us:09d}us_x{zoom}.png"


def read_shapes[T](path: Path, convert: Callable[[Shape], T]) -> Iterator[tuple[str, T]]:
    """Each row's picture and its converted shape, which is empty if nothing was drawn."""
    for file, shape in read_table(path, _COLUMNS, text=_COLUMNS).to_numpy():
        try:
            yield file, convert(json.loads(shape or "{}"))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: the shape on {file} is broken ({error!r})") from error


def ellipse_of(shape: Shape) -> Ellipse | None:
    """`rx` and `ry` are semi-axes in either order, and `theta` turns `rx`, in radians."""
    if shape.get("name") not in ("ellipse", "circle"):
        return None
    rx, ry = (shape["r"],) * 2 if "r" in shape else (shape["rx"], shape["ry"])
    angle = math.degrees(shape.get("theta", 0))
    return Ellipse.from_axes(shape["cx"], shape["cy"], 2 * rx, 2 * ry, angle)


def has_marked_pictures(path: str | os.PathLike[str]) -> bool:
    """Whether a file is the annotator's export about pictures from `evpupil label`."""
    with Path(path).open("rb") as file:
        start = file.read(4096).lower()
    return SHAPE.encode() in start and bool(re.search(_PICTURE.encode(), start))


def read_marks(path: Path) -> pd.DataFrame:
    """`t_us`, the ellipse in the sensor's pixels and `closed`, for each picture with a shape.

    An export about several recordings gives the labels of the one that it is named after.
    """
    rows = []
    for file, mark in read_shapes(path, _mark):
        if not (match := _NAME.fullmatch(file)):
            raise InputError(f"{path}: {file!r} is not a name that `evpupil label` gave")
        if mark:
            x, y, major, minor = (value / int(match["zoom"]) for value in mark[:4])
            # The annotator counts from a pixel's corner, and we from its centre.
            pupil = x - 0.5, y - 0.5, major, minor, mark.angle_deg
            rows.append((_key(match["name"]), file, int(match["t_us"]), *pupil, math.isnan(x)))
    table = pd.DataFrame(rows, columns=["name", "file", "t_us", *Ellipse._fields, "closed"])
    if table.empty:
        raise InputError(f"{path}: nothing is drawn on any picture")
    if table["name"].nunique() > 1:
        table = table[table["name"] + _LABELS == _key(path.name)]
    if table.empty:
        raise InputError(f"{path} is about several recordings; name it NAME{_LABELS} after one")
    if (twice := table["file"].duplicated()).any():
        raise InputError(f"{path}: {table['file'][twice].iloc[0]} has several shapes; keep one")
    return table.drop(columns=["name", "file"]).astype({"closed": float})


def _mark(shape: Shape) -> Ellipse | None:
    """The pupil, of which a closed eye has only NaN, and a point only the centre."""
    unknown = math.nan, math.nan, math.nan
    match shape.get("name"):
        case None:
            return None
        case "polyline":
            return Ellipse(math.nan, math.nan, *unknown)
        case "point":
            return Ellipse(float(shape["cx"]), float(shape["cy"]), *unknown)
        case "rect":
            x, y = shape["x"] + shape["width"] / 2, shape["y"] + shape["height"] / 2
            return Ellipse(x, y, *unknown)
    if pupil := ellipse_of(shape):
        return pupil
    raise ValueError(f"draw a point, an ellipse or a polyline, not a {shape['name']}")


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
