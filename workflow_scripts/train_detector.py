from evpupil.learning.detector import train_detector
from evpupil.learning.settings import PupilUNetSettings
from evpupil.samples.settings import DonutSettings
from evpupil.tracking.thesis.settings import SitsSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    train_detector(
        job.inputs("samples"),
        job.optional_input("encoder"),
        job.output("model"),
        job.output("history"),
        job.checkpoint(),
        job.training("detector", PupilUNetSettings),
        job.settings("sits", SitsSettings),
        job.settings("donut", DonutSettings),
    )
