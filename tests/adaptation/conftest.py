import numpy as np
import pytest

from evpupil.io import write_events
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import saccade_targets


@pytest.fixture(scope="session")
def recorded():
    """2.5 s of an eye that moves often."""
    targets = saccade_targets(np.random.default_rng(0), 2.5, dwell_s=0.35)
    return simulate(Subject.draw(0).but(blinks_per_s=0), targets, 2.5, seed=0)


@pytest.fixture(scope="session")
def centres(recorded):
    return recorded.truth[["t_us", "x_px", "y_px"]][500:-20:25].reset_index(drop=True)


@pytest.fixture
def rig(tmp_path, recorded):
    """Writes a participant of a plain folder, and gives the folder."""

    def write(labels, participant="Ada", events=recorded.events):
        write_events(path := tmp_path / "rig" / participant / "eye.parquet", events)
        labels.to_csv(path.with_suffix(".labels.csv"), index=False)
        return tmp_path / "rig"

    return write
