"""Random crops of samples, as the default tracker would meet them, for training its network."""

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
from evpupil.tracking.default.crop import BANDS, CHANNELS, PUPILS_ACROSS, SIDE, SPAN, count_events
from evpupil.tracking.default.detector import OTHER, QUIET, SCENES

WHOLE_SHARE = 0.2
"""The share of crops that take in the whole sensor. The rest are close to the pupil."""

_AUGMENTATION = np.dtype(
    [
        ("still", float),  # The newest events, this many, are noise: the eye has kept still since.
        ("noise_share", float),  # Of the older events.
        ("thinning", float),  # One of this many events is kept, as by a less sensitive sensor.
        ("depth", float),  # The recording began only this many events ago.
        ("on_share", float),  # Of the noise.
        ("spot_share", float),  # Of the noise, from one spot: a lamp, or a clump of warm pixels.
        ("spot", float, 3),  # Its corner and its side, as shares of the sensor.
        ("blur", float),  # Events are scattered over this many cells.
        ("loss", float, 2),  # The shares of OFF and of ON events that the sensor misses.
        ("backwards", bool),  # Time runs the other way, as in the offline tracker's second pass.
        ("inverted", bool),
        ("seed", np.uint64),
    ],
    align=True,
)


class Crops(NamedTuple):
    """A batch of arrays or tensors. The truth is a `Measurement`'s, in cells from the centre."""

    counts: Any  # uint8 (batch, SIDE, SIDE, CHANNELS)
    ellipse: Any  # (batch, 5), meaningless unless the scene is an eye; the shape may be NaN.
    visible: Any  # NaN where it is not known.
    scene: Any  # Indices into `SCENES`.
    context: Any
    inverted: Any
    roll: Any  # (batch, 2)
    cell_px: Any
    close: Any  # False for a crop of the whole sensor.


class CropMaker:
    """Draws the rows of an index of samples.

    These columns are used where they are present: `scene` (or else an open eye), `visible`,
    `roll_deg`, and `side_px`, the width of the crop that suits the row.
    """

    def __init__(self, index: pd.DataFrame) -> None:
        self._windows = Windows(index)
        self._packed = List(self._windows.packed)
        known = index.reindex(columns=["scene", "visible", "roll_deg", "side_px"])
        self._sensor = index[["width", "height"]].to_numpy(float)
        self._visible = known["visible"].to_numpy(np.float32)
        self._scene = known["scene"].astype(object).fillna("open").map(SCENES.index).to_numpy(int)
        self._roll = np.radians(known["roll_deg"].astype(float).fillna(0).to_numpy())
        stops = pd.Series(self._windows.stops)
        self._ends = stops.groupby(index["sequence"].to_numpy()).transform("max").to_numpy()
        # Rows without a place or a size get made-up ones, to have something to crop around.
        self._ellipse = index[list(Ellipse._fields)].to_numpy(float, copy=True)
        made_up = np.random.default_rng(0).random((len(index), 3)) * self._sensor[:, [0, 1, 0]]
        self._ellipse[:, :2] = np.where(
            np.isnan(self._ellipse[:, :2]), made_up[:, :2], self._ellipse[:, :2]
        )
        side_px = known["side_px"].astype(float).fillna(PUPILS_ACROSS * index["major_px"])
        self._side_px = np.where(side_px.isna(), 50 + 0.6 * made_up[:, 2], side_px)

    def __call__(self, rows: NDArray, rng: np.random.Generator, augment: bool = True) -> Crops:
        """One crop of each row. `augment` also changes the events, and the camera's mounting."""
        random, sensor, side_px = _Random(rng, len(rows)), self._sensor[rows], self._side_px[rows]
        x, y, major, minor, angle = self._ellipse[rows].T
        close = ~random.chance(WHOLE_SHARE)
        reach = side_px * random.log_uniform(0.008, 0.15) * (1 + 3 * random.chance(0.05))
        centre = np.where(
            close, rng.normal([x, y], reach), sensor.T * rng.normal(0.5, 0.08, (2, len(rows)))
        )
        close_px = side_px * rng.lognormal(0, random.log_uniform(0.08, 0.45))
        whole_px = sensor.max(1) * random.log_uniform(0.75, 1.5)
        cell = (np.where(close, close_px, whole_px) / SIDE).clip(1)
        # The tracker soon learns how its camera is mounted, so most crops are nearly upright.
        askew = random.chance(np.where(close, 0.12, 0.3) * augment)
        turn = rng.normal(0, np.where(askew, 10, 0.2)) * (askew | random.chance(0.7))
        mirror = 1 - 2 * random.chance(0.5)
        # A squeeze shows the eye from a steeper angle.
        squeeze, along = random.log_uniform(0.55, 1) ** random.chance(0.2 * augment), random.angle()
        matrix = _turning(turn) @ _scaling(mirror, 1, 0) @ _scaling(squeeze, 1, along)
        matrix /= cell[:, None, None]

        place = np.einsum("nij,jn->in", matrix, np.array([x, y]) - centre)
        shape = _shape(matrix @ _scaling(major, minor, np.radians(angle)))
        roll = turn + mirror * self._roll[rows]
        windows, changes = self._windows, _augmentation(random, augment)
        later = self._ends[rows] - windows.stops[rows]
        changes["backwards"] &= later > 500
        changes["inverted"] = random.chance(np.where(close, 0.1, 0.25) * augment)
        available = np.where(changes["backwards"], later, (windows.stops - windows.starts)[rows])
        located = windows.shard[rows], windows.stops[rows], available
        counts = _draw(self._packed, *located, sensor, centre.T.copy(), matrix, changes)
        scene = np.where(np.abs(place).max(0) > SIDE / 2, OTHER, self._scene[rows])
        scene[changes["still"] >= changes["depth"]] = QUIET
        return Crops(
            counts,
            np.column_stack([*place, *shape]).astype(np.float32),
            self._visible[rows],
            scene,
            np.log(side_px / (PUPILS_ACROSS * major)).astype(np.float32),
            changes["inverted"].astype(np.float32),
            np.column_stack([np.cos(roll), np.sin(roll)]).astype(np.float32),
            cell,
            close,
        )


def _turning(angle: Any) -> NDArray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.moveaxis(np.array([[cos, -sin], [sin, cos]]), (0, 1), (-2, -1))


def _scaling(along: NDArray, across: Any, angle: Any) -> NDArray:
    """(n, 2, 2): one scale along the direction `angle`, and another across it."""
    turn = _turning(angle)
    scales = np.stack(np.broadcast_arrays(along, across), -1)[:, None]
    return (turn * scales) @ np.swapaxes(turn, -1, -2)


def _shape(matrix: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Size and stretch, as in `Measurement`, of the images of a circle of unit diameter."""
    (xx, xy), (_, yy) = np.moveaxis(matrix @ matrix.mT, 0, -1)
    mean, half = (xx + yy) / 2, (xx - yy) / 2
    spread = np.hypot(half, xy) + 1e-12
    stretch = np.log((mean + spread) / (mean - spread)) / 4
    return np.log(mean**2 - spread**2) / 4, stretch * half / spread, stretch * xy / spread


class _Random(NamedTuple):
    """One draw for each sample of a batch."""

    rng: np.random.Generator
    samples: int

    def log_uniform(self, low: float, high: float) -> NDArray[np.float64]:
        return np.exp(self.rng.uniform(math.log(low), math.log(high), self.samples))

    def chance(self, probability: float | NDArray) -> NDArray[np.bool_]:
        return self.rng.random(self.samples) < probability

    def angle(self) -> NDArray[np.float64]:
        return self.rng.uniform(0, np.pi, self.samples)


def _augmentation(random: _Random, augment: bool) -> NDArray[np.void]:
    drawn, (rng, samples) = np.zeros(random.samples, _AUGMENTATION), random
    drawn["still"] = random.log_uniform(200, 4 * SPAN) * random.chance(0.08 * augment)
    drawn["noise_share"] = random.log_uniform(0.01, 0.85) * random.chance(0.3 * augment)
    drawn["thinning"] = random.log_uniform(1, 4) ** random.chance(0.25 * augment)
    drawn["depth"] = np.where(random.chance(0.15 * augment), random.log_uniform(300, SPAN), SPAN)
    drawn["on_share"] = rng.uniform(0.1, 0.9, samples)
    drawn["spot_share"] = random.log_uniform(0.02, 0.5) * random.chance(0.3)
    corner = rng.uniform(0.2, 0.8, (samples, 2))
    drawn["spot"] = np.column_stack([corner, random.log_uniform(0.002, 0.03)])
    drawn["blur"] = random.log_uniform(0.5, 3) * random.chance(0.15 * augment)
    imbalance = rng.uniform(-0.7, 0.7, samples) * random.chance(0.25 * augment)
    drawn["loss"] = np.column_stack([imbalance, -imbalance]).clip(0)
    drawn["backwards"] = random.chance(0.25 * augment)
    drawn["seed"] = rng.integers(2**63, size=samples)
    return drawn


_unpack = compiled(inline="always")(unpack)


@compiled(parallel=True, fastmath=True)
def _draw(
    shards: list[NDArray],
    shard: NDArray,
    stops: NDArray,
    available: NDArray,
    sensor: NDArray,
    centre: NDArray,
    matrix: NDArray,
    augmentation: NDArray,
) -> NDArray[np.uint8]:
    counts = np.empty((len(stops), SIDE, SIDE, CHANNELS), np.uint8)
    for n in prange(len(stops)):
        u, v = np.empty(SPAN, np.float32), np.empty(SPAN, np.float32)
        polarity = np.empty(SPAN, np.uint8)
        how, (width, height), ((uu, uv), (vu, vv)) = augmentation[n], sensor[n], matrix[n]
        stride = (1 - how.noise_share) * how.thinning
        depth = int(min(how.depth, how.still + available[n] / stride))
        newest, direction = (stops[n], 1) if how.backwards else (stops[n] - 1, -1)
        packed, bits = shards[shard[n]], how.seed
        for first, last, step in BANDS:
            for age in range(first, min(last, depth), step):
                bits = bits * np.uint64(6364136223846793005) + np.uint64(1)
                x, y, chance = _share(bits, 40), _share(bits, 28), _share(bits, 16)
                if age < how.still or _share(bits, 52) < how.noise_share:
                    if chance < how.spot_share:
                        x, y = how.spot[0] + x * how.spot[2], how.spot[1] + y * how.spot[2]
                    column, row = int(x * width), int(y * height)
                    brighter = int(_share(bits, 8) < how.on_share)
                else:
                    event = packed[newest + direction * int((age - how.still) * stride)]
                    column, row, brighter = _unpack(event)
                    brighter ^= how.backwards
                    column += 10**4 * (chance < how.loss[brighter])
                dx, dy, i = column - centre[n, 0], row - centre[n, 1], SPAN - 1 - age
                u[i] = uu * dx + uv * dy + how.blur * (x - 0.5)
                v[i] = vu * dx + vv * dy + how.blur * (y - 0.5)
                polarity[i] = brighter
        counts[n] = count_events(u, v, polarity, SPAN, depth, 0.0, 0.0, 1.0, 0.0, how.inverted)[0]
    return counts


@compiled(inline="always")
def _share(bits: np.uint64, shift: int) -> float:
    """Twelve of the random bits, as a number from 0 up to 1."""
    return (bits >> np.uint64(shift) & np.uint64(4095)) / 4096
