"""Donuts: the band along a pupil's outline, where its movement makes events."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.events import Events
from evpupil.samples.settings import DonutSettings
from evpupil.samples.storage import read_arrays, read_table, write_arrays


def outline_distance(dx: Any, dy: Any, a: Any, b: Any, cos: Any, sin: Any) -> Any:
    """How far points at (dx, dy) from an ellipse's centre lie from its outline, in pixels.

    The ellipse has semi-axis `a` along (cos, sin) and `b` across. The estimate is of first order:
    exact for a circle, and close near any outline. It is plain arithmetic, so that it serves
    NumPy arrays here and PyTorch tensors in training, and one definition draws every donut.
    """
    uu = ((cos * dx + sin * dy) / a) ** 2
    vv = ((cos * dy - sin * dx) / b) ** 2 + 1e-6  # Keeps the centre itself from 0/0.
    radius = (uu + vv) ** 0.5
    return abs(radius - 1) * radius / (uu / a**2 + vv / b**2) ** 0.5


def donut_pixels(ellipse: Ellipse, width: int, height: int, thickness_px: float) -> NDArray:
    """The pixels within half the thickness of the outline, each as y x width + x, rising."""
    reach = ellipse.major_px / 2 + thickness_px
    x, y = (
        np.arange(max(math.floor(centre - reach), 0), min(math.ceil(centre + reach) + 1, side))
        for centre, side in ((ellipse.x_px, width), (ellipse.y_px, height))
    )
    angle, y = math.radians(ellipse.angle_deg), y[:, None]
    shape = (ellipse.major_px / 2, ellipse.minor_px / 2, math.cos(angle), math.sin(angle))
    distance = outline_distance(x - ellipse.x_px, y - ellipse.y_px, *shape)
    return (y * width + x)[distance <= thickness_px / 2].astype(np.int32)


def donut_ellipses(index: pd.DataFrame) -> NDArray[np.float64]:
    """The ellipse (n, 5) of each sample's donut: its label, or the outline found about a centre."""
    labels = index.reindex(columns=Ellipse._fields).to_numpy(float)
    found = index.reindex(columns=[f"donut_{name}" for name in Ellipse._fields]).to_numpy(float)
    return np.where(np.isnan(labels), found, labels)


def confidence(events: Events, donut: NDArray) -> float:
    """The square root of the share of the donut's pixels that hold an event."""
    struck = np.zeros((events.height, events.width), bool)
    struck[events.y, events.x] = True
    return math.sqrt(struck.ravel()[donut].mean()) if len(donut) else 0.0


def draw_donuts(annotations: Path, output: Path, settings: DonutSettings) -> None:
    """Write the donut of each row of the annotations; a row without a pupil has no pixels."""
    table = read_table(annotations)
    donuts = [
        np.zeros(0, np.int32)
        if math.isnan(values[0])
        else donut_pixels(Ellipse(*values), int(width), int(height), settings.thickness_px)
        for *values, width, height in table[[*Ellipse._fields, "width", "height"]].to_numpy(float)
    ]
    pixels = np.concatenate([np.zeros(0, np.int32), *donuts])
    write_arrays(output, pixels=pixels, stops=np.cumsum([len(d) for d in donuts], dtype=np.int64))


def read_donuts(path: Path) -> list[NDArray]:
    """The `donut_pixels` of each row of the annotations."""
    arrays = read_arrays(path)
    return np.split(arrays["pixels"], arrays["stops"])[:-1]
