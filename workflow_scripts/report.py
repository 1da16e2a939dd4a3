from pathlib import Path

import pandas as pd

from evpupil.report.page import write_report
from evpupil.report.sources import Run, Sources
from evpupil.workflow.history import read_history
from evpupil.workflow.job import running

with running(snakemake) as job:
    gaze = job.input("gaze_models")  # Empty where no recording has gaze targets.
    histories = dict(zip(job.params.trained, job.inputs("histories"), strict=True))
    models = dict(zip(job.params.trained, job.inputs("models"), strict=True))
    if (cnn_lstm := gaze / "across_users.onnx").exists():
        models["cnn_lstm"], histories["cnn_lstm"] = cnn_lstm, cnn_lstm.with_suffix(".history.csv")
    sources = Sources(
        metrics=job.input("metrics"),
        evaluations=job.inputs("evaluations"),
        recordings=job.inputs("recordings"),
        samples=job.inputs("samples"),
        annotations=job.input("annotations"),
        histories=histories,
        models=models,
    )
    edges, costs = read_history(Path(job.config["results"]))
    jobs = pd.DataFrame(costs, columns=["rule", "job", "seconds", "cpu_seconds", "peak_mb"])
    write_report(sources, Run(job.config, edges, jobs), job.output("page"))
