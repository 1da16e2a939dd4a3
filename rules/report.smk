# One table of all figures, and the page that presents them.

EVALUATIONS = [
    rules.test_annotator.output.scores,
    rules.test_detector.output.scores,
    rules.test_tracker.output.scores,
    *GAZE_EVALUATIONS,
]
TRAINED = {
    "annotator": rules.train_annotator.output,
    "pupil_unet": rules.train_detector.output,
    **({"default": rules.retrain_default.output} if "retrained" in MODELS else {}),
}


rule join_metrics:
    """Join the evaluations' tables."""
    input:
        evaluations=EVALUATIONS,
    output:
        metrics=f"{RESULTS}/metrics.csv",
    log:
        f"{RESULTS}/logs/join_metrics.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(500),
        runtime=5,
    params:
        code=code("join_metrics"),
    script:
        "../workflow_scripts/join_metrics.py"


rule report:
    """Write the report: one HTML file that needs no other."""
    input:
        metrics=rules.join_metrics.output.metrics,
        evaluations=EVALUATIONS,
        recordings=extracted(RECORDINGS),
        checked=CHECKED,
        samples=SAMPLES,
        annotations=rules.annotate.output.annotations,
        models=[output.model for output in TRAINED.values()],
        gaze_models=GAZE_MODELS.format(method="cnn_lstm"),
        histories=[output.history for output in TRAINED.values()],
    output:
        page=f"{RESULTS}/report.html",
    log:
        f"{RESULTS}/logs/report.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(2000),
        runtime=30,
    params:
        code=code("report"),
        templates=file_digest(PACKAGE.glob("report/templates/**/*.*")),
        trained=list(TRAINED),
        settings=config | {"results": None},
    script:
        "../workflow_scripts/report.py"
