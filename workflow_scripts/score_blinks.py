from evpupil.evaluation.blinks import score_blinks
from evpupil.workflow.job import running

with running(snakemake) as job:
    score_blinks(
        job.inputs("recordings"),
        job.inputs("frames"),
        job.inputs("tracks"),
        job.params.labels["exposure_offset_us"],
        job.output("scores"),
    )
