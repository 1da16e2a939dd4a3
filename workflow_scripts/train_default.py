from evpupil.learning.default.settings import DefaultModelSettings
from evpupil.learning.default.training import train_default
from evpupil.workflow.job import running

with running(snakemake) as job:
    train_default(
        job.inputs("samples"),
        job.output("model"),
        job.output("history"),
        job.checkpoint(),
        job.training("default_model", DefaultModelSettings),
    )
