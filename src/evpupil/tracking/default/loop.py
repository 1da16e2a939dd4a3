"""The compiled loop that follows the pupil's edge from event to event, and writes the rows.

It runs until enough has happened for the network to be worth asking, and only then returns.
Whether it has depends on the events alone, never on where a packet ends.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.tracks import DETECTED, TRACKED

PACKET_DONE, ROWS_FULL, LOOK = range(3)
"""Why the loop returned."""

EDGE_GAIN_PX = 4.5
"""Over the diameter: the share of its distance from the outline by which an event moves that."""
PACE_GAIN, PACE_DECAY = 0.01, 0.02
SWELL_GAIN = 0.01
TRAILING_WEIGHT = 0.5
"""The weight of an event that a slow pixel may have fired after the edge had passed."""
BAND = 0.07
"""Events within this share of the diameter from the outline may be the edge's."""
RING = (0.2, 2.5)
"""The outline's surroundings, in its squared radii."""
SECTORS = 8
PURITY_GAIN = 0.06
ACTIVITY_GAIN = 0.01
"""One over the number of recent events by which opposite sides of the outline are compared."""
EDGE_NEWS, NEAR_NEWS, FAR_NEWS = 0.5, 1.0, 0.2
"""How much an event on the edge, by the eye, or elsewhere adds to the need for another look."""

STATE = np.dtype(
    [
        ("start_us", np.int64),  # The first event's time, from which rows are counted.
        ("period_us", np.float64),
        ("row", np.int64),  # The number of the next row,
        ("row_us", np.int64),  # and its time.
        ("now_us", np.int64),  # The latest time seen. An event that is late counts as now.
        ("end", np.int64),  # Where the next event goes in the memory,
        ("count", np.int64),  # and how many have gone in.
        ("looked_us", np.int64),
        ("news", np.float64),  # Weighted events since the last look.
        ("on_ring", np.int64),  # Events within `RING` since the last look.
        ("patience", np.float64),  # Look again when news times microseconds reaches this.
        ("mode", np.int64),  # The next row's state.
        ("pupil", np.float64, 6),  # The next row's ellipse and confidence.
        ("form", np.float64, 3),  # (a, b, c): on the outline, a dx^2 + 2 b dx dy + c dy^2 = 1.
        ("gain", np.float64),
        ("pace", np.float64, 2),  # The centre's motion per event nearby, in pixels.
        ("swell", np.float64),  # How far outside the outline the edge's events fall, in pixels.
        ("purity", np.float64, SECTORS),  # Of recent events near each arc, the share on it.
        ("activity", np.float64, 4),  # Of recent events on the outline, each quarter's share.
    ]
)


@compiled(nogil=True)
def follow(
    states: NDArray[np.void],
    memory: tuple[NDArray, NDArray, NDArray],
    packet: tuple[NDArray, NDArray, NDArray, NDArray],
    keep: NDArray[np.bool_],
    first: int,
    rows: tuple[NDArray, NDArray, NDArray],
    written: int,
) -> tuple[int, int, int]:
    """Take the packet's events from `first` on, and append to the arguments of `make_rows`.

    Returns:
        Why it stopped, the next event to take, and how many rows are now written.
    """
    state = states[0]
    t_us, x, y, polarity = packet
    for i in range(first, len(t_us)):
        now = max(t_us[i], state.now_us)
        while state.row_us < now:
            if written == len(rows[0]):
                return ROWS_FULL, i, written
            _write_row(state, rows, written)
            _go_to_row(state, state.row + 1)
            written += 1
        state.now_us = now
        if not keep[i]:
            continue
        end = state.end
        memory[0][end], memory[1][end], memory[2][end] = x[i], y[i], polarity[i]
        state.end = end + 1 if end + 1 < len(memory[0]) else 0
        state.count += 1
        state.news += _take(state, x[i], y[i], polarity[i]) if state.mode <= TRACKED else NEAR_NEWS
        if state.news * (now - state.looked_us) >= state.patience:
            return LOOK, i + 1, written
    return PACKET_DONE, len(t_us), written


@compiled(inline="always")
def _go_to_row(state: Any, row: int) -> None:
    state.row, state.row_us = row, state.start_us + round(row * state.period_us)


@compiled(inline="always")
def _write_row(state: Any, rows: tuple[NDArray, NDArray, NDArray], at: int) -> None:
    rows[0][at], rows[2][at] = state.row_us, state.mode
    for column in range(6):
        rows[1][at, column] = state.pupil[column]
    if state.mode == DETECTED:
        state.mode = TRACKED


@compiled(inline="always")
def _take(state: Any, x: int, y: int, brighter: int) -> float:
    """Let one event pull the outline towards itself, if it looks like the edge's. Returns its news.

    Motion is counted per event and not per second. So the lag is the same at any speed, a saccade's
    end is not overshot, and a pupil that makes no events stays exactly where it is.
    """
    dx, dy = x - state.pupil[0], y - state.pupil[1]
    normal_x = state.form[0] * dx + state.form[1] * dy
    normal_y = state.form[1] * dx + state.form[2] * dy
    square = normal_x * dx + normal_y * dy
    if not RING[0] < square < RING[1]:
        return NEAR_NEWS if square < 16 else FAR_NEWS
    state.on_ring += 1
    radius, inverse = math.sqrt(square), 1 / math.sqrt(normal_x**2 + normal_y**2)
    outside = (radius - 1) * radius * inverse - state.swell
    closeness = 1 - (outside / max(BAND * state.pupil[2], 1.5)) ** 2

    for axis in range(2):
        state.pupil[axis] += state.pace[axis]
        state.pace[axis] *= 1 - PACE_DECAY

    # A lid or lashes cover an arc's surroundings as evenly as the arc; the edge does not.
    sector = 4 * (dx > 0) + 2 * (dy > 0) + (abs(dx) > abs(dy))
    state.purity[sector] += PURITY_GAIN * ((closeness > 0) - state.purity[sector])
    if closeness <= 0:
        return NEAR_NEWS
    # A moving pupil fires on opposite sides at once; a lid that crosses a still one, on one side.
    quarter, opposite = sector // 2, 3 - sector // 2
    for other in range(4):
        state.activity[other] += ACTIVITY_GAIN * ((other == quarter) - state.activity[other])
    support = min(state.activity[opposite] / state.activity[quarter], 1)
    trust = state.purity[sector] ** 2
    # The pupil is dark: an edge ahead of the outline darkens outside it, or brightens inside.
    weight = TRAILING_WEIGHT if (outside > 0) == brighter else 1
    pull = support * trust * weight * closeness * outside
    for axis, normal in enumerate((normal_x, normal_y)):
        step = state.gain * pull * normal * inverse
        state.pupil[axis] += step
        state.pace[axis] += PACE_GAIN * step
    state.swell += SWELL_GAIN * pull
    return NEAR_NEWS + trust * (EDGE_NEWS - NEAR_NEWS)
