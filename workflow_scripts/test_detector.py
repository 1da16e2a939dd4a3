from evpupil.evaluation.detector import score_detectors
from evpupil.tracking.thesis.settings import ThesisDetectorSettings, ThesisSettings
from evpupil.workflow.job import running

with running(snakemake) as job:
    score_detectors(
        job.inputs("samples"),
        job.inputs("recordings"),
        {method: job.optional_input(method) for method in job.params.methods},
        ThesisSettings(job.settings("thesis_detector", ThesisDetectorSettings)),
        job.output("scores"),
    )
