"""The unit of times that do not state one. It is inferred only where no other is plausible.

Every figure here is a median or a majority, so a few wild stamps do not sway the choice.
"""

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError

UNITS_US = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
SAMPLE_EVENTS = 100_000

_EVENTS_PER_S = (1e3, 1e7)
_MOST_CAMERA_EVENTS_PER_S = 1e8
"""Replaces the upper rate for a unit in which time steps in whole microseconds, as a camera's."""
_BRIEF_US, _SPARSE_EVENTS_PER_S = 100_000, 200
"""Whole times that would end so soon after zero may be milliseconds at a lower rate."""
_REFRACTORY_TICKS = 10
_LONGEST_TICK_US = 50_000
_FEWEST_EVENTS = 100
_SHORTEST_ROW_STEP_US = 90
_UNIX_US = (1.2e15, 2.5e15)
"""The years 2008 to 2049."""
_LIMIT_US = 2**60


def to_microseconds(t: NDArray, unit: str) -> NDArray[np.int64]:
    """Times rounded to whole microseconds. Unix times in seconds keep every microsecond."""
    limit = min(int(_LIMIT_US / UNITS_US[unit]), 2**62)
    if len(t) and not -limit <= float(t.min()) <= float(t.max()) <= limit:
        usable = np.abs(t.astype(np.float64)) <= limit
        if np.count_nonzero(~usable) > max(2, len(t) / 2):
            raise InputError(f"its times, such as {t[~usable][0]}, cannot be in {unit}")
        return np.where(usable, to_microseconds(np.where(usable, t, 0), unit), _LIMIT_US)
    if t.dtype.kind == "f":
        return np.rint(t.astype(np.float64) * UNITS_US[unit]).astype(np.int64)
    t = t.astype(np.int64, copy=False)
    return (t + 500) // 1000 if unit == "ns" else t * int(UNITS_US[unit])


def event_unit(t: NDArray, pixels: NDArray | None = None) -> str:
    """The unit of a recording's first times, from the rate of events that each would imply.

    Args:
        pixels: For each event, a number that tells its pixel from the others.
    """
    t = all_t = t[:SAMPLE_EVENTS].astype(np.float64)
    t = t[np.isfinite(t)] if np.isfinite(t).any() else np.zeros(1)
    middle, unix = abs(np.median(t)), _unix_unit(t)
    whole = _are_whole(t, middle)
    if unix == "ns" or (whole and len(t) < _FEWEST_EVENTS):
        return unix or "us"
    if len(t) >= _FEWEST_EVENTS and (steps := np.diff(t)).any():
        steps, lag = np.abs(steps[steps != 0]), min(1000, len(t) // 10)
        interval = np.median(np.abs(t[lag:] - t[:-lag])) / lag or np.median(steps) / lag
        plausible = []
        for unit, scale in UNITS_US.items():
            ticks = _are_whole(steps * scale, middle * scale)
            low, high = _EVENTS_PER_S[0], _MOST_CAMERA_EVENTS_PER_S if ticks else _EVENTS_PER_S[1]
            if whole and unit == "ms" and _UNIX_US[0] < middle * scale:
                low = 0
            elif whole and unit == "ms" and 2 * middle < _BRIEF_US:
                low = _SPARSE_EVENTS_PER_S
            if (
                low <= 1e6 / (interval * scale) <= high
                and np.median(steps) * scale <= _LONGEST_TICK_US
                and middle * scale < _UNIX_US[1]
            ):
                plausible.append(unit)
        if whole and plausible == ["ms", "us"] and _pixels_rest(all_t, pixels):
            return "us"
        # Any other lone candidate may be a very sparse or dense recording in one of these.
        usual = ["us"] if whole else ["s", "ms"] if _are_whole(t * 1e3, middle * 1e3) else ["s"]
        if unix in plausible:
            return "us"
        if len(plausible) == 1 and plausible[0] in usual:
            return plausible[0]
    raise InputError(
        f"cannot tell the unit of times that run from {t[0]:.16g} to {t[-1]:.16g} over "
        f"{len(t):,} events; give it with --time-unit (s, ms, us or ns)"
    )


def table_unit(t: NDArray[np.float64], name: str, span_us: int | None, least_us: int) -> str:
    """The unit of a table that lasts `least_us` or more, beside a recording of `span_us`."""
    if unix := _unix_unit(t):
        return unix
    times = np.unique(t)
    if span_us and len(times) > 1:
        step, length = np.median(np.diff(times)), np.ptp(inner(times))
        plausible = [
            unit
            for unit, scale in UNITS_US.items()
            if step * scale >= _SHORTEST_ROW_STEP_US and least_us <= length * scale <= 100 * span_us
        ]
        if len(plausible) == 1 and span_us / 30 <= length * UNITS_US[plausible[0]] <= 3 * span_us:
            return plausible[0]
    raise InputError(
        f"cannot tell the unit of {name}, which runs from {t.min():.16g} to {t.max():.16g}; "
        "give it with --time-unit (s, ms, us or ns), or name the column t_s, t_ms or t_us"
    )


def inner(t: NDArray) -> NDArray:
    """Times without any that lie far outside the rest."""
    low, high = np.quantile(t, (0.1, 0.9), method="nearest")
    return t[(t >= low - (high - low)) & (t <= high + (high - low))]


def _pixels_rest(t: NDArray, pixels: NDArray | None) -> bool:
    """Whether pixels fire twice within a few ticks far less often than by chance.

    A camera's do so in microseconds, having a refractory period, but not in milliseconds.
    """

    def repeats(pixels: NDArray) -> int:
        order = np.argsort(pixels, kind="stable")
        soon = np.abs(np.diff(t[order])) < _REFRACTORY_TICKS
        return int(np.count_nonzero(soon & (np.diff(pixels[order]) == 0)))

    if pixels is None:
        return False
    pixels = pixels[: len(t)]
    return repeats(np.random.default_rng(0).permutation(pixels)) > 5 * repeats(pixels) + 20


def _unix_unit(t: NDArray[np.float64]) -> str | None:
    """Seconds and milliseconds are left out: a clock in microseconds reaches such values too."""
    low, high = _UNIX_US
    return next((u for u in ("us", "ns") if low < np.median(t) * UNITS_US[u] < high), None)


def _are_whole(values: NDArray[np.float64], magnitude: float) -> bool:
    # Converting a unit leaves noise in the last bits, as in 9 * 0.001 = 0.009000000000000001.
    noise = 1e-6 + 2 * np.spacing(magnitude)
    return bool(np.mean(np.abs(values - np.rint(values)) <= noise) > 0.9)
