from evpupil.evaluation.tracker import score_trackers
from evpupil.workflow.job import running

with running(snakemake) as job:
    score_trackers(
        job.inputs("recordings"),
        job.inputs("tracks"),
        job.inputs("samples"),
        job.input("annotations"),
        job.params.labels["exposure_offset_us"],
        job.output("scores"),
    )
