"""The streams that the CNN-LSTM is trained on."""

import numpy as np
import pytest
import torch

from evpupil.gaze.settings import CnnLstmSettings
from evpupil.learning.cnn_lstm import CnnLstm
from evpupil.learning.gaze_streams import Footage, GazeTask, Stream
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


def test_the_state_is_carried_from_batch_to_batch():
    prepare(TrainingSettings(threads=1))
    model, task = CnnLstm((8, 8), NETWORK), GazeTask([numbered(30)], [], NETWORK, False, CPU)
    batches, losses = [], []
    for _ in range(3):
        batches.append(task.batch(torch.tensor([3, 20]), epoch=1))
        losses.append(task.loss(model, batches[-1]))
    images, labels = map(torch.cat, zip(*batches, strict=True))
    in_one_go = (model(images)[0] - labels).square().sum(2).mean()
    torch.testing.assert_close(torch.stack(losses).mean(), in_one_go)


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
        task = kind([numbered(30)], [numbered(9)], NETWORK, True, CPU)
        return train(model, task, settings, CPU, checkpoint)["train_loss"].tolist()

    with pytest.raises(KeyboardInterrupt):
        trained(Stopping, tmp_path / "state.pt")
    assert trained(GazeTask, tmp_path / "state.pt") == trained(GazeTask)
