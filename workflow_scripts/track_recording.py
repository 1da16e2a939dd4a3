from evpupil.evaluation.protocols import algorithm
from evpupil.evaluation.runs import track_recording
from evpupil.tracking.methods import find_method
from evpupil.workflow.job import running

with running(snakemake) as job:
    method = job.wildcards.method
    kind = find_method(algorithm(method)).settings
    track_recording(
        job.input("recording"),
        method,
        job.optional_input("model"),
        job.settings("settings", kind) if kind else None,
        job.output("track"),
    )
