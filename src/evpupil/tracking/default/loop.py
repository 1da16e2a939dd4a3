"""The compiled loop that takes the events in order and writes the rows.

It runs until enough has happened for an inference to be worth its cost, and only then returns.
Whether it has depends on the events alone, never on where a packet ends.
"""

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.tracking.default.edge import observe
from evpupil.tracking.default.fusion import write_row
from evpupil.tracking.default.state import X, Y
from evpupil.tracks import LOST, TRACKED

PACKET_DONE, ROWS_FULL, INFER = range(3)
"""Why the loop returned."""

ROW_VALUES = 7
"""What `fusion.write_row` gives."""

_EDGE_NEED, _FAR_NEED = 0.1, 0.2
"""How much an event on the edge, or far from the eye, calls for an inference. Others count 1."""


@compiled(nogil=True, fastmath=True, error_model="numpy")
def advance(
    states: NDArray[np.void],
    history: tuple[NDArray, NDArray, NDArray],
    packet: tuple[NDArray, NDArray, NDArray, NDArray],
    keep: NDArray[np.bool_],
    first: int,
    rows: tuple[NDArray, NDArray],
    written: int,
) -> tuple[int, int, int]:
    """Take the packet's events from `first` on, and append to the rows' times and values.

    Returns:
        Why it stopped, the next event to take, and how many rows are now written.
    """
    state = states[0]
    t_us, x, y, polarity = packet
    for i in range(first, len(t_us)):
        while state.row_us < t_us[i]:
            if written == len(rows[0]):
                return ROWS_FULL, i, written
            rows[0][written] = state.row_us
            write_row(state, rows[1][written])
            state.row += 1
            state.row_us = state.start_us + round(state.row * state.period_us)
            written += 1
        state.now_us = t_us[i]
        if not keep[i]:
            continue
        end = state.end
        history[0][end], history[1][end], history[2][end] = x[i], y[i], polarity[i]
        state.end = end + 1 if end + 1 < len(history[0]) else 0
        state.length += 1
        distance = max(abs(x[i] - state.mean[X]), abs(y[i] - state.mean[Y]))
        if state.mode == LOST or distance < state.reach_px:
            state.near += 1
            if state.mode <= TRACKED:
                observe(state, x[i], y[i], polarity[i])
        else:
            state.far += 1
        need = state.near - (1 - _EDGE_NEED) * state.on_edge + _FAR_NEED * state.far
        if need * (t_us[i] - state.measured_us) >= state.budget:
            return INFER, i + 1, written
    return PACKET_DONE, len(t_us), written
