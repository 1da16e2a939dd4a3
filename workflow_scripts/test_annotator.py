from evpupil.evaluation.annotator import score_annotator
from evpupil.workflow.job import running

with running(snakemake) as job:
    score_annotator(job.input("holdout"), job.inputs("recordings"), job.output("scores"))
