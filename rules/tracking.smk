# The trackers over whole recordings, and their test.

TRACK = f"{RESULTS}/tracks/{{method}}/{{dataset}}/{{name}}.parquet"
# The simulated Angelopoulos users serve only the gaze stages.
COMPARED = [dataset for dataset in RECORDINGS if DATASETS[dataset].trains or config[dataset]]
TRACKS = [
    TRACK.format(method=method, dataset=dataset, name=name)
    for method in MODELS
    for dataset, names in INVENTORY.tracked.items()
    for name in names
]


rule track_recording:
    """Run one method over one recording."""
    input:
        recording=EXTRACTED,
        model=lambda wildcards: MODELS[wildcards.method],
    output:
        track=TRACK,
    log:
        f"{RESULTS}/logs/track_recording/{{method}}/{{dataset}}/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(700),
        runtime=20,
    params:
        code=lambda wildcards: code(
            "track_recording",
            datasets=[wildcards.dataset],
            methods=[wildcards.method if wildcards.method in METHODS else DEFAULT_METHOD],
        ),
        job=wildcard_values,
        settings=lambda wildcards: METHOD_SETTINGS.get(wildcards.method, {}),
        weights=lambda wildcards: "" if MODELS[wildcards.method] else SHIPPED_WEIGHTS,
    script:
        "../workflow_scripts/track_recording.py"


rule test_tracker:
    """Score the tracks against every reference that their recordings have."""
    input:
        recordings=extracted(COMPARED),
        tracks=TRACKS,
        samples=SAMPLES,
        annotations=rules.annotate.output.annotations,
    output:
        scores=directory(f"{RESULTS}/evaluation/tracker"),
    log:
        f"{RESULTS}/logs/test_tracker.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(3000),
        runtime="2h",
    params:
        code=code("test_tracker"),
        labels=config["labels"],
    script:
        "../workflow_scripts/test_tracker.py"
