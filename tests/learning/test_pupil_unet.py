from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from safetensors.torch import save_file

from evpupil import Ellipse, Events, InputError
from evpupil.learning.detector import DonutTask, train_detector
from evpupil.learning.encoder import Encoder, fetch_encoder
from evpupil.learning.settings import PupilUNetSettings, TrainingSettings
from evpupil.learning.thesis.pupil_unet import PupilUNet, simam
from evpupil.samples.donuts import donut_pixels
from evpupil.samples.settings import DonutSettings
from evpupil.samples.shards import Windows, read_index, write_samples
from evpupil.tracking.models import Model
from evpupil.tracking.sits import sits
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import SitsSettings

WIDTH, HEIGHT = 58, 44
SITS, DONUT = SitsSettings(300, 0.004), DonutSettings()
QUICK = PupilUNetSettings(
    pretrained=False,
    crop_px=32,
    whole_epochs=1,
    training=TrainingSettings(6, 8, epoch_samples=64, learning_rate=0.01, threads=1),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Samples whose events all lie on the pupil's outline: some short, one empty, some long."""
    random, samples = np.random.default_rng(0), []
    for i, count in enumerate([0, 40, 500, *[300] * 27]):
        pupil = Ellipse(*random.uniform((20, 16, 20, 12, 0), (38, 28, 26, 20, 180)))
        x, y = random.choice(pupil.outline(200), count).round().T
        events = Events(np.arange(count), x, y, random.integers(2, size=count), WIDTH, HEIGHT)
        split = "train" if i < 22 else "validation" if i < 26 else "unseen"
        row = {"dataset": "own_data", "simulated": False, "participant": split, "split": split}
        row |= pupil._asdict() | {"confidence": float(count > 0)}
        samples.append((events, row))
    write_samples(path := tmp_path_factory.mktemp("samples"), samples)
    return path


def make_task(folder):
    index = read_index([folder])
    return index, DonutTask(index, index[:1], QUICK, SITS, DONUT, torch.device("cpu"))


def run(samples, output, settings=QUICK, encoder=None):
    paths = [output / name for name in ("model.onnx", "history.csv", "checkpoint.pt")]
    train_detector(samples, encoder, *paths, settings, SITS, DONUT)
    return paths


def test_it_has_the_thesiss_parameters_and_shapes():
    model = PupilUNet(PupilUNetSettings()).eval()
    assert sum(parameter.numel() for parameter in model.parameters()) == 176_833
    shapes = [features.shape[1:] for features in model.encoder(torch.zeros(1, 2, 260, 346))]
    assert shapes == [(16, 130, 173), (24, 65, 87), (40, 33, 44)]


def test_simam_follows_equation_3_1_and_can_be_switched_off():
    features = torch.tensor([[[[0.0, 0], [0, 4]]]])  # Mean 1, variance 3.
    assert simam(features, 1)[0, 0, 1, 1] == pytest.approx(4 / (1 + np.exp(-9 / 16 - 0.5)))
    on, off = (PupilUNet(PupilUNetSettings(simam=flag)).eval() for flag in (True, False))
    off.load_state_dict(on.state_dict())
    surfaces = torch.rand(1, 2, 16, 16)
    assert not torch.equal(on(surfaces), off(surfaces))


def test_training_and_tracking_see_the_same_surface_and_donut(folder):
    index, task = make_task(folder)
    batch = task.draw(torch.arange(len(index)))
    for i, events in enumerate(Windows(index)):
        np.testing.assert_array_equal(batch.surfaces[i], sits(events, SITS))
        pupil = Ellipse(*index.loc[i, list(Ellipse._fields)])
        inside = np.flatnonzero(batch.outside_px[i] == 0)
        np.testing.assert_array_equal(inside, np.sort(donut_pixels(pupil, WIDTH, HEIGHT, 5)))


def test_a_centre_alone_is_learnt_with_its_estimated_outline(folder):
    index, whole = make_task(folder)
    bare = index.rename(columns={name: f"donut_{name}" for name in Ellipse._fields[2:]})
    bare[list(Ellipse._fields[2:])] = np.nan
    task, rows = DonutTask(bare, bare[:1], QUICK, SITS, DONUT, torch.device("cpu")), torch.arange(9)
    assert torch.equal(task.draw(rows).outside_px, whole.draw(rows).outside_px)


def test_augmented_crops_keep_the_events_on_the_donut(folder, monkeypatch):
    monkeypatch.setattr("evpupil.learning.detector.with_noise", lambda events, *size: events)
    torch.manual_seed(0)
    batch = make_task(folder)[1].draw(torch.arange(30), augment=True, crop_px=32)
    struck = batch.surfaces.amax(1) > 0
    assert struck.shape == (30, 32, 32) and struck.sum() > 1000
    assert (batch.outside_px[struck] == 0).all()


def test_a_trained_model_finds_new_pupils_through_onnx(folder, tmp_path):
    path, history, checkpoint = run([folder], tmp_path)
    model, unseen = Model(path, "pupil_unet"), read_index([folder]).query("split == 'unseen'")
    assert model.metadata["trained_on"] == {"own_data": 22} and not checkpoint.exists()
    assert model.metadata["participants"] == {"own_data": ["train", "validation"]}
    assert pd.read_csv(history)["best"].sum() == 1
    detector = ThesisDetector(model)
    assert detector.sits == SITS
    found = [detector.detect(events)[:2] for events in Windows(unseen)]
    np.testing.assert_allclose(found, unseen[["x_px", "y_px"]], atol=1)


def test_nothing_to_train_on_says_where_samples_come_from(tmp_path):
    write_samples(tmp_path, [])
    with pytest.raises(InputError, match=r"no samples to train the detector on.*outline"):
        run([tmp_path], tmp_path)


def test_the_encoder_comes_from_a_file_and_its_absence_is_explained(folder, tmp_path, monkeypatch):
    source, target = Encoder(), Encoder()
    save_file(source.state_dict(), tmp_path / "encoder.safetensors")
    target.load(tmp_path / "encoder.safetensors")
    torch.testing.assert_close(target.state_dict(), source.state_dict())
    with pytest.raises(InputError, match=r"absent\) is missing.*fetch_encoder"):
        run([folder], tmp_path, replace(QUICK, pretrained=True), tmp_path / "absent")

    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(InputError, match=r"cannot download.*detector\.pretrained"):
        fetch_encoder(tmp_path / "fetched.safetensors")
