from evpupil.learning.encoder import fetch_encoder
from evpupil.workflow.job import running

with running(snakemake) as job:
    fetch_encoder(job.output("encoder"))
