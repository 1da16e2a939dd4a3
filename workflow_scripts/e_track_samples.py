from pathlib import Path

from evpupil.datasets.discovery import e_track_files
from evpupil.datasets.settings import Users
from evpupil.samples.e_track import build_e_track_samples
from evpupil.samples.settings import DonutSettings, SplitSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    build_e_track_samples(
        e_track_files(Path(job.config["e_track"])),
        job.output("samples"),
        job.settings("split", SplitSettings),
        job.settings("donut", DonutSettings),
        job.settings("users", Users),
        job.params.seed,
    )
