from evpupil.evaluation.runs import track_recording
from evpupil.tracking.thesis.settings import ThesisSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    method = job.wildcards.method
    track_recording(
        job.input("recording"),
        method,
        job.optional_input("model"),
        job.settings("settings", ThesisSettings) if method == "thesis" else None,
        job.output("track"),
    )
