from evpupil.gaze.settings import CnnLstmSettings
from evpupil.learning.gaze import GazeTraining
from evpupil.learning.gaze_settings import GazeProtocol
from evpupil.workflow.job import running

with running(snakemake) as job:
    variant = GazeTraining(
        job.settings("cnn_lstm", CnnLstmSettings),
        job.training("protocol", GazeProtocol).training,
        skip_blinks=job.wildcards.method == "cnn_lstm",
        checkpoint=job.checkpoint(),
    )
    getattr(variant, job.wildcards.protocol)(job.inputs("frames"), job.output("models"))
