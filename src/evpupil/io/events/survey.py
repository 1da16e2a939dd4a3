"""A recording's vital signs, from one pass over it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evpupil.events import Events

PEAK_WINDOW_US = 10_000
HOT_RATIO = 10
HOT_MIN_EVENTS = 50


@dataclass(frozen=True)
class Survey:
    """Counts and rates.

    Attributes:
        peak_per_s: The rate in the busiest 10 ms.
        hot_pixels: (x, y, events), busiest first. See `hot_pixels`.
    """

    events: int
    brighter: int
    first_t_us: int
    last_t_us: int
    peak_per_s: float
    longest_gap_us: int
    hot_pixels: list[tuple[int, int, int]]

    @property
    def duration_s(self) -> float:
        return (self.last_t_us - self.first_t_us) / 1e6


def survey(packets: Iterable[Events], width: int, height: int) -> Survey:
    """Measure one or more packets whose times never decrease."""
    counts = np.zeros(width * height, np.int64)
    open_window: Counter[int] = Counter()
    first = last = brighter = peak = gap = 0
    for packet in packets:
        if not open_window:
            first = last = int(packet.t_us[0])
        counts += np.bincount(packet.y.astype(np.intp) * width + packet.x, minlength=len(counts))
        brighter += int(np.count_nonzero(packet.polarity))
        gap = max(gap, int(np.diff(packet.t_us, prepend=last).max()))
        last = int(packet.t_us[-1])
        windows = (packet.t_us - first) // PEAK_WINDOW_US
        sizes = np.diff(
            np.flatnonzero(windows[1:] != windows[:-1]), prepend=-1, append=len(packet) - 1
        )
        sizes[0] += open_window[int(windows[0])]
        open_window = Counter({int(windows[-1]): int(sizes[-1])})
        peak = max(peak, int(sizes.max()))
    hot = hot_pixels(counts.reshape(height, width))
    return Survey(int(counts.sum()), brighter, first, last, peak * 1e6 / PEAK_WINDOW_US, gap, hot)


def hot_pixels(counts: NDArray[np.int64]) -> list[tuple[int, int, int]]:
    """Pixels with at least 50 events, and ten times as many as their second busiest neighbour.

    Edges and glints are busy too, but not alone. Taking the second lets hot pixels come in pairs.
    """
    y, x = np.nonzero(counts >= HOT_MIN_EVENTS)
    padded = np.pad(counts, 1)
    around = [padded[y + dy, x + dx] for dy in range(3) for dx in range(3) if (dy, dx) != (1, 1)]
    hot = counts[y, x] >= HOT_RATIO * np.sort(around, axis=0)[-2]
    found = zip(x[hot].tolist(), y[hot].tolist(), counts[y, x][hot].tolist(), strict=True)
    return sorted(found, key=lambda pixel: -pixel[2])
