from evpupil.learning.annotator.training import train_annotator
from evpupil.learning.settings import AnnotatorSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    train_annotator(
        job.inputs("recordings"),
        job.output("model"),
        job.output("history"),
        job.output("holdout"),
        job.checkpoint(),
        job.training("annotator", AnnotatorSettings),
    )
