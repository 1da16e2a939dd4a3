"""A rig's excerpts as samples, in the way in which the tracker will see them.

The tracker turns its crops upright, swaps an inverted polarity and chooses their width, all by the
network's own answers. So the samples are stored as the parent would have them, and the network
learns to keep choosing just that.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evpupil.adaptation.excerpts import Excerpt
from evpupil.events import Events
from evpupil.samples.shards import write_samples
from evpupil.tracking.default.crop import PUPILS_ACROSS, SIDE, SPAN, History, Roi
from evpupil.tracking.default.detector import DefaultDetector
from evpupil.tracking.default.mounting import Mounting
from evpupil.tracking.models import Model
from evpupil.tracks import rows_at

_PROBES, _ROUNDS = 24, 5


def write_rig(
    folder: Path, excerpts: Sequence[Excerpt], tracks: Sequence[pd.DataFrame], parent: Model
) -> None:
    """Write the samples. Their column `label` counts through the excerpts' labels."""
    write_samples(folder, _sequences(excerpts, tracks, DefaultDetector(parent)))


def _sequences(
    excerpts: Sequence[Excerpt], tracks: Sequence[pd.DataFrame], detector: DefaultDetector
) -> Iterator[tuple[Events, list[dict[Any, Any]]]]:
    done = 0
    for source, group in groupby(zip(excerpts, tracks, strict=True), lambda pair: pair[0].source):
        pairs = list(group)
        roi = usual_roi([excerpt for excerpt, _ in pairs], detector)
        known = pd.concat(excerpt.labels for excerpt, _ in pairs).query("closed == 0")
        for (_, events, labels), track in pairs:
            rows = labels.assign(label=done + np.arange(len(labels)), split="train")
            done += len(labels)
            # Without shut eyes of this rig, the network would learn that there are none. A frame
            # without a pupil is one if the parent says so too.
            blink = (rows_at(track, rows["t_us"])["state"] == "blink").to_numpy()
            rows = rows[rows["closed"].notna() | blink]
            if rows.empty or known.empty:
                continue
            for axis in ("x_px", "y_px"):
                between = np.interp(rows["t_us"], known["t_us"], known[axis])
                rows[axis] = rows[axis].where(rows[axis].notna(), between)
            events, rows = _upright(events, rows, roi)
            rows = rows.assign(
                dataset=source.dataset,
                participant=source.participant,
                simulated=source.truth is not None,
                scene=np.where(rows.pop("closed") == 0, "open", "shut"),
                side_px=np.fmax(SIDE * roi.cell_px, PUPILS_ACROSS * rows["major_px"]),
                count=np.searchsorted(events.t_us, rows["t_us"], side="right"),
            )
            yield events, rows.to_dict("records")


def usual_roi(excerpts: Sequence[Excerpt], detector: DefaultDetector) -> Roi:
    """The size and mounting on which the network settles, when its crops are held on the labels."""
    moments = [
        (events, t_us, x, y)
        for _, events, labels in excerpts
        for t_us, x, y in labels.query("closed == 0")[["t_us", "x_px", "y_px"]].itertuples(False)
    ]
    whole = Roi.whole(excerpts[0].events.width, excerpts[0].events.height)
    roi, mounting, side_px = whole, Mounting(), SIDE * whole.cell_px / 2
    for _ in range(_ROUNDS if moments else 0):
        found = []
        for events, t_us, x, y in moments[:: math.ceil(len(moments) / _PROBES)]:
            recent = events.window(t_us, SPAN)
            history = History(*recent.columns[1:], len(recent), len(recent))
            roi = mounting.upright(whole.moved(x, y, side_px))
            measure = partial(detector.measure, history)
            found.append(measure(roi))
            mounting.due_us = t_us
            mounting.check(t_us, found[-1], roi, measure)
        sides, weights = [m.side_px for m in found], [m.open + 1e-6 for m in found]
        side_px = float(np.quantile(sides, 0.5, weights=weights, method="inverted_cdf"))
        side_px = min(side_px, SIDE * whole.cell_px)
    return roi.moved(0, 0, side_px)


def _upright(events: Events, rows: pd.DataFrame, roi: Roi) -> tuple[Events, pd.DataFrame]:
    """Both turned, on a sensor that is just large enough, and with the usual polarity."""
    turn = np.exp(-1j * roi.roll)
    right, bottom = events.width - 1, 1j * (events.height - 1)
    corners = turn * np.array([0, right, bottom, right + bottom])
    origin = complex(corners.real.min(), corners.imag.min())
    width, height = (round(np.ptp(part)) + 2 for part in (corners.real, corners.imag))
    places = turn * (events.x + 1j * events.y) - origin
    centres = turn * (rows["x_px"] + 1j * rows["y_px"]).to_numpy() - origin
    columns = np.rint(places.real), np.rint(places.imag), events.polarity ^ roi.inverted
    angle_deg = (rows["angle_deg"] - math.degrees(roi.roll)) % 180
    rows = rows.assign(x_px=centres.real, y_px=centres.imag, angle_deg=angle_deg)
    return Events(events.t_us, *columns, width, height), rows
