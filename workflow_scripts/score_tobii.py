from evpupil.evaluation.tobii import score_tobii
from evpupil.workflow.job import running

with running(snakemake) as job:
    score_tobii(job.inputs("recordings"), job.inputs("tracks"), job.output("scores"))
