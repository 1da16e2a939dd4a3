"""The target `adapt`, over the code that tests/cli/test_adapt.py covers."""

import numpy as np

from evpupil.io import write_events
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import saccade_targets


def test_it_takes_the_training_participants_and_refuses_a_worse_model(project, tmp_path):
    assert "needs recordings" in project.run("adapt", "-n").text
    targets = saccade_targets(np.random.default_rng(0), 1.5, dwell_s=0.4)
    events, _, _, truth = simulate(Subject.draw(0), targets, 1.5, seed=0, frames=False)
    for name in ("Ada", "Bo"):
        write_events(path := tmp_path / "rig" / name / "eye.parquet", events)
        labels = truth.loc[~truth["blink"], ["t_us", "x_px", "y_px"]][500::20]
        labels.to_csv(path.with_suffix(".labels.csv"), index=False)
    ruinous = {"epochs": 1, "epoch_samples": 48, "batch_size": 8, "learning_rate": 0.004}
    amounts = {"clips": 1, "sequences": 1, "filter_steps": 0, "training": ruinous | {"threads": 1}}
    outcome = project.run("adapt", own_data=str(tmp_path / "rig"), adaptation=amounts)
    assert outcome.code == 1 and "no model was written" in outcome.text
    log = (project.folder / "results/logs/adapt.log").read_text()
    assert "Ada/eye" in log and "Bo/eye" not in log and "false blinks" in log
