import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from evpupil import Events, cli
from evpupil.io import write_events, write_track
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.tracks import BLINK, TRACKED, make_rows


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def evpupil(capfd, monkeypatch, tmp_path):
    """Runs the command in this process, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["evpupil", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return Result(exit.value.code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def eye():
    """The events of a simulated eye, over 1.5 s."""
    targets = saccade_targets(np.random.default_rng(0), 1.5, dwell_s=0.4)
    return simulate(Subject.draw(0), targets, 1.5, seed=0).events


@pytest.fixture(scope="session")
def eye_file(tmp_path_factory, eye):
    path = tmp_path_factory.mktemp("eye") / "eye.parquet"
    write_events(path, [eye])
    return path


@pytest.fixture(scope="session")
def other_eye(eye):
    """The mirror image of `eye`, from a camera that starts 20 ms later and ends sooner."""
    part = eye[(eye.t_us > eye.t_us[0] + 20_300) & (eye.t_us < eye.t_us[0] + 1_300_000)]
    return Events(part.t_us, 345 - part.x, part.y, part.polarity, 346, 260)


@pytest.fixture(scope="session")
def headset(tmp_path_factory, eye, other_eye):
    """Both eyes in one file. A pulse from 0.5 to 0.6 s reaches both cameras, 3 us apart."""
    import dv_processing as dv

    path = tmp_path_factory.mktemp("headset") / "headset.aedat4"
    cameras = {"DAVIS_left": eye, "DAVIS_right": other_eye}
    configs = [dv.io.MonoCameraWriter.EventOnlyConfig(name, (346, 260)) for name in cameras]
    for config in configs:
        config.addTriggerStream()
    stereo = dv.io.StereoCameraWriter(str(path), *configs)
    edges = dv.TriggerType.EXTERNAL_SIGNAL_RISING_EDGE, dv.TriggerType.EXTERNAL_SIGNAL_FALLING_EDGE
    for late, side, events in zip((0, 3), ("left", "right"), cameras.values(), strict=True):
        store = dv.EventStore()
        for t_us, x, y, polarity in np.column_stack(events.columns).tolist():
            store.push_back(t_us, x, y, bool(polarity))
        getattr(stereo, side).writeEvents(store)
        for after_us, edge in zip((500_000, 600_000), edges, strict=True):
            getattr(stereo, side).writeTrigger(dv.Trigger(int(eye.t_us[0]) + after_us + late, edge))
    del stereo
    return path


@pytest.fixture
def drawn_track(tmp_path):
    """A second at 1 kHz from t = 5 s: a jump from x = 100 to 120 at 0.4 s, a blink at 0.7-0.8 s."""
    values = np.tile([100.0, 80, 30, 24, 10, 0.9], (1000, 1))
    values[400:, 0] = 120
    values[700:800, :5] = np.nan
    states = np.where(np.isnan(values[:, 0]), BLINK, TRACKED)
    track = pd.DataFrame(make_rows(5_000_000 + 1000 * np.arange(1000), values, states))
    write_track(tmp_path / "drawn.csv", track, {"method": "default", "rate_hz": 1000})
    return tmp_path / "drawn.csv"
