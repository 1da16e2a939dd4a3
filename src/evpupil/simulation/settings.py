"""Settings of the datasets that are simulated where no real ones are given."""

from typing import Annotated, Literal

from evpupil.errors import InputError
from evpupil.typed_settings import Positive, between, settings

MAX_DURATION_S = 600  # A recording is held in memory: 3 MB a second. EV-Eye's longest is 200 s.


@settings
class SimulatedUsers:
    """Who is simulated. Apart from the rest, so that adding a user reruns no other."""

    ev_eye: tuple[int, ...]
    angelopoulos: tuple[int, ...]

    def __post_init__(self) -> None:
        if min(self.ev_eye, default=0) < 1:
            raise InputError(f"ev_eye must list users from 1 up, not {list(self.ev_eye)}")
        if min(self.angelopoulos, default=4) < 4:
            raise InputError("angelopoulos must list users from 4 up: 1 to 3 had another rig")


@settings
class EvEyeSimulation:
    """What is recorded of each simulated user of EV-Eye's headset."""

    eyes: tuple[Literal["left", "right"], ...] = ("left",)
    sessions: tuple[Literal["1_0_2", "2_0_1", "2_0_2"], ...] = ("2_0_1",)
    """The labelled ones. The last digit gives the stimulus: 1 saccades, 2 pursuit."""
    duration_s: Annotated[float, between(0.2, MAX_DURATION_S)] = 10  # Of each recording.
    label_every: Positive = 10
    """Frames from one label to the next. EV-Eye has 100."""

    def __post_init__(self) -> None:
        for name, values in {"eyes": self.eyes, "sessions": self.sessions}.items():
            if not 0 < len(values) == len(set(values)):
                raise InputError(f"{name} must list one or more, each once, not {list(values)}")


@settings
class GazeSimulation:
    """What each simulated user of the Angelopoulos rig is shown."""

    targets: Annotated[int, between(1, 121)] = 121
    """Of the 11 x 11 grid. The first nine are its corners, edge centres and centre."""
    dwell_s: Annotated[float, between(0.5, 10)] = 1.5  # On each.
    pursuit_s: Annotated[float, between(0, 600)] = 30.0  # Of following a moving target.
