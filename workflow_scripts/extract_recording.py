import os
from pathlib import Path

from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract
from evpupil.workflow.job import running

with running(snakemake) as job:
    dataset = job.wildcards.dataset
    root = job.config[dataset] or os.path.relpath(Path(job.config["results"], "simulated", dataset))
    sources = {source.name: source for source in discover(dataset, Path(root), job.params.user)}
    extract(sources[job.wildcards.name], job.output("recording"))
