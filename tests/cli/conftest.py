import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from evpupil import cli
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
