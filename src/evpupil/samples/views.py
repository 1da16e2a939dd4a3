"""Random views of samples, as the default tracker would meet them, for training its network."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba import prange
from numba.typed import List
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.ellipse import Ellipse
from evpupil.samples.shards import Windows, unpack
from evpupil.tracking.default.detector import OTHER, QUIET, SCENES
from evpupil.tracking.default.view import BANDS, CHANNELS, PUPILS_ACROSS, SIDE, SPAN, count_events

WHOLE_SHARE = 0.25
"""The share of views that take in the whole sensor. The rest are close to the pupil."""

_DISTURBANCE = np.dtype(
    [
        ("still", float),  # The newest events, this many, are noise: the eye has kept still since.
        ("noise_share", float),  # Of the older events.
        ("thinning", float),  # One of this many events is kept, as by a less sensitive sensor.
        ("depth", float),  # The recording began only this many events ago.
        ("on_share", float),  # Of the noise.
        ("spot_share", float),  # Of the noise, from one spot: a lamp, or a clump of warm pixels.
        ("spot", float, 3),  # Its corner and its side, as shares of the sensor.
        ("seed", np.uint64),
    ]
)


class Views(NamedTuple):
    """A batch of arrays or tensors, with its truth in cells from each view's centre."""

    counts: Any  # uint8 (batch, SIDE, SIDE, CHANNELS)
    ellipse: Any  # (batch, 5), as in `Sighting`; meaningless unless the scene is an eye.
    visible: Any  # NaN where it is not known.
    scene: Any  # Indices into `SCENES`.
    cell_px: Any
    close: Any  # False for a view of the whole sensor.


class ViewMaker:
    """Draws the rows of a samples index that has the columns `scene` and `visible`."""

    def __init__(self, index: pd.DataFrame) -> None:
        self._windows = Windows(index)
        self._packed = List(self._windows.packed)
        self._sensor = index[["width", "height"]].to_numpy(float)
        self._visible = index["visible"].to_numpy(np.float32)
        self._scene = index["scene"].map(SCENES.index).to_numpy(np.int64)
        # Scenes without an eye get a made-up pupil, to have a place and a size to look at.
        ellipse = index[list(Ellipse._fields)].to_numpy(float)
        made_up = np.random.default_rng(0).random(ellipse.shape) * self._sensor[:, [0, 1, 0, 0, 0]]
        made_up[:, 2:] = made_up[:, 2:3] / 6 + 15
        self._ellipse = np.where(np.isnan(ellipse), made_up, ellipse)

    def __call__(self, rows: NDArray, rng: np.random.Generator, disturb: bool = True) -> Views:
        """One view of each row. `disturb` thins the events and adds noise."""
        random, sensor = _Random(rng, len(rows)), self._sensor[rows]
        x, y, major, minor, angle = self._ellipse[rows].T
        close = ~random.chance(WHOLE_SHARE)
        reach = major * random.log_uniform(0.03, 0.6) * (1 + 3 * random.chance(0.05))
        centre = np.where(
            close, rng.normal([x, y], reach), sensor.T * rng.normal(0.5, 0.08, (2, len(rows)))
        )
        close_px = major * PUPILS_ACROSS * rng.lognormal(0, random.log_uniform(0.1, 0.45))
        whole_px = sensor.max(1) * random.log_uniform(0.75, 1.5)
        cell = (np.where(close, close_px, whole_px) / SIDE).clip(1)
        # Cameras are mostly upright, but are also mounted sideways or upside down.
        turn = rng.normal(0, np.where(random.chance(0.12), 10, 0.15)) * random.chance(0.8)
        mirror = 1 - 2 * random.chance(0.5)
        cos, sin = np.cos(turn) / cell, np.sin(turn) / cell
        matrix = np.array([[mirror * cos, -sin], [mirror * sin, cos]]).transpose(2, 0, 1).copy()

        twice_angle, stretch = 2 * (mirror * np.radians(angle) + turn), np.log(major / minor) / 2
        place = np.einsum("nij,jn->in", matrix, np.array([x, y]) - centre)
        size = np.log(np.sqrt(major * minor) / cell)
        shape = size, stretch * np.cos(twice_angle), stretch * np.sin(twice_angle)
        ellipse = np.column_stack([*place, *shape]).astype(np.float32)

        disturbance = _disturbance(random, rng, disturb)
        windows = self._windows
        located = windows.shard[rows], windows.starts[rows], windows.stops[rows]
        counts = _draw(self._packed, *located, sensor, centre.T.copy(), matrix, disturbance)
        scene = np.where(np.abs(place).max(0) > SIDE / 2, OTHER, self._scene[rows])
        scene[disturbance["still"] >= disturbance["depth"]] = QUIET
        return Views(counts, ellipse, self._visible[rows], scene, cell, close)


class _Random(NamedTuple):
    """One draw for each sample of a batch."""

    rng: np.random.Generator
    samples: int

    def log_uniform(self, low: float, high: float) -> NDArray[np.float64]:
        return np.exp(self.rng.uniform(math.log(low), math.log(high), self.samples))

    def chance(self, probability: float) -> NDArray[np.bool_]:
        return self.rng.random(self.samples) < probability


def _disturbance(random: _Random, rng: np.random.Generator, disturb: bool) -> NDArray[np.void]:
    drawn = np.zeros(random.samples, _DISTURBANCE)
    drawn["still"] = random.log_uniform(200, 4 * SPAN) * random.chance(0.1 * disturb)
    drawn["noise_share"] = random.log_uniform(0.01, 0.8) * random.chance(0.3 * disturb)
    drawn["thinning"] = random.log_uniform(1, 4) ** random.chance(0.25 * disturb)
    drawn["depth"] = np.where(random.chance(0.2 * disturb), random.log_uniform(300, SPAN), SPAN)
    drawn["on_share"] = rng.uniform(0.1, 0.9, random.samples)
    drawn["spot_share"] = random.log_uniform(0.02, 0.5) * random.chance(0.3)
    corner = rng.uniform(0.2, 0.8, (random.samples, 2))
    drawn["spot"] = np.column_stack([corner, random.log_uniform(0.002, 0.03)])
    drawn["seed"] = rng.integers(2**63, size=random.samples)
    return drawn


_unpack = compiled(inline="always")(unpack)


@compiled(parallel=True)
def _draw(
    shards: list[NDArray],
    shard: NDArray,
    starts: NDArray,
    stops: NDArray,
    sensor: NDArray,
    centre: NDArray,
    matrix: NDArray,
    disturbance: NDArray,
) -> NDArray[np.uint8]:
    counts = np.empty((len(starts), SIDE, SIDE, CHANNELS), np.uint8)
    for n in prange(len(starts)):
        u, v, polarity = (
            np.empty(SPAN, np.float32),
            np.empty(SPAN, np.float32),
            np.empty(SPAN, np.uint8),
        )
        how, (width, height), ((uu, uv), (vu, vv)) = disturbance[n], sensor[n], matrix[n]
        pace = (1 - how.noise_share) * how.thinning
        depth = int(min(how.depth, how.still + (stops[n] - starts[n]) / pace))
        packed, bits = shards[shard[n]], how.seed
        for first, last, step in BANDS:
            for age in range(first, min(last, depth), step):
                bits = bits * np.uint64(6364136223846793005) + np.uint64(1)
                if age < how.still or _share(bits, 52) < how.noise_share:
                    x, y = _share(bits, 40), _share(bits, 28)
                    if _share(bits, 16) < how.spot_share:
                        x, y = how.spot[0] + x * how.spot[2], how.spot[1] + y * how.spot[2]
                    column, row, brighter = (
                        int(x * width),
                        int(y * height),
                        _share(bits, 8) < how.on_share,
                    )
                else:
                    column, row, brighter = _unpack(
                        packed[stops[n] - 1 - int((age - how.still) * pace)]
                    )
                dx, dy, i = column - centre[n, 0], row - centre[n, 1], SPAN - 1 - age
                u[i], v[i], polarity[i] = uu * dx + uv * dy, vu * dx + vv * dy, brighter
        counts[n] = count_events(u, v, polarity, SPAN, depth, 0.0, 0.0, 1.0)[0]
    return counts


@compiled(inline="always")
def _share(bits: np.uint64, shift: int) -> float:
    """Twelve of the random bits, as a number from 0 up to 1."""
    return (bits >> np.uint64(shift) & np.uint64(4095)) / 4096
