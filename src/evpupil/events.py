"""The event container that every reader yields and every tracker takes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evpupil.errors import InputError

MAX_SIDE_PX = 4096
"""The widest or highest sensor accepted. Today's largest are 1280x960."""


def check_sensor(width: int, height: int) -> None:
    """Refuse a sensor size that is not two whole numbers from 1 to `MAX_SIDE_PX`."""
    if not all(isinstance(n, int | np.integer) and 0 < n <= MAX_SIDE_PX for n in (width, height)):
        raise InputError(
            f"the sensor's size is {width}x{height}; "
            f"each side must be a whole number from 1 to {MAX_SIDE_PX}"
        )


class Events:
    """Events in order of arrival, as four columns, with the size of their sensor.

    Coordinates are zero-based pixel centres, with y down. Indexing by a slice, a mask or an
    array of positions gives `Events` again.

    Args:
        t_us: Whole microseconds on any clock; kept as int64.
        x: Columns, below `width`; kept as uint16.
        y: Rows, below `height`; kept as uint16.
        polarity: 0/1, -1/+1 or booleans; kept as uint8, 1 for brighter.

    Raises:
        InputError: The columns differ in length, or hold a value that they cannot mean.
    """

    __slots__ = ("height", "polarity", "t_us", "width", "x", "y")

    def __init__(
        self,
        t_us: ArrayLike,
        x: ArrayLike,
        y: ArrayLike,
        polarity: ArrayLike,
        width: int,
        height: int,
    ) -> None:
        check_sensor(width, height)
        self.width, self.height = int(width), int(height)
        self.t_us: NDArray[np.int64] = _column("t_us", t_us, -(2**62), 2**62, np.int64)
        self.x: NDArray[np.uint16] = _column("x", x, 0, width - 1, np.uint16)
        self.y: NDArray[np.uint16] = _column("y", y, 0, height - 1, np.uint16)
        self.polarity: NDArray[np.uint8] = (_column("polarity", polarity, -1, 1, np.int8) > 0).view(
            np.uint8
        )
        lengths = [len(column) for column in self.columns]
        if len(set(lengths)) > 1:
            raise InputError(f"t_us, x, y and polarity must be equally long, not {lengths}")

    @classmethod
    def concatenate(cls, packets: Sequence[Events]) -> Events:
        """Join one or more packets from the same sensor."""
        sizes = {(packet.width, packet.height) for packet in packets}
        if len(sizes) != 1:
            raise InputError(f"packets must share one sensor size, not {sorted(sizes)}")
        columns = zip(*(packet.columns for packet in packets), strict=True)
        return packets[0]._with_columns([np.concatenate(column) for column in columns])

    @property
    def columns(self) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        """`t_us`, `x`, `y` and `polarity`, each contiguous."""
        return self.t_us, self.x, self.y, self.polarity

    def window(self, t_us: int, count: int) -> Events:
        """The last `count` events at or before `t_us`, or as many as there are."""
        stop = int(np.searchsorted(self.t_us, t_us, side="right"))
        return self[max(stop - count, 0) : stop]

    def __len__(self) -> int:
        return len(self.t_us)

    def __getitem__(self, index: slice | NDArray) -> Events:
        if isinstance(index, int | np.integer):
            raise TypeError("index Events by a slice or an array; one event is events[i : i + 1]")
        return self._with_columns([np.ascontiguousarray(column[index]) for column in self.columns])

    def __repr__(self) -> str:
        return f"Events({len(self)} on {self.width}x{self.height})"

    def _with_columns(self, columns: Sequence[NDArray]) -> Events:
        """The same sensor with columns that are known to be valid, so are not checked again."""
        events = object.__new__(Events)
        events.t_us, events.x, events.y, events.polarity = columns
        events.width, events.height = self.width, self.height
        return events


def _column(name: str, values: ArrayLike, low: int, high: int, dtype: type) -> NDArray:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be one column of numbers, not {array.dtype} {array.shape}")
    if array.dtype.kind == "f" and (fractional := array != np.rint(array)).any():
        raise InputError(f"{name} must hold whole numbers, but holds {array[fractional][0]}")
    for extreme in (array.min().item(), array.max().item()) if len(array) else ():
        if not low <= extreme <= high:
            raise InputError(f"{name} must lie between {low} and {high}, but holds {extreme}")
    return np.ascontiguousarray(array, dtype=dtype)
