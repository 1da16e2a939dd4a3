"""Tiles for the galleries: a frame or a window of events, with ellipses over it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.report.charts import data_uri
from evpupil.samples.shards import iter_events
from evpupil.tracking.sits import sits
from evpupil.tracking.thesis.settings import SitsSettings

# What OFF and ON events take from white, as blue, green and red: they show blue and red.
_INKS = np.array([[60, 170, 235], [215, 200, 40]])


class Tile(NamedTuple):
    """A picture. Each ellipse is keyed by its class in the style sheet."""

    image: str
    width: int
    height: int
    ellipses: Mapping[str, Ellipse]
    caption: str


def tile(image: NDArray[np.uint8], caption: str, **ellipses: pd.Series) -> Tile:
    """A grey or BGR image, under those of the ellipses that are not NaN."""
    content = cv2.imencode(".png", image, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()
    known = {kind: Ellipse(*row) for kind, row in ellipses.items() if row.notna().all()}
    return Tile(data_uri(content, "png"), image.shape[1], image.shape[0], known, caption)


def surface(sample: pd.DataFrame, settings: SitsSettings) -> NDArray[np.uint8]:
    """The SITS of one row of the samples' index, as a BGR image."""
    # The root keeps old events visible, which are a hundredth of the newest.
    values = sits(next(iter_events(sample)), settings) ** 0.3
    return (255 - np.tensordot(values, _INKS, (0, 0))).clip(0, 255).astype(np.uint8)
