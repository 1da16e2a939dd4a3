"""The default model's samples, crops, filter and optimiser. The tiny workflow trains it."""

import numpy as np
import pytest
import torch

from evpupil.learning.default.fitting import Replay, fit_filter
from evpupil.learning.default.loss import measurement_loss
from evpupil.learning.default.network import PupilNet
from evpupil.learning.muon import Muon
from evpupil.samples.clips import simulate_clips
from evpupil.samples.crops import CropMaker, Crops
from evpupil.samples.shards import read_index
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import saccade_targets
from evpupil.tracking.api import SHIPPED_MODEL
from evpupil.tracking.default.denoise import denoised
from evpupil.tracking.default.detector import OPEN
from evpupil.tracking.default.parameters import INITIAL, to_vector
from evpupil.tracking.default.tracker import Filter
from evpupil.tracking.methods import Setup
from evpupil.tracking.models import Model

MODEL = Model(SHIPPED_MODEL, "default")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    # Beyond those that the shipped weights learnt from.
    simulate_clips(folder, range(5000, 5004), blink_share=0)
    return read_index([folder])


def test_a_clip_is_the_same_in_any_part(clips, tmp_path):
    simulate_clips(tmp_path, [5001], blink_share=0)
    columns = ["x_px", "y_px", "scene"]
    among_others = clips.loc[clips["participant"] == "5001", columns].reset_index(drop=True)
    assert read_index([tmp_path])[columns].equals(among_others)


def test_the_share_of_blinking_clips_is_a_setting(clips, tmp_path):
    simulate_clips(tmp_path, range(5000, 5004), blink_share=1)
    assert read_index([tmp_path])["scene"].eq("shut").sum() > 2 * clips["scene"].eq("shut").sum()


@pytest.mark.parametrize("augment", [False, True])
def test_a_crops_truth_turns_and_zooms_with_its_events(clips, augment):
    crops = CropMaker(clips)(np.arange(len(clips)), np.random.default_rng(0), augment)
    shown = crops.close & (crops.scene == OPEN)
    found = np.array([MODEL.run(counts[None])[0][0, :3] for counts in crops.counts[shown]])
    errors = np.median(np.abs(found - crops.ellipse[shown, :3]), axis=0)
    blind = np.median(np.abs(crops.ellipse[shown, :3] - np.median(found, axis=0)), axis=0)
    assert (errors < [0.5, 0.5, 0.8] * blind).all()


def test_a_centre_alone_teaches_the_place_and_not_the_shape(clips):
    centres = clips.assign(major_px=np.nan, minor_px=np.nan, angle_deg=np.nan, side_px=np.nan)
    crops = CropMaker(centres)(np.arange(0, len(clips), 20), np.random.default_rng(0))
    crops = Crops(*map(torch.from_numpy, crops))
    answer = PupilNet().answer(crops.counts)
    (gradient,) = torch.autograd.grad(measurement_loss(answer, crops), answer.ellipse)
    assert gradient[:, :2].abs().sum() > 0 and not gradient[:, 2:].any()


@pytest.fixture(scope="module")
def eye():
    targets = saccade_targets(np.random.default_rng(0), 1.5, dwell_s=0.4)
    return simulate(Subject.draw(41), targets, 1.5, 0, frames=False)


def test_a_replay_gives_what_the_tracker_gave(eye):
    events = denoised(eye.events)
    run = Filter(Setup(346, 260, MODEL, 1000, None), int(events.t_us[0]))
    _, tracked = run.run(events, np.ones(len(events), bool))
    replayed = Replay(eye.events, eye.truth, MODEL).values(to_vector(MODEL.metadata["filter"]))
    np.testing.assert_allclose(replayed, tracked, atol=1e-6)


def test_fitting_mends_a_sluggish_filter(eye):
    replay, start = Replay(eye.events, eye.truth, MODEL), INITIAL | {"smoothing": [-6, -6, -8]}
    fitted = fit_filter([replay], 25, start)
    assert replay.loss(to_vector(fitted)) < replay.loss(to_vector(start)) - 0.2


def test_muon_steps_evenly_in_every_direction_of_a_lopsided_gradient():
    weights = torch.zeros(16, 4, 3, 3, requires_grad=True)
    noise = torch.randn(weights.shape, generator=torch.Generator().manual_seed(0))
    weights.grad = noise * torch.logspace(0, 1.3, 16)[:, None, None, None]
    Muon([weights], lr=0.1, weight_decay=0).step()
    sizes = torch.linalg.svdvals(weights.detach().flatten(1))
    assert sizes.max() < 2 * sizes.min()
    assert (weights * weights.grad).sum() < 0
