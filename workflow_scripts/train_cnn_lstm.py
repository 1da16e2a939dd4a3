from evpupil.gaze.settings import CnnLstmSettings
from evpupil.learning.cnn_lstm.settings import GazeProtocol
from evpupil.learning.cnn_lstm.training import train_gaze
from evpupil.workflow.job import running

with running(snakemake) as job:
    train_gaze(
        job.inputs("train"),
        job.inputs("unseen"),
        job.output("models"),
        job.checkpoint(),
        job.settings("cnn_lstm", CnnLstmSettings),
        job.training("across_users", GazeProtocol).training,
        job.training("within_user", GazeProtocol).training,
        skip_blinks=job.wildcards.method == "cnn_lstm",
    )
