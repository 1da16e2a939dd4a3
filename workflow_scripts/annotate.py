from evpupil.gpu import has_gpu
from evpupil.samples.annotation import annotate, cpu_predictor
from evpupil.tracking.thesis.settings import PupilLimits
from evpupil.workflow.job import running

with running(snakemake) as job:
    if has_gpu():
        from evpupil.learning.annotator.training import torch_predictor as predictor
    else:
        predictor = cpu_predictor
    annotate(
        job.input("chosen"),
        job.inputs("recordings"),
        predictor(job.input("model")),
        job.output("annotations"),
        job.settings("annotation", PupilLimits),
        job.threads,
    )
