"""From extracted recordings to samples, on simulated users and on the real fragments."""

import numpy as np
import pandas as pd
import pytest

from evpupil import Ellipse, InputError
from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.datasets.recording import Recording
from evpupil.datasets.settings import Users
from evpupil.learning.annotator.training import FrameUNet, torch_predictor, train_annotator
from evpupil.learning.settings import AnnotatorSettings, TrainingSettings
from evpupil.samples.annotation import annotate, cpu_predictor
from evpupil.samples.building import Recipe, build_samples, build_slice_samples
from evpupil.samples.choice import choose_frames
from evpupil.samples.donuts import confidence, donut_pixels, draw_donuts
from evpupil.samples.settings import ChoiceSettings, DonutSettings, SplitSettings
from evpupil.samples.shards import Windows, read_index
from evpupil.simulation.ev_eye import write_user
from evpupil.simulation.settings import EvEyeSimulation
from evpupil.tracking.models import Model
from evpupil.tracking.thesis.settings import PupilLimits, SitsSettings

USERS = Users(train=(1, 5), unseen=(2,))
PUPIL = Ellipse(170, 130, 40, 30, 20)
ANNOTATOR = AnnotatorSettings(
    "mobilenet_v2",
    (16, 8, 8),
    crop_px=64,
    training=TrainingSettings(2, 8, epoch_samples=320, learning_rate=0.01, threads=1),
)


def extracted(root, folder):
    return [extract(source, folder / source.name).folder for source in discover("ev_eye", root)]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    root = tmp_path_factory.mktemp("ev_eye")
    for user in (1, 2, 3):
        write_user(root / "raw", user, EvEyeSimulation(duration_s=0.8, label_every=5), seed=0)
    return extracted(root / "raw", root / "extracted")


def always_pupil(frames):
    return np.broadcast_to(PUPIL.mask(346, 260), frames.shape)


def choose(recordings, folder, users=USERS, seed=0):
    path = folder / "chosen.parquet"
    choose_frames(recordings, path, ChoiceSettings(12, 5), SplitSettings(), {"ev_eye": users}, seed)
    return pd.read_parquet(path)


def finish(recordings, folder, predict=always_pupil):
    """Run the stages after `choose`, and give the annotations and the index of samples."""
    annotations, donuts = folder / "annotations.parquet", folder / "donuts.npz"
    annotate(folder / "chosen.parquet", recordings, predict, annotations, PupilLimits(), threads=2)
    draw_donuts(annotations, donuts, DonutSettings())
    recipe = Recipe(USERS, sits=SitsSettings(window_events=2000))
    build_samples("ev_eye", recordings, annotations, donuts, folder / "samples", recipe)
    return pd.read_parquet(annotations), read_index([folder / "samples"])


def test_unlabelled_frames_are_chosen_by_seed_and_users_keep_apart(recordings, tmp_path):
    chosen = choose(recordings, tmp_path)
    counts = {("1", "train"): 8, ("1", "validation"): 2, ("1", "seen"): 2, ("2", "unseen"): 5}
    assert chosen.value_counts(["participant", "split"]).to_dict() == counts
    labelled = Recording(recordings[0]).labels(0)["frame"]
    assert len(labelled) and not chosen.query("participant == '1'")["frame"].isin(labelled).any()
    assert choose(recordings[::-1], tmp_path).equals(chosen)
    assert not choose(recordings, tmp_path, seed=1).equals(chosen)


def test_a_sample_holds_the_events_up_to_its_labels_time(recordings, tmp_path):
    chosen = choose(recordings, tmp_path)
    _, index = finish(recordings, tmp_path)
    assert list(index["t_us"]) == list(chosen["frame_t_us"] + 5000)
    for row, found in zip(index.itertuples(), Windows(index), strict=True):
        expected = Recording(recordings[int(row.participant) - 1]).events().window(row.t_us, 2000)
        np.testing.assert_array_equal(found.columns, expected.columns)
        pupil = Ellipse(*(getattr(row, name) for name in Ellipse._fields))
        np.testing.assert_allclose(pupil, PUPIL, atol=1)
        assert row.confidence == confidence(expected, donut_pixels(pupil, 346, 260, 5))


def test_broken_frames_and_frames_without_a_pupil_are_counted_and_left_out(recordings, tmp_path):
    def first_is_shut(frames):
        return always_pupil(frames) & (np.arange(len(frames)) > 0)[:, None, None]

    chosen = choose(recordings, tmp_path)
    chosen.loc[3, "file"] = "timestamps.txt"
    chosen.to_parquet(tmp_path / "chosen.parquet")
    annotations, index = finish(recordings, tmp_path, first_is_shut)
    assert list(annotations["outcome"][:5]) == ["no pupil", "found", "found", "unreadable", "found"]
    assert list(index["frame"]) == list(chosen["frame"].drop([0, 3]))


def test_many_unreadable_frames_stop_the_annotation(recordings, tmp_path):
    chosen = choose(recordings, tmp_path, Users((1,), ()))
    chosen.assign(file="gone.png").to_parquet(tmp_path / "chosen.parquet")
    with pytest.raises(InputError, match="still in place"):
        finish(recordings, tmp_path)


def test_every_stage_accepts_that_no_frame_was_chosen(recordings, tmp_path):
    assert choose(recordings, tmp_path, Users((7,), ())).empty
    assert all(table.empty for table in finish(recordings, tmp_path))


def test_the_annotator_learns_and_both_predictors_agree(recordings, tmp_path):
    model, history, holdout, checkpoint = (tmp_path / n for n in ("a.onnx", "h.csv", "h.pq", "c"))
    train_annotator(recordings, model, history, holdout, checkpoint, ANNOTATOR)
    first, last = pd.read_csv(history)["train_loss"]
    assert last < 0.8 * first and not checkpoint.exists()
    people = Model(model, "annotator").metadata["participants"]
    assert people == {"simulated ev_eye": ["1", "2", "3"]}
    held_out = pd.read_parquet(holdout)
    assert len(held_out) == round(0.2 * sum(Recording(r).checks["pairs"] for r in recordings))
    for row in held_out.itertuples():
        label = (
            Recording(recordings[int(row.participant) - 1])
            .labels(0)
            .set_index("frame")
            .loc[row.frame]
        )
        assert (row.reference_x_px, row.reference_y_px) == pytest.approx(label[["x_px", "y_px"]])
    frames = Recording(recordings[0]).pairs().images[:2]
    onnx, eager = cpu_predictor(model)(frames), torch_predictor(model)(frames)
    assert onnx.any() and (onnx != eager).sum() <= 0.02 * onnx.sum()


def test_no_masks_or_an_unknown_encoder_is_explained(tmp_path):
    with pytest.raises(InputError, match="Data_davis_labelled_with_mask"):
        train_annotator([], *[tmp_path / "unused"] * 4, ANNOTATOR)
    with pytest.raises(InputError, match=r"annotator\.encoder is 'vgg', not one of .*resnet18"):
        FrameUNet("vgg", (8, 8, 8))


def test_the_real_fragments_give_samples_from_the_one_recording_with_events(real, tmp_path):
    recordings = extracted(real / "ev-eye", tmp_path / "extracted")
    choose(recordings, tmp_path)
    _, index = finish(recordings, tmp_path)
    assert set(index["participant"]) == {"5"} and len(index) >= 9 and index["count"].max() == 2000


def test_e_track_slices_join_with_unseen_users_kept_out_of_training(real, tmp_path):
    files = sorted(discover("e_track", real / "e-track"), key=lambda s: s.slices.stat().st_size)[:3]
    trained, unseen, _ = (source.participant for source in files)
    build_slice_samples("e_track", files, tmp_path, Recipe(Users((trained,), (unseen,))))
    index = read_index([tmp_path])
    splits = index.groupby("participant")["split"].agg(set).to_dict()
    assert splits == {trained: {"train", "validation", "seen"}, unseen: {"unseen"}}
    assert index["confidence"].median() > 0.5
