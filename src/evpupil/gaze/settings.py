"""Settings of the gaze stages. Kanno and Isogawa give none of these values, so all are ours."""

from typing import Annotated

from evpupil.errors import InputError
from evpupil.typed_settings import Count, Positive, Share, between, settings


@settings
class FrameSettings:
    """How events become frames for the gaze stages. All values are ours."""

    events: Annotated[int, between(10, 1_000_000)] = 3000
    """In one voxel grid. 1000 would give about the paper's 200 frames a second, but learns less."""
    bins: Annotated[int, between(2, 100)] = 2
    """Of time in a grid. Each is one frame."""
    cell_px: Annotated[int, between(1, 64)] = 8
    """The side of the square of pixels that a frame sums into one value."""


@settings
class BlinkBox:
    """The box near the centre, with its edges as fractions of the sensor's width and height."""

    left: Share = 0.1  # Ours, as are the rest.
    right: Share = 0.9
    top: Share = 0.4
    bottom: Share = 0.6
    threshold: Share = 0.8
    """A grid with more than this share of its events in the box is a blink."""

    def __post_init__(self) -> None:
        if self.right < self.left or self.bottom < self.top:
            raise InputError("right and bottom must not be less than left and top")


@settings
class TargetSettings:
    """Which moments of a recording have a gaze label, and how one user's are divided."""

    arrival_ms: Annotated[int, between(1, 5000)] = 400
    """After the target jumps, the eye is on its way for this long. Such frames have no label."""
    settle_ms: Annotated[int, between(1, 5000)] = 600
    """A small correction may still follow, so frames are only scored from this long after."""
    validation_share: Annotated[float, between(0.01, 0.45)] = 0.1
    """Of each stimulus's length, taken just before the test part."""
    test_share: Annotated[float, between(0.01, 0.45)] = 0.2
    """Of each stimulus's length, taken from its end."""

    def __post_init__(self) -> None:
        if self.settle_ms < self.arrival_ms:
            raise InputError(f"settle_ms must be at least arrival_ms, but is {self.settle_ms}")


@settings
class CnnLstmSettings:
    """The CNN-LSTM's sizes, and its training samples. All are ours."""

    channels: Positive = 8  # Of the convolution.
    kernel_cells: Positive = 4  # Its width.
    stride_cells: Positive = 2  # Its step.
    pool: Positive = 2  # The width of the pooling after it.
    hidden: Positive = 64  # The LSTM's size.
    sequence_frames: Positive = 64
    """The length of one training sample, which is as far back as gradients reach."""
    memory_frames: Positive = 3000
    """How long a training stream lasts on average, and the slowest LSTM cell remembers at first."""
    shift_cells: Count = 3
    """Across users, training streams are mirrored at random, shifted by up to this many cells,"""
    zoom: Annotated[float, between(1)] = 1.16
    """zoomed in or out by up to about this factor,"""
    turn_deg: Annotated[float, between(0)] = 6
    """and turned by an angle with this standard deviation."""
