from evpupil.evaluation.tables import join_metrics
from evpupil.workflow.job import running

with running(snakemake) as job:
    join_metrics(job.inputs("evaluations"), job.output("metrics"))
