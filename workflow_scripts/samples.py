from pathlib import Path

from evpupil.datasets.discovery import discover
from evpupil.samples.building import Recipe, build_samples, build_slice_samples
from evpupil.workflow.job import running

with running(snakemake) as job:
    dataset, recipe = job.params.dataset, job.settings("recipe", Recipe)
    if job.params.slices:
        sources = discover(dataset, Path(job.config[dataset]))
        build_slice_samples(dataset, sources, job.output("samples"), recipe)
    else:
        build_samples(
            dataset,
            job.inputs("recordings"),
            job.optional_input("annotations"),
            job.optional_input("donuts"),
            job.output("samples"),
            recipe,
        )
