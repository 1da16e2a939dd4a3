import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from evpupil.errors import InputError
from evpupil.learning.export import export
from evpupil.learning.loop import prepare, train
from evpupil.learning.settings import TrainingSettings
from evpupil.tracking.models import Model

SETTINGS = TrainingSettings(epochs=5, batch_size=16, learning_rate=0.05, threads=1)


class Line:
    """Learn y = slope * x from noisy inputs. `scores` scripts the validation loss."""

    def __init__(self, slope=3.0, noise=0.1, scores=None, on_epoch=lambda epoch: None):
        self.x = torch.linspace(-1, 1, 64)[:, None]
        self.y = slope * self.x
        self.noise, self.scores, self.on_epoch, self.epochs = noise, scores, on_epoch, set()

    def __len__(self):
        return len(self.x)

    def batch(self, rows, epoch):
        self.on_epoch(epoch)
        self.epochs.add(epoch)
        x, y = self.x.to(rows.device)[rows], self.y.to(rows.device)[rows]
        return x + self.noise * torch.randn_like(x), y

    def loss(self, model, batch):
        return (model(batch[0]).float() - batch[1]).square().mean()

    def validate(self, model):
        if self.scores:
            return {"loss": self.scores[max(self.epochs) - 1]}
        device = next(model.parameters()).device
        return {"loss": self.loss(model, (self.x.to(device), self.y.to(device)))}


def fit(task, settings=SETTINGS, checkpoint=None, seed=0):
    settings = replace(settings, seed=seed)
    device = prepare(settings)
    model = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
    history = train(model, task, settings, device, checkpoint, identity=[task.y])
    return nn.utils.parameters_to_vector(model.parameters()).detach().cpu().numpy(), history


def test_it_learns_and_the_seed_decides_the_weights():
    weights, history = fit(Line())
    assert history["validation_loss"].iloc[-1] < 0.1 * history["train_loss"].iloc[0]
    np.testing.assert_array_equal(fit(Line())[0], weights)
    assert not np.array_equal(fit(Line(), seed=1)[0], weights)


def test_a_killed_training_resumes_to_the_same_weights(tmp_path):
    checkpoint = tmp_path / "line.pt"
    assert subprocess.run([sys.executable, __file__, checkpoint]).returncode == -signal.SIGKILL
    weights, history = fit(resumed := Line(), checkpoint=checkpoint)
    assert resumed.epochs == {4, 5}
    assert list(history["epoch"]) == [1, 2, 3, 4, 5]
    np.testing.assert_array_equal(weights, fit(Line())[0])


@pytest.mark.parametrize("change", ["data", "settings", "seed", "damage"])
def test_another_trainings_checkpoint_is_not_taken_up(tmp_path, change):
    checkpoint = tmp_path / "line.pt"
    fit(Line(), checkpoint=checkpoint)
    if change == "damage":
        checkpoint.write_bytes(checkpoint.read_bytes()[:200])
    task = Line(slope=2.0 if change == "data" else 3.0)
    settings = replace(SETTINGS, weight_decay=0) if change == "settings" else SETTINGS
    fit(task, settings, checkpoint, seed=int(change == "seed"))
    assert task.epochs == {1, 2, 3, 4, 5}


def test_it_stops_early_lowers_the_rate_and_keeps_the_best_weights():
    scores = [5, 1, 2, 2, 2, 0]
    weights, history = fit(Line(scores=scores), replace(SETTINGS, epochs=6, patience=3))
    assert list(history["best"]) == [False, True, False, False, False]
    assert list(history["learning_rate"]) == [0.05] * 4 + [0.025]
    np.testing.assert_array_equal(weights, fit(Line(scores=scores), replace(SETTINGS, epochs=2))[0])


def test_accumulated_gradients_equal_those_of_the_whole_batch():
    exact = replace(SETTINGS, mixed_precision=False)
    whole, parts = (fit(Line(noise=0), replace(exact, micro_batch=n))[0] for n in (0, 5))
    np.testing.assert_allclose(parts, whole, atol=1e-4)


def test_the_last_epoch_is_always_checked_and_the_cosine_ends_near_zero():
    settings = replace(SETTINGS, check_every=2, schedule="cosine", epoch_samples=100)
    _, history = fit(Line(), settings)
    assert list(history["validation_loss"].notna()) == [False, True, False, True, True]
    assert history["learning_rate"].iloc[-1] < 0.01 * SETTINGS.learning_rate
    assert set(history["samples"]) == {100}


def write(model, path, **facts):
    export(model, path, "line", {"x": torch.zeros(1, 1)}, ["y"], metadata=facts)
    return Model(path, "line")


def continued(parent, task, checkpoint=None, **changes):
    settings = replace(SETTINGS, start_from=str(parent), **changes)
    device, model = prepare(settings), nn.Linear(1, 1)
    train(model, task, settings, device, checkpoint)
    return model


def test_a_training_starts_from_a_given_model_and_carries_its_participants_over(tmp_path):
    first, path = nn.Linear(1, 1), tmp_path / "parent.onnx"
    parent = write(first, path, participants={"a": ["1"], "b": ["2"]}, trained_on={"a": 5})
    model = continued(path, Line(), learning_rate=1e-9, weight_decay=0)
    assert model.weight.item() == pytest.approx(first.weight.item(), abs=1e-6)
    facts = {"participants": {"a": ["3"], "c": ["1"]}, "trained_on": {"a": 2, "c": 1}}
    child = write(model, tmp_path / "child.onnx", **facts).metadata
    assert child["participants"] == {"a": ["1", "3"], "b": ["2"], "c": ["1"]}
    assert (child["trained_on"], child["parent"]["digest"]) == ({"a": 7, "c": 1}, parent.digest)

    write(first, path)  # As in format 1, which names nobody.
    child = write(continued(path, Line()), tmp_path / "child.onnx", **facts).metadata
    assert "participants" not in child


def test_a_checkpoint_belongs_to_the_contents_of_the_model_that_it_started_from(tmp_path):
    first, path, checkpoint = nn.Linear(1, 1), tmp_path / "parent.onnx", tmp_path / "line.pt"
    for participants, epochs in [({}, 5), ({}, 0), ({"a": ["1"]}, 5)]:
        write(first, path, participants=participants)
        continued(path, task := Line(), checkpoint)
        assert len(task.epochs) == epochs


def test_a_model_of_another_shape_or_a_foreign_file_is_no_start(tmp_path):
    write(nn.Linear(1, 2), path := tmp_path / "parent.onnx")
    with pytest.raises(InputError, match=r"parent\.onnx holds another network"):
        continued(path, Line())
    path.write_text("t_us,x_px")
    with pytest.raises(InputError, match=r"parent\.onnx cannot be read"):
        continued(path, Line())


def test_a_diverged_loss_is_an_error():
    with pytest.raises(InputError, match="diverged in epoch 1"):
        fit(Line(slope=float("nan")))


if __name__ == "__main__":
    from pathlib import Path

    def die_in_the_fourth(epoch):
        if epoch == 4:
            signal.raise_signal(signal.SIGKILL)

    fit(Line(on_epoch=die_in_the_fourth), checkpoint=Path(sys.argv[1]))
