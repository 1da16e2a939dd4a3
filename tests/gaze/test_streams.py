"""The streams that the CNN-LSTM is trained on."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

from evpupil.gaze.settings import CnnLstmSettings
from evpupil.learning.cnn_lstm.network import CnnLstm
from evpupil.learning.cnn_lstm.streams import Footage, GazeTask, Stream, footage
from evpupil.learning.loop import prepare, train
from evpupil.learning.settings import TrainingSettings

CPU = torch.device("cpu")
NETWORK = CnnLstmSettings(channels=2, hidden=8, sequence_frames=5, memory_frames=10**9)


def numbered(count):
    """Frame n holds n + 1 in every cell, and has that number for its label."""
    numbers = np.arange(1, count + 1, dtype=np.float32)
    images = np.broadcast_to(numbers[:, None, None], (count, 8, 8)).astype(np.float16)
    return Footage(images, np.arange(count), np.c_[numbers, numbers])


@pytest.mark.parametrize("seed", range(4))
def test_a_stream_turns_round_at_the_ends_and_darkens_what_it_plays_backwards(seed):
    stream = Stream(numbered(4), 1, False, NETWORK, np.random.default_rng(seed))
    images, labels = map(torch.cat, zip(stream.take(3), stream.take(5), strict=True))
    values = images[:, 0, 0]
    assert values.tolist() in ([2, 3, 4, -4, -3, -2, -1, 1], [-2, -1, 1, 2, 3, 4, -4, -3])
    assert torch.equal(labels[:, 0], values.abs())


def test_a_new_camera_moves_the_picture_and_only_a_mirror_changes_the_label():
    images = np.zeros((1, 21, 40), np.float16)
    images[:, 9:12, 7:10] = 1
    source, rng = Footage(images, np.arange(1), np.float32([[0.25, 0.4]])), np.random.default_rng(0)
    taken = [Stream(source, 0, True, NETWORK, rng).take(1) for _ in range(20)]
    images, labels = map(torch.cat, zip(*taken, strict=True))
    columns = images.abs().sum(1).argmax(1)
    assert len(set(columns.tolist())) > 6
    assert torch.equal(labels[:, 0], torch.where(columns >= 20, 0.75, 0.25))


def test_a_new_camera_zooms_and_turns():
    images = np.zeros((1, 41, 41), np.float16)
    images[:, 19:22, 10:31] = 1
    source, rng = Footage(images, np.arange(1), np.zeros((1, 2), "f4")), np.random.default_rng(0)
    bars = torch.cat([Stream(source, 0, True, NETWORK, rng).take(1)[0] != 0 for _ in range(20)])
    widths, heights = bars.any(1).sum(1), bars.any(2).sum(1)
    assert widths.min() < 20 and widths.max() > 22 and heights.max() > 5


@pytest.mark.parametrize(("memory_frames", "carried"), [(10**9, True), (5, False)])
def test_a_streams_state_lasts_as_long_as_the_stream(memory_frames, carried):
    """Also when a batch comes in parts: here, two streams, one at a time."""
    prepare(TrainingSettings(threads=1))
    model, network = CnnLstm((8, 8), NETWORK), replace(NETWORK, memory_frames=memory_frames)
    task = GazeTask([numbered(30)], [], network, 2, False, CPU)
    batches, losses = [], []
    for row in (3, 20, 9, 9):
        batches.append(task.batch(torch.tensor([row]), epoch=1))
        losses.append(task.loss(model, batches[-1]))
    assert [batch.labels[0, 0, 0] == 10 for batch in batches[2:]] == [not carried] * 2
    images = torch.cat([batch.images for batch in batches[1::2]])[0 if carried else 5 :]
    expected = (model(images)[0][-5:] - batches[3].labels).square().sum(2).mean()
    torch.testing.assert_close(losses[3], expected, rtol=1e-6, atol=0)


def test_the_slow_cells_keep_their_memory_in_mixed_precision():
    prepare(TrainingSettings(threads=1))
    model, images = CnnLstm((8, 8), CnnLstmSettings()), torch.randn(500, 1, 8, 8)
    with torch.no_grad():
        exact = model(images)[2][..., -16:]
        with torch.autocast("cpu", torch.bfloat16):
            assert (model(images)[2][..., -16:] - exact).norm() < 0.02 * exact.norm()


def test_footage_holds_only_the_parts_asked_for():
    index = pd.DataFrame({"part": ["train", "train", "validation", "test", "train"]})
    index = index.assign(blink=index.index == 1, x_px=[960, 960, np.nan, 960, np.nan], y_px=270)
    index["y_px"] = index["y_px"].where(index["x_px"].notna())
    users = [SimpleNamespace(index=index, images=None)]
    assert footage(users, ["train"], skip_blinks=False)[0].rows.tolist() == [0, 1, 4]
    (kept,) = footage(users, ["train"], skip_blinks=True)
    np.testing.assert_array_equal(kept.labels, [[0.5, 0.25], [np.nan, np.nan]])
    assert not footage(users, ["validation"], skip_blinks=True)


def test_a_training_that_was_stopped_goes_on_as_if_it_had_not_been(tmp_path):
    settings = TrainingSettings(epochs=2, epoch_samples=7, batch_size=3, threads=1)

    class Stopping(GazeTask):
        def batch(self, rows, epoch):
            if epoch == 2:
                raise KeyboardInterrupt
            return super().batch(rows, epoch)

    def trained(kind, checkpoint=None):
        prepare(settings)
        model = CnnLstm((8, 8), NETWORK)
        task = kind([numbered(30)], [numbered(9)], NETWORK, 3, True, CPU)
        return train(model, task, settings, CPU, checkpoint)["train_loss"].tolist()

    with pytest.raises(KeyboardInterrupt):
        trained(Stopping, tmp_path / "state.pt")
    assert trained(GazeTask, tmp_path / "state.pt") == trained(GazeTask)
