"""Settings of the gaze stages. Kanno and Isogawa give none of these values, so all are ours."""

import math
from dataclasses import dataclass

from evpupil.errors import require_between


@dataclass(frozen=True)
class FrameSettings:
    """How events become frames."""

    events: int = 3000
    """In one voxel grid. 1000 would give about the paper's 200 frames a second, but learns less."""
    bins: int = 2
    """Of time in a grid. Each is one frame."""
    cell_px: int = 8
    """The side of the square of pixels that a frame sums into one value."""

    def __post_init__(self) -> None:
        require_between(self, 10, 1_000_000, "events")
        require_between(self, 2, 100, "bins")
        require_between(self, 1, 64, "cell_px")


@dataclass(frozen=True)
class BlinkBox:
    """The box near the centre, with its edges as fractions of the sensor's width and height."""

    left: float = 0.1
    right: float = 0.9
    top: float = 0.4
    bottom: float = 0.6
    threshold: float = 0.8
    """A grid with more than this share of its events in the box is a blink."""

    def __post_init__(self) -> None:
        require_between(self, 0, 1, "left", "top", "threshold")
        require_between(self, self.left, 1, "right")
        require_between(self, self.top, 1, "bottom")


@dataclass(frozen=True)
class TargetSettings:
    """Which moments of a recording have a gaze label, and how one user's are divided."""

    arrival_ms: int = 400
    """After the target jumps, the eye is on its way for this long. Such frames have no label."""
    settle_ms: int = 600
    """A small correction may still follow, so frames are only scored from this long after."""
    validation_share: float = 0.1
    """Of each stimulus's length, taken just before the test part."""
    test_share: float = 0.2
    """Of each stimulus's length, taken from its end."""

    def __post_init__(self) -> None:
        require_between(self, 1, 5000, "arrival_ms")
        require_between(self, self.arrival_ms, 5000, "settle_ms")
        require_between(self, 0.01, 0.45, "validation_share", "test_share")


@dataclass(frozen=True)
class CnnLstmSettings:
    """The network's sizes, and its training samples."""

    channels: int = 8
    kernel_cells: int = 4
    stride_cells: int = 2
    pool: int = 2
    hidden: int = 64
    sequence_frames: int = 64
    """The length of one training sample, which is as far back as gradients reach."""
    memory_frames: int = 3000
    """How long a training stream lasts on average, and the slowest LSTM cell remembers at first."""
    shift_cells: int = 3
    """Across users, training streams are mirrored at random, shifted by up to this many cells,"""
    zoom: float = 1.16
    """zoomed in or out by up to about this factor,"""
    turn_deg: float = 6
    """and turned by an angle with this standard deviation."""

    def __post_init__(self) -> None:
        sizes = "channels", "kernel_cells", "stride_cells", "pool", "hidden", "sequence_frames"
        require_between(self, 1, math.inf, *sizes, "memory_frames", "zoom")
        require_between(self, 0, math.inf, "shift_cells", "turn_deg")


@dataclass(frozen=True)
class GazeSimulation:
    """What each simulated user of the Angelopoulos rig is shown."""

    targets: int = 121
    """Of the 11 x 11 grid. The first nine are its corners, edge centres and centre."""
    dwell_s: float = 1.5
    pursuit_s: float = 30.0

    def __post_init__(self) -> None:
        require_between(self, 1, 121, "targets")
        require_between(self, 0.5, 10, "dwell_s")
        require_between(self, 0, 600, "pursuit_s")
