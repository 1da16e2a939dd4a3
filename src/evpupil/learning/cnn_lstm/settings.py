"""How the CNN-LSTM is trained."""

from evpupil.learning.settings import TrainingSettings
from evpupil.typed_settings import settings


@settings
class GazeProtocol:
    """The training under one protocol. The paper gives only Adam and its learning rate."""

    training: TrainingSettings = TrainingSettings(
        epochs=10,
        epoch_samples=4000,
        batch_size=8,
        optimiser="adam",
        learning_rate=0.001,
        weight_decay=0,
        schedule="cosine",
        clip_norm=1,
        threads=1,
    )
