from evpupil.evaluation.saccades import score_saccades
from evpupil.workflow.job import running

with running(snakemake) as job:
    score_saccades(job.inputs("recordings"), job.inputs("tracks"), job.output("scores"))
