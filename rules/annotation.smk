# The frame U-Net, and the frames that it labels.

MASKED = [dataset for dataset in RECORDINGS if "masks" in DATASETS[dataset].expected]
ANNOTATED = [
    dataset
    for dataset in having("trains")
    if dataset in MASKED or any(source.frames for source in RECORDINGS[dataset].values())
]


rule train_annotator:
    """Train the U-Net that finds the pupil in frames, on the labelled ones."""
    input:
        recordings=extracted(MASKED),
        checked=checked(MASKED),
    output:
        model=f"{RESULTS}/models/annotator.onnx",
        history=f"{RESULTS}/models/annotator.history.csv",
        holdout=f"{RESULTS}/models/annotator.holdout.parquet",
    log:
        f"{RESULTS}/logs/train_annotator.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    threads: config["annotator"]["training"]["threads"]
    resources:
        mem_mb=memory(by_scale(demo=2500, full=12000)),
        runtime="12h",
        gpu=GPU,
    params:
        code=code("train_annotator", MASKED),
        annotator=config["annotator"],
    script:
        "../workflow_scripts/train_annotator.py"


rule test_annotator:
    """Score the annotator on the labelled frames that it did not train on."""
    input:
        holdout=rules.train_annotator.output.holdout,
        recordings=extracted(MASKED),
    output:
        scores=directory(f"{RESULTS}/evaluation/annotator"),
    log:
        f"{RESULTS}/logs/test_annotator.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(500),
        runtime=10,
    params:
        code=code("test_annotator", MASKED),
    script:
        "../workflow_scripts/test_annotator.py"


rule choose_frames:
    """Draw the frames to annotate, and divide them among training and tests."""
    input:
        recordings=extracted(ANNOTATED),
        checked=checked(ANNOTATED),
    output:
        chosen=f"{RESULTS}/annotations/chosen.parquet",
    log:
        f"{RESULTS}/logs/choose_frames.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1500),
        runtime=10,
    params:
        code=code("choose_frames"),
        samples=config["samples"],
        split=config["split"],
        users={dataset: INVENTORY.users[dataset] for dataset in ANNOTATED},
        seed=config["seed"],
    script:
        "../workflow_scripts/choose_frames.py"


rule annotate:
    """Find the pupil in each chosen frame."""
    input:
        chosen=rules.choose_frames.output.chosen,
        model=rules.train_annotator.output.model,
        recordings=extracted(ANNOTATED),
    output:
        annotations=f"{RESULTS}/annotations/annotations.parquet",
    log:
        f"{RESULTS}/logs/annotate.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=memory(by_scale(demo=1000, full=6000)),
        runtime="4h",
        gpu=GPU,
    params:
        code=code("annotate", ANNOTATED),
        annotation=config["annotation"],
    script:
        "../workflow_scripts/annotate.py"
