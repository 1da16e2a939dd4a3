"""What a dataset is. Each has a module that fills in a `Dataset`, listed in `registry`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pandas as pd
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events
from evpupil.metrics import Scores, mean, share

TRUTH_FILE = "truth.parquet"
"""The simulator's exact answer, in a recording's folder. It marks the recording as simulated."""

Size = tuple[int, int]
Span = tuple[int, int]
"""The times of a recording's first and last event, in microseconds."""


@dataclass(frozen=True)
class Source:
    """The files of one raw recording. Any part may be missing."""

    dataset: str
    name: str
    participant: str
    eye: str
    session: str
    root: Path
    events: Path | None = None
    frames: Path | None = None
    labels: Path | None = None
    dense_labels: Path | None = None
    masks: Path | None = None
    reference: Path | None = None
    truth: Path | None = None
    slices: Path | None = None

    @property
    def parts(self) -> dict[str, Path]:
        """The files and the folder of frames that the recording has, in the order above."""
        paths = vars(self).items()
        return {part: path for part, path in paths if isinstance(path, Path) and part != "root"}


class Slice(NamedTuple):
    """Events without times, which `t_us` only numbers, and their pupil if it is known."""

    events: Events
    ellipse: Ellipse | None


class Challenge(NamedTuple):
    """The reduced `size` at which a dataset's published errors are given."""

    size: str
    shrink: int
    within_px: int | None = None

    def scores(self, errors_px: pd.Series) -> Scores:
        """The mean error at that size, and the share within its tolerance if it has one."""
        errors = errors_px / self.shrink
        scores = {f"error_{self.size}_px": mean(errors)}
        if self.within_px:
            scores[f"p{self.within_px}_{self.size}"] = share(errors <= self.within_px)
        return scores


class Amounts(NamedTuple):
    """How much a whole dataset holds."""

    labelled_frames: int
    recorded_s: float


def _no_reader(path: Path, *_: object) -> NoReturn:
    raise InputError(f"{path}: its dataset has no reader for this kind of file")


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A dataset's facts, its readers, and what the workflow uses it for."""

    name: str
    """Its key in the settings, and its folder in the results."""
    title: str
    licence: str
    credit: str
    url: str = ""
    """Where a public dataset is published."""
    same_people_as: Dataset | None = None

    find: Callable[[str, Path, str | None], list[Source]]
    """Given its name, its folder and a participant or None: their recordings, or everyone's."""
    sensor: Size | None = None
    sensor_of: Callable[[Path], Size] = _no_reader
    """Without one `sensor` for all: the width and height for a file of events."""
    time_unit: str | None = "us"
    """Of its events; None where each file must say."""
    expected: Mapping[str, str] = field(default_factory=dict)
    """The parts that a whole recording has, each with what to say when it is missing."""
    read_frames: Callable[[Path], pd.DataFrame] = _no_reader
    """From a folder of images: `frame`, `t_us` and `file`."""
    unpack_frames: Callable[[Path, Path], pd.DataFrame] = _no_reader
    """The same from one file that holds them all, whose images it writes to the given folder."""
    read_labels: Callable[[Path, Span | None, Size | None], pd.DataFrame] = _no_reader
    """`t_us`, `x_px` and `y_px`, and any of `frame`, the axes, the angle and `closed`."""
    label_signature: bytes | None = None
    """A pattern that is found near the start of its label files, and of no others."""
    read_masks: Callable[[Path], tuple[NDArray, NDArray]] = _no_reader
    """Frames and pupil masks, each (n, height, width), in the order of the labels."""
    read_reference: Callable[[Path], pd.DataFrame] = _no_reader
    """Model-labelled frames: `t_us`, `x_px`, `y_px` and `closed`, NaN where unknown."""
    read_slices: Callable[[Path, int], Iterator[Slice]] = _no_reader
    """For a dataset of labelled slices instead of recordings: those of a file, given a seed."""

    trains: bool = False
    """Whether it gives samples: its slices, or its frames through the annotator."""
    trains_on_labels: bool = False
    """Whether its labels are samples too, and not only a reference for the trackers."""
    reference: str = "hand"
    """What its labels are called in the scores."""
    challenge: Challenge | None = None
    tests_blinks: bool = False
    """Whether its labels can say when the eye is closed."""
    has_gaze_targets: bool = False
    has_gaze_reference: bool = False
    thesis_recording: str = ""
    """The recording on which the thesis scores its tracker."""
    development: tuple[str, ...] = ()
    """The recordings whose failures were studied while the default tracker was developed."""
    full_scale: Amounts | None = None
    """Its size, if giving it makes `full` the workflow's default scale."""
    simulated: Callable[[int, Mapping[str, Any]], list[tuple[str, str, str]]] = lambda *_: []
    """The name, eye and file of events of each of a simulated user's recordings, by settings."""

    @property
    def people(self) -> str:
        """The name of the dataset whose participants it shows."""
        return (self.same_people_as or self).name
