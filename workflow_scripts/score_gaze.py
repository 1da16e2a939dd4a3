from evpupil.evaluation.gaze import score_gaze
from evpupil.workflow.job import running

with running(snakemake) as job:
    score_gaze(
        job.inputs("recordings"),
        job.inputs("frames"),
        job.inputs("tracks"),
        {folder.name: folder for folder in job.inputs("models")},
        job.output("scores"),
    )
