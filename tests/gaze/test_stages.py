"""The gaze stages, from a simulated recording to its scores, on a few seconds of one user."""

import re

import numpy as np
import pandas as pd
import pytest

from evpupil import InputError
from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.datasets.gaze_frames import GazeFrames, write_gaze_frames
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.evaluation.blinks import score_blinks
from evpupil.evaluation.gaze import gaze_scores, score_gaze
from evpupil.evaluation.saccades import score_saccades
from evpupil.evaluation.tables import read_metrics, read_skipped
from evpupil.evaluation.tobii import score_tobii
from evpupil.gaze.cnn_lstm import GazeNetwork
from evpupil.gaze.settings import (
    BlinkBox,
    CnnLstmSettings,
    FrameSettings,
    TargetSettings,
)
from evpupil.io import read_track, write_track
from evpupil.learning.cnn_lstm.training import train_gaze
from evpupil.learning.settings import TrainingSettings
from evpupil.simulation.angelopoulos import write_recording
from evpupil.simulation.settings import GazeSimulation
from evpupil.tracks import BLINK, TRACKED, make_rows

NETWORK = CnnLstmSettings(channels=4, hidden=16, sequence_frames=16)
TRAINING = TrainingSettings(epochs=6, epoch_samples=160, batch_size=8, threads=1)


def prepared(root, folder):
    recording = extract(discover("angelopoulos", root)[0], folder / "extracted")
    settings = FrameSettings(), BlinkBox(), TargetSettings()
    write_gaze_frames(recording.folder, folder / "frames", *settings)
    return recording


def write_perfect_track(path, truth):
    values = np.c_[truth.loc[:, "x_px":"angle_deg"].mask(truth["blink"]), np.ones(len(truth))]
    write_track(path, make_rows(truth["t_us"], values, np.where(truth["blink"], BLINK, TRACKED)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("gaze")


@pytest.fixture(scope="module")
def recording(folder):
    write_recording(folder / "raw/eye_data/user5/0", 5, GazeSimulation(13, 1, 4), seed=0)
    recording = prepared(folder / "raw", folder)
    write_perfect_track(folder / "track.parquet", recording.truth())
    return recording


@pytest.fixture(scope="module")
def models(folder, recording):
    output, checkpoint = folder / "models", folder / "checkpoint.pt"
    train_gaze([], [folder / "frames"], output, checkpoint, NETWORK, TRAINING, TRAINING, True)
    return output


def pooled(folder):
    metrics = read_metrics(folder / "metrics.csv").query("user == 'all'")
    return metrics.set_index(["protocol", "method", "metric"])


def test_frame_names_give_where_the_eye_then_looks(folder, recording):
    assert re.fullmatch(r"0_0_0_st_\d+\.png", recording.frames()["file"][0])
    index = GazeFrames(folder / "frames").index.query("scored")
    both = pd.merge_asof(index, recording.truth(), on="t_us", suffixes=("", "_pupil"))
    looked_px = SCREEN.to_pixels(both[["yaw_deg", "pitch_deg"]])
    assert np.median(SCREEN.error_deg(looked_px, both[["x_px", "y_px"]])) < 1


def test_training_lowers_the_loss_and_leaves_no_checkpoint(folder, models):
    losses = pd.read_csv(models / "within_user5.history.csv")["train_loss"]
    assert losses.iloc[-1] < 0.8 * losses.iloc[0]
    assert not list(folder.glob("*.pt"))


def test_frames_one_by_one_give_the_same_gaze_and_blinks_are_never_seen(folder, models):
    images = GazeFrames(folder / "frames").images[:60].astype(np.float32)
    blink = np.isin(np.arange(60), [0, 20, 21, 22])
    whole = GazeNetwork(models / "within_user5.onnx").feed(images, blink)
    images[blink] = np.nan
    live = GazeNetwork(models / "within_user5.onnx")
    steps = [live.feed(images[[i]], blink[[i]]) for i in range(60)]
    np.testing.assert_allclose(np.concatenate(steps), whole, atol=1e-5)
    assert np.array_equal(whole[22], whole[19])
    assert not np.array_equal(whole[23], whole[22])
    with pytest.raises(InputError, match="takes frames of"):
        live.feed(images[:, 1:], blink)


def test_the_mse_sums_x_and_y_in_screen_fractions():
    wanted_px = np.array([[960 + 192, 540 + 216], [960, 540]])
    scores = gaze_scores(np.array([[960, 540]] * 2), wanted_px, np.array([False, True]))
    assert scores["mse"] == (pytest.approx(0.1**2 + 0.2**2), 1)
    assert scores["mse_all_frames"] == (pytest.approx(0.025), 2)


def test_all_methods_are_scored_on_the_same_unseen_frames(tmp_path, folder, recording, models):
    inputs = [recording.folder], [folder / "frames"], [folder / "track.parquet"]
    score_gaze(*inputs, {"cnn_lstm": models}, tmp_path)
    errors = pooled(tmp_path).loc["within_user"].xs("error_deg", level="metric")
    assert set(errors.index) == {"cnn_lstm", "calibrated", "centre"}
    assert errors["n"].nunique() == 1
    assert errors.loc["calibrated", "value"] < 1.5 < errors.loc["cnn_lstm", "value"]
    own = pooled(tmp_path).sort_index().loc["within_user", "calibrated"]
    assert own.loc["error_deg_found", "value"] < 1.5
    assert 0 < own.loc["error_deg_found", "n"] <= own.loc["error_deg_all_frames", "n"]
    index = GazeFrames(folder / "frames").index
    scored_us = pd.read_parquet(tmp_path / "traces.parquet")["t_us"]
    assert set(index.loc[index["t_us"].isin(scored_us), "part"]) == {"test"}


def test_the_calibrated_estimator_is_scored_with_and_without_its_bridge(
    tmp_path, folder, recording
):
    track = read_track(folder / "track.parquet")
    ms = (track["t_us"] - track["t_us"].iloc[-1]) // 1000
    track.loc[ms > -400, ["x_px", "y_px"]] = np.nan  # The recording ends with a pursuit.
    write_track(tmp_path / "track.parquet", track)
    score_gaze([recording.folder], [folder / "frames"], [tmp_path / "track.parquet"], {}, tmp_path)
    own = pooled(tmp_path).sort_index().loc["within_user", "calibrated"]["value"]
    assert own["error_deg"] < 0.7 * own["error_deg_unbridged"]


def test_a_perfect_track_has_the_true_blinks_and_saccades(tmp_path, folder, recording):
    tracks = [folder / "track.parquet"]
    score_blinks([recording.folder], [folder / "frames"], tracks, 5000, tmp_path / "blinks")
    f1 = pooled(tmp_path / "blinks").loc["side_by_side"].xs("f1", level="metric")["value"]
    assert f1["box_rule"] < f1["default"] == 1
    score_saccades([recording.folder], tracks, tmp_path / "saccades")
    assert pooled(tmp_path / "saccades").xs("f1", level="metric")["value"].item() > 0.9


@pytest.mark.filterwarnings("ignore:.*cut off")
def test_real_user_9_has_a_blink_but_no_targets(tmp_path, real, folder, recording):
    user9 = prepared(real / "angelopoulos", tmp_path)
    frames, tracks = [tmp_path / "frames"], [folder / "track.parquet"]
    models = tmp_path / "models"
    train_gaze(frames, frames, models, tmp_path / "c.pt", NETWORK, TRAINING, TRAINING, True)
    assert not list(models.iterdir())
    score_gaze([user9.folder], frames, tracks, {}, tmp_path / "gaze")
    assert read_skipped(tmp_path / "gaze")["reason"].tolist() == ["user9_left has no gaze targets."]

    score_blinks([user9.folder], frames, tracks, 5000, tmp_path / "blinks")
    assert pooled(tmp_path / "blinks").loc[("side_by_side", "box_rule", "recall"), "n"] == 2
    assert pd.read_parquet(tmp_path / "blinks" / "blinks.parquet")["closed"].max() == 1


def test_the_real_ev_eye_fragment_names_its_missing_tobii_files(tmp_path, real, folder, recording):
    user5 = extract(discover("ev_eye", real / "ev-eye", user=5)[0], tmp_path / "extracted")
    score_tobii([user5.folder], [folder / "track.parquet"], tmp_path)
    assert "Data_tobii/user5/tobiisend.txt" in read_skipped(tmp_path)["reason"].item()
