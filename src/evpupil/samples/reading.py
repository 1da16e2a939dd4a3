"""`open_samples`: the built dataset, for anyone's own training."""

import math
import operator
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.samples.donuts import donut_ellipses, donut_pixels
from evpupil.samples.settings import DonutSettings
from evpupil.samples.shards import INDEX, Window, Windows, join_indices, read_folder, unpack
from evpupil.tracking.sits import decay_table
from evpupil.tracking.thesis.settings import SitsSettings
from evpupil.typed_settings import build

SPLITS = ("train", "validation", "seen", "unseen")
_NAMES = ["dataset", "recording", "participant", "split"]

type _Settings = tuple[SitsSettings, DonutSettings]


@lru_cache
def _by_age(settings: SitsSettings, decay: float | None) -> NDArray[np.float32]:
    return decay_table(settings if decay is None else replace(settings, decay=decay))


@dataclass(frozen=True, eq=False)
class Sample:
    """A window of events, and the pupil at its end.

    Attributes:
        ellipse: Its axes and angle are NaN if the label is a centre alone.
        confidence: From 0 to 1, how well the events show the outline; NaN if there is none.
        t_us: The label's time, or None if the events have no times.
    """

    ellipse: Ellipse
    confidence: float
    t_us: int | None
    dataset: str
    recording: str
    participant: str
    split: str
    _window: Window = field(repr=False)
    _outline: Ellipse = field(repr=False)
    _settings: _Settings = field(repr=False)

    @cached_property
    def events(self) -> Events:
        """On the recording's clock, unless `t_us` is None: then they are numbered from 0."""
        return self._window.events()

    def sits(self, decay: float | None = None) -> NDArray[np.float32]:
        """The speed-invariant time surface, (2, height, width): OFF, then ON.

        Args:
            decay: Per event of age, if not the thesis's.
        """
        (packed, _, _, width, height), by_age = self._window, _by_age(self._settings[0], decay)
        x, y, polarity = unpack(packed[-len(by_age) :])
        surface = np.zeros(2 * height * width, np.float32)
        surface.put((polarity * height + y) * width + x, by_age[: len(x)][::-1])  # The last wins.
        return surface.reshape(2, height, width)

    def donut(self) -> NDArray[np.bool_]:
        """The band along the pupil's outline, (height, width). Empty if there is no pupil.

        For a centre alone, the outline is the one that the build estimated from the events.

        Raises:
            InputError: The label is a centre, and the build found no outline about it.
        """
        width, height = self._window.width, self._window.height
        mask = np.zeros((height, width), bool)
        if math.isnan(self.ellipse.x_px):
            return mask
        if math.isnan(self._outline.major_px):
            raise InputError(
                f"the label of this sample of {self.recording} is a centre with no outline, so has "
                'no donut; samples[samples.index["confidence"].notna()] are those that have one'
            )
        mask.flat[donut_pixels(self._outline, width, height, self._settings[1].thickness_px)] = True
        return mask


class Samples:
    """Samples that are read from disk as they are used: a PyTorch map-style dataset.

    A number gives a `Sample`. A slice, a mask or an array of numbers gives `Samples` again.

    Attributes:
        index: A row for each sample, with its label and where it comes from.
    """

    def __init__(self, index: pd.DataFrame, settings: dict[str, _Settings]) -> None:
        self.index, self._settings = index.reset_index(drop=True), settings
        self._windows = Windows(index)
        self._by_shard = [settings[shard] for shard in index["shard"].unique()]
        # Plain arrays: a row of a DataFrame would cost more than drawing the sample.
        self._labels = index.reindex(columns=[*Ellipse._fields, "confidence"]).to_numpy(float)
        self._outlines = donut_ellipses(index)
        t_us = index.reindex(columns=["t_us"])["t_us"].astype("Int64")
        self._t_us = t_us.where(index["times"].notna()).array
        names = index.reindex(columns=_NAMES).astype(str).fillna("")
        self._origin = names.groupby(_NAMES, sort=False).ngroup().to_numpy()
        self._origins = names.drop_duplicates().to_numpy().tolist()

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, rows: int) -> Sample: ...
    @overload
    def __getitem__(self, rows: slice | list[int] | NDArray | pd.Series) -> Samples: ...
    def __getitem__(self, rows: Any) -> Sample | Samples:
        if isinstance(rows, slice) or np.ndim(rows):
            return Samples(self.index.iloc[np.arange(len(self))[rows]], self._settings)
        if not -len(self) <= (row := operator.index(rows)) < len(self):
            raise IndexError(f"there is no sample {row} among {len(self):,}")
        shard, window = self._windows.shard[row], self._windows.window(row)
        *ellipse, confidence = self._labels[row].tolist()
        t_us = None if self._t_us[row] is pd.NA else int(self._t_us[row])
        drawing = Ellipse(*self._outlines[row].tolist()), self._by_shard[shard]
        origin: tuple[str, str, str, str] = self._origins[self._origin[row]]
        return Sample(Ellipse(*ellipse), confidence, t_us, *origin, window, *drawing)

    def __repr__(self) -> str:
        return f"Samples({len(self):,})"

    def sequences(self) -> Iterator[tuple[Events, pd.DataFrame]]:
        """Each unbroken run of events with its rows of the index, for a model with state.

        A row's added `stop` is the number of the run's events that precede its label.
        """
        stops = self.index["start"] + self.index["count"] - self.index["sequence_start"]
        by_sequence = self.index.assign(stop=stops).groupby("sequence")
        whole = by_sequence.first().assign(
            start=lambda first: first["sequence_start"], count=by_sequence["stop"].max()
        )
        return zip(Windows(whole), (rows for _, rows in by_sequence), strict=True)


def open_samples(folder: str | os.PathLike[str], split: str | None = None) -> Samples:
    """Open samples that the workflow built, without loading their events.

    Args:
        folder: One dataset's, such as results/samples/DATASET, or the folder of them all.
        split: "train", "validation", "seen" or "unseen". None gives all four.

    Raises:
        InputError: The split is unknown, or the folder holds no samples or damaged ones.
    """
    if split not in (None, *SPLITS):
        raise InputError(f"split must be one of {', '.join(SPLITS)}, but is {split!r}")
    indices, settings = [], dict[str, _Settings]()
    for part in _folders(Path(folder).expanduser()):
        index, built = read_folder(part)
        surface = build(SitsSettings, built.get("sits", {}), "sits")
        donut = build(DonutSettings, built.get("donut", {}), "donut")
        settings |= dict.fromkeys(index["shard"].unique(), (surface, donut))
        indices.append(index)
    index = join_indices(indices)
    return Samples(index[index["split"] == split] if split else index, settings)


def _folders(root: Path) -> list[Path]:
    """The folder itself or those directly in it. Unfinished ones count, so that they are named."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; give one such as results/samples")
    for candidates in ([root], sorted(root.glob("*/"))):
        if found := [f for f in candidates if (f / INDEX).exists() or any(f.glob("shard-*"))]:
            return found
    raise InputError(
        f"{root} holds no samples: neither it nor a folder directly in it has an {INDEX}. "
        "The workflow writes them to results/samples"
    )
