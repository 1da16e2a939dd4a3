"""One recording's samples as the lines of a `_physio.tsv.gz`.

An hour of two eyes is over 100 million numbers. With their fixed decimals, a compiled loop prints
them several times faster than a csv writer, which seeks each number's shortest form.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.compiled import compiled
from evpupil.io.tracks.files import TEXT_DECIMALS
from evpupil.io.tracks.writing import rounded
from evpupil.tracks import STATES

_WORDS = np.array([*STATES, "n/a"], "S").view(np.uint8).reshape(len(STATES) + 1, -1)
_LARGEST = 1e14
_CELL_BYTES = 22
_TAB, _NEWLINE, _MINUS, _POINT, _ZERO = b"\t\n-.0"


def lines(samples: pd.DataFrame, columns: Mapping[str, str]) -> NDArray[np.uint8]:
    """The text of `columns`, which gives each one's name in a track of one eye and in `samples`.

    The first is `t_us`.
    """
    names = list(columns)[1:]
    cells = {name: samples[columns[name]].to_numpy(float) for name in names if name != "state"}
    if "angle_deg" in cells:
        cells |= rounded({"angle_deg": cells["angle_deg"]})
    if "state" in columns:
        found = [samples[columns["state"]].eq(state).to_numpy() for state in STATES]
        cells["state"] = np.select(found, range(len(STATES)), len(STATES))
    text = np.empty(len(samples) * len(columns) * _CELL_BYTES, np.uint8)
    numbers = np.stack([cells[name] for name in names], dtype=float)
    state_at = names.index("state") if "state" in names else -1
    return text[: _print(samples["t_us"].to_numpy(copy=True), numbers, state_at, text)]


@compiled(nogil=True)
def _print(t_us: NDArray, numbers: NDArray, state_at: int, text: NDArray) -> int:
    end = 0
    for row in range(len(t_us)):
        end = _print_number(text, end, t_us[row], 0)
        for column in range(len(numbers)):
            text[end], number = _TAB, numbers[column, row]
            end += 1
            if column != state_at and abs(number) < _LARGEST:
                end = _print_number(text, end, round(number * 10**TEXT_DECIMALS), TEXT_DECIMALS)
                continue
            for letter in _WORDS[int(number) if column == state_at else -1]:
                text[end] = letter
                end += letter > 0
        text[end] = _NEWLINE
        end += 1
    return end


@compiled(error_model="numpy")
def _print_number(text: NDArray, start: int, scaled: int, decimals: int) -> int:
    """Print `scaled` / 10 ** `decimals`, and return where it ends."""
    text[start] = _MINUS
    start += scaled < 0
    rest, ten = np.uint64(abs(scaled)), np.uint64(10)
    digits, limit = 1, ten
    while digits <= decimals or rest >= limit:
        digits, limit = digits + 1, limit * ten
    end = place = start + digits + (decimals > 0)
    for digit in range(digits):
        if digit == decimals > 0:
            place -= 1
            text[place] = _POINT
        place -= 1
        text[place], rest = np.uint8(_ZERO) + np.uint8(rest % ten), rest // ten
    return end
