"""Arithmetic on rows of float32 pixels, written so that the compiler turns it into SIMD code.

That takes loops without branches or calls, unsigned indices (which cannot wrap around), and
float32 constants: one Python float would make a whole expression float64.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled

type Image = NDArray[np.float32]
type Texture = NDArray[np.uint64]
"""Each texel with its three neighbours in 16 bits apiece, so that one load serves a sample."""

f32: Any = np.float32
ZERO, HALF, ONE = f32(0), f32(0.5), f32(1)
_STEPS_PER_GREY = 64
_LANES = 16

vectorised = compiled(fastmath=True, error_model="numpy")
inlined = compiled(fastmath=True, error_model="numpy", forceinline=True)


def pack(greys: NDArray) -> Texture:
    """A picture with values from 0 to 1,023, in the form that `sample` reads."""
    fixed = (greys * _STEPS_PER_GREY + 0.5).clip(0, 2**16 - 1).astype(np.uint16)
    corners = [fixed[:-1, :-1], fixed[:-1, 1:], fixed[1:, :-1], fixed[1:, 1:]]
    return cv2.merge(corners).view(np.uint64)[..., 0]


@inlined
def span(start: int, stop: int) -> Any:
    """`range`, unsigned."""
    return range(np.uint64(start), np.uint64(stop))


@inlined
def new_row(width: int) -> Image:
    """A row to work in, not yet filled."""
    return np.empty(width, np.float32)


@inlined
def positive_span(values: Image) -> tuple[Any, Any]:
    """The start and stop of a span of whole vectors that holds every positive value."""
    count = np.int32(len(values))
    start, stop = count, np.int32(0)
    for x in span(0, len(values)):
        start = min(start, np.int32(x) if values[x] > ZERO else count)
        stop = max(stop, np.int32(np.int32(x) + 1) if values[x] > ZERO else np.int32(0))
    return start // _LANES * _LANES, whole_vectors(stop)


@inlined
def whole_vectors(count: Any) -> Any:
    """Rounded up, since the pixels left over after the last whole vector are drawn one by one."""
    return (count + _LANES - 1) // _LANES * _LANES


@inlined
def ramp(distance: Any) -> Any:
    """From 0 at -0.5 to 1 at 0.5."""
    return min(max(distance + HALF, ZERO), ONE)


@inlined
def sample(
    texture: Texture,
    rows: Image,
    columns: Image,
    start: int,
    stop: int,
    scratch: tuple[NDArray, Texture],
) -> None:
    """Interpolate a texture at (row, column) from `start` to `stop`, and leave that in `rows`.

    `columns` and `scratch` are overwritten. The loads have a loop of their own, which alone stays
    scalar.
    """
    (height, width), (places, texels) = texture.shape, scratch
    for x in span(start, stop):
        row = min(max(rows[x], ZERO), f32(height - 0.001))
        column = min(max(columns[x], ZERO), f32(width - 0.001))
        i, j = np.floor(row), np.floor(column)
        rows[x], columns[x] = row - i, column - j
        places[x] = np.int32(i * f32(width) + j)
    for x in span(start, stop):
        texels[x] = texture.flat[places[x]]
    for x in span(start, stop):
        a, b = _corner(texels[x], 0), _corner(texels[x], 1)
        c, d = _corner(texels[x], 2), _corner(texels[x], 3)
        top, bottom = a + columns[x] * (b - a), c + columns[x] * (d - c)
        rows[x] = (top + rows[x] * (bottom - top)) * f32(1 / _STEPS_PER_GREY)


@inlined
def _corner(texel: Any, which: int) -> Any:
    return f32(np.uint16(texel >> np.uint64(16 * which)))
