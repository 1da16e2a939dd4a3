from pathlib import Path

from evpupil.adaptation.adapt import adapt
from evpupil.adaptation.settings import AdaptationSettings
from evpupil.datasets.discovery import discover
from evpupil.workflow.job import running

with running(snakemake) as job:
    sources = discover("own_data", Path(job.config["own_data"]))
    adapt(
        [source for source in sources if source.participant in job.params.participants],
        job.output("model"),
        job.output("picture"),
        job.checkpoint().with_suffix(""),
        job.training("adaptation", AdaptationSettings),
    )
