"""The default model's samples, views and optimiser. The tiny workflow trains it."""

import numpy as np
import pandas as pd
import pytest
import torch

from evpupil.learning.default.settings import DefaultModelSettings
from evpupil.learning.default.training import train_default
from evpupil.learning.muon import Muon
from evpupil.learning.settings import TrainingSettings
from evpupil.samples.clips import WINDOWS, simulate_clips
from evpupil.samples.settings import FIRST_BLINKING
from evpupil.samples.shards import read_index
from evpupil.samples.views import ViewMaker
from evpupil.tracking.api import SHIPPED_MODEL
from evpupil.tracking.default.detector import OPEN
from evpupil.tracking.models import Model


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    simulate_clips(folder, range(5000, 5003))  # Beyond those that the shipped weights learnt from.
    return read_index([folder])


def test_a_clip_is_the_same_in_any_part(clips, tmp_path):
    simulate_clips(tmp_path, range(5001, 5002))
    columns = ["x_px", "y_px", "scene"]
    among_others = clips.loc[clips["user"] == 5001, columns].reset_index(drop=True)
    assert read_index([tmp_path])[columns].equals(among_others)


def test_a_views_truth_turns_and_zooms_with_its_events(clips):
    views = ViewMaker(clips)(np.arange(len(clips)), np.random.default_rng(0), disturb=False)
    model, shown = Model(SHIPPED_MODEL, "default"), views.close & (views.scene == OPEN)
    found = np.array([model.run(counts[None])[0][0, :3] for counts in views.counts[shown]])
    errors = np.median(np.abs(found - views.ellipse[shown, :3]), axis=0)
    blind = np.median(np.abs(views.ellipse[shown, :3] - np.median(found, axis=0)), axis=0)
    assert (errors < [0.7, 0.7, 0.8] * blind).all()


def test_blinking_clips_are_learnt_in_a_second_round(tmp_path):
    numbers = [0, 1, FIRST_BLINKING + 2]  # The first is for validation.
    simulate_clips(tmp_path / "clips", numbers)
    training = TrainingSettings(epochs=1, batch_size=80, threads=1)
    paths = [tmp_path / name for name in ("model.onnx", "history.csv", "state.pt")]
    train_default([tmp_path / "clips"], *paths, DefaultModelSettings(training=training))
    history = pd.read_csv(paths[1])[["round", "epoch", "samples", "best"]]
    assert history.to_numpy().tolist() == [[1, 1, WINDOWS, False], [2, 2, 2 * WINDOWS, True]]
    assert not list(tmp_path.glob("*.pt"))


def test_muon_steps_evenly_in_every_direction_of_a_lopsided_gradient():
    weights = torch.zeros(16, 4, 3, 3, requires_grad=True)
    noise = torch.randn(weights.shape, generator=torch.Generator().manual_seed(0))
    weights.grad = noise * torch.logspace(0, 1.3, 16)[:, None, None, None]
    Muon([weights], lr=0.1, weight_decay=0).step()
    sizes = torch.linalg.svdvals(weights.detach().flatten(1))
    assert sizes.max() < 2 * sizes.min()
    assert (weights * weights.grad).sum() < 0
