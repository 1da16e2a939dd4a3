from evpupil.datasets.settings import Users
from evpupil.samples.choice import choose_frames
from evpupil.samples.settings import ChoiceSettings, SplitSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    choose_frames(
        job.inputs("recordings"),
        job.output("chosen"),
        job.settings("samples", ChoiceSettings),
        job.settings("split", SplitSettings),
        job.settings("users", dict[str, Users]),
        job.params.seed,
    )
