"""Labels that cannot be right. A network would learn them all the same."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.adaptation.excerpts import Excerpt
from evpupil.errors import InputError
from evpupil.evaluation.track_scores import CENTRE

LEAST_LABELS = 20
"""Of an open eye, in all."""

_LEAST_COMPARED = 10
_SHIFTS_US = range(-3_000_000, 3_000_001, 10_000)
_LAG_US = 60_000  # A tracker's own lag may reach this.
_NEAR, _RECENT = 0.15, 2000  # Of the sensor's longer side; events.


def check_labels(excerpts: Sequence[Excerpt], tracks: Sequence[pd.DataFrame]) -> None:
    """Refuse labels that are too few, or that their events or the parent's tracks contradict."""
    if (count := sum(len(_open(excerpt)) for excerpt in excerpts)) < LEAST_LABELS:
        raise InputError(
            f"too few labels: {count} of an open eye lie among the events, and adapting takes at "
            f"least {LEAST_LABELS}. `evpupil label` draws pictures to label."
        )
    for source, group in groupby(zip(excerpts, tracks, strict=True), lambda pair: pair[0].source):
        own, own_tracks = zip(*group, strict=True)
        labels = pd.concat(map(_open, own))
        if source.slices or len(labels) < _LEAST_COMPARED:
            continue
        if fault := _against_track(labels, pd.concat(own_tracks)) or _against_events(own):
            raise InputError(f"{source.name}: {fault}")


def _open(excerpt: Excerpt) -> pd.DataFrame:
    return excerpt.labels[excerpt.labels["closed"] == 0]


def _against_track(labels: pd.DataFrame, track: pd.DataFrame) -> str | None:
    """Even a poor track fits good labels best as they are, and not moved in time or scaled."""
    if (track := track.dropna(subset=CENTRE).sort_values("t_us")).empty:
        return None
    t_us, centres = labels["t_us"].to_numpy(), labels[CENTRE].to_numpy()
    times, places = track["t_us"].to_numpy(), track[CENTRE].to_numpy()

    def tracked(shift_us: int) -> NDArray:
        return places[np.searchsorted(times, t_us + shift_us).clip(max=len(times) - 1)]

    found = tracked(0)
    scale = np.median(np.hypot(*found.T) / (np.hypot(*centres.T) + 1e-9))
    spread = max(_misfit(found, np.median(found, axis=0)), 1)
    error, scaled = _misfit(found, centres), _misfit(found, scale * centres)
    if abs(np.log(scale)) > 0.2 and scaled < min(error / 4, 2 * spread):
        return (
            f"the labels are at another scale: multiplied by {scale:.2g}, they lie on the track. "
            "Give them in the sensor's own pixels."
        )
    errors = np.array([_misfit(tracked(shift_us), centres) for shift_us in _SHIFTS_US])
    shift_us = _SHIFTS_US[errors.argmin()]
    if abs(shift_us) > _LAG_US and errors.min() < min(error, spread) / 2:
        return (
            f"the labels are on another clock: with {shift_us / 1000:+.0f} ms added to their "
            "times, they lie on the track. Give them on the events' clock."
        )
    return None


def _misfit(found: NDArray, centres: NDArray) -> float:
    """The mean distance, without the worst tenth, where a tracker may have lost the pupil."""
    distances = np.sort(np.hypot(*(found - centres).T))
    return float(distances[: round(0.9 * len(distances))].mean())


def _against_events(excerpts: Sequence[Excerpt]) -> str | None:
    """An eye makes more events than the rest of the picture, whatever a tracker makes of them."""
    width, height = excerpts[0].events.width, excerpts[0].events.height
    reach, densities = _NEAR * max(width, height), []
    for excerpt in excerpts:
        for t_us, x, y in _open(excerpt)[["t_us", *CENTRE]].itertuples(index=False):
            events = excerpt.events.window(t_us, _RECENT)
            near = (np.abs(events.x - x) < reach) & (np.abs(events.y - y) < reach)
            densities.append(near.mean() * width * height / (2 * reach) ** 2)
    if np.quantile(densities, 0.75) >= 0.75:
        return None
    return (
        "the labels lie where there are hardly any events, so they are at another scale or of "
        f"another picture. Give them in the pixels of the {width}x{height} sensor, from top left."
    )
