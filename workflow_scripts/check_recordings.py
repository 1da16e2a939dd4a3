from evpupil.datasets.checks import check_recordings
from evpupil.datasets.settings import Checks
from evpupil.workflow.job import running

with running(snakemake) as job:
    check_recordings(job.inputs("recordings"), job.output("table"), job.settings("checks", Checks))
