"""Tiles for the galleries: a frame or a window of events, with ellipses over it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.report.charts import data_uri
from evpupil.samples.shards import Windows
from evpupil.tracking.sits import sits
from evpupil.tracking.thesis.settings import SitsSettings

# What OFF and ON events take from white, as blue, green and red: they show blue and red.
_INKS = np.array([[60, 170, 235], [215, 200, 40]])
_DOT_PX = 3


class Tile(NamedTuple):
    """Part of a picture, and its place in pixels. Each ellipse is keyed by its CSS class."""

    image: str
    left: int
    top: int
    width: int
    height: int
    ellipses: Mapping[str, Ellipse]
    caption: str


def tile(image: NDArray[np.uint8], caption: str, **ellipses: pd.Series) -> Tile:
    """The part of a grey or BGR image around those of the ellipses that are not NaN.

    A centre alone is drawn as a dot. The part is half as wide as the sensor, or as much more as
    holds them all.
    """
    known = {
        kind: Ellipse(*np.nan_to_num(np.array(row, float), nan=_DOT_PX))
        for kind, row in ellipses.items()
        if pd.notna(row.iloc[0])
    }
    points = np.concatenate([ellipse.outline() for ellipse in known.values()])
    sensor = np.array(image.shape[1::-1])
    size = (sensor * np.clip(1.2 * (np.ptp(points, axis=0) / sensor).max(), 0.5, 1)).astype(int)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    left, top = (middle - size / 2).clip(0, sensor - size).astype(int).tolist()
    width, height = size.tolist()
    part = image[top : top + height, left : left + width]
    content = cv2.imencode(".png", part, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()
    return Tile(data_uri(content, "png"), left, top, width, height, known, caption)


def surface(sample: pd.DataFrame, config: Mapping[str, Any]) -> NDArray[np.uint8]:
    """The SITS of one row of the samples' index, as a BGR image."""
    # The root keeps old events visible, which are a hundredth of the newest.
    values = sits(Windows(sample)[0], SitsSettings(**config["sits"])) ** 0.3
    return (255 - np.tensordot(values, _INKS, (0, 0))).clip(0, 255).astype(np.uint8)
