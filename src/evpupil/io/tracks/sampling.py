"""A track at a constant rate, as BIDS, MNE and pymovements need it."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd

from evpupil.errors import InputError
from evpupil.tracks import rows_at

MAX_HOURS = 24
MAX_RATE_HZ = 20_000
_BATCH_ROWS = 2**16
_IRREGULAR_HOLD_US = 1_000_000

type Batches = pd.DataFrame | Iterable[pd.DataFrame]
"""A track, whole or in consecutive parts that each have its record."""


def first_and_all(track: Batches) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """The first part of a track, and all of them. A track without rows is refused."""
    parts = (part for part in ([track] if isinstance(track, pd.DataFrame) else track) if len(part))
    if (first := next(parts, None)) is None:
        raise InputError("the track has no rows")
    return first, chain([first], parts)


def own_rate(track: pd.DataFrame) -> float | None:
    """Rows per second if nearly all are evenly spaced, exactly as recorded if the record agrees."""
    steps, recorded = np.diff(track["t_us"].to_numpy()[:_BATCH_ROWS]), track.attrs.get("rate_hz")
    if not len(steps):
        return recorded
    typical = np.quantile(steps, 0.5, method="lower")
    if recorded and abs(1e6 / recorded - typical) <= 1:
        return recorded
    even = steps[np.abs(steps - typical) <= 1]
    return float(f"{1e6 / even.mean():.6g}") if typical and len(even) >= 0.9 * len(steps) else None


def evenly(track: Batches, rate_hz: float | None = None) -> tuple[float, Iterator[pd.DataFrame]]:
    """The rate, which is the track's own unless given, and the samples in parts.

    Each sample is the last row at or before its time, and is empty where rows are absent.
    """
    first, parts = first_and_all(track)
    own_hz = own_rate(first)
    if (rate_hz := own_hz if rate_hz is None else rate_hz) is None:
        raise InputError("the track's rows come at no fixed rate; choose one with --rate")
    if not 0 < rate_hz <= MAX_RATE_HZ:
        raise InputError(f"the rate must be above 0 and at most {MAX_RATE_HZ} Hz, not {rate_hz}")
    hold_us = 1e6 / own_hz - 1 if own_hz else _IRREGULAR_HOLD_US
    return rate_hz, _samples(parts, int(first["t_us"].iloc[0]), 1e6 / rate_hz, hold_us)


def _samples(
    parts: Iterator[pd.DataFrame], first_us: int, period_us: float, hold_us: float
) -> Iterator[pd.DataFrame]:
    done = 0
    before: list[pd.DataFrame] = []
    for part in parts:
        span_us = part["t_us"].iloc[-1] - first_us
        if span_us > MAX_HOURS * 3600e6:
            raise InputError(f"the track lasts over {MAX_HOURS} hours; export it in pieces")
        count = int((span_us + 1) / period_us) + 1
        rows: pd.DataFrame | None = None
        for start in range(done, count, _BATCH_ROWS):
            steps = np.arange(start, min(start + _BATCH_ROWS, count))
            t_us = first_us + np.rint(steps * period_us).astype(np.int64)
            if np.array_equal((samples := part.iloc[start - done :][: len(t_us)])["t_us"], t_us):
                yield samples
                continue
            rows = pd.concat([*before, part]) if rows is None else rows
            # A period that isn't whole may round either way.
            yield rows_at(rows, t_us + 1, hold_us + 1).assign(t_us=t_us)
        done, before = count, [part.iloc[-1:]]
