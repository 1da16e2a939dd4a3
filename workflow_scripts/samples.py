from evpupil.datasets.settings import Labels
from evpupil.samples.building import build_samples
from evpupil.workflow.job import running

with running(snakemake) as job:
    build_samples(
        job.input("annotations"),
        job.input("donuts"),
        job.inputs("recordings"),
        job.output("samples"),
        job.params.window_events,
        job.settings("labels", Labels),
    )
