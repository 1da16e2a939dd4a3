# The thesis's detector: its samples, its training and its test.

SAMPLED = {d: f"{RESULTS}/samples/{d}" for d in INVENTORY.sources if DATASETS[d].trains}
SAMPLES = list(SAMPLED.values())
ENCODER = f"{RESULTS}/models/encoder.safetensors"


rule donuts:
    """Draw the band along each annotated pupil's outline."""
    input:
        annotations=rules.annotate.output.annotations,
    output:
        donuts=f"{RESULTS}/annotations/donuts.npz",
    log:
        f"{RESULTS}/logs/donuts.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1000),
        runtime=20,
    params:
        code=code("donuts"),
        donut=config["donut"],
    script:
        "../workflow_scripts/donuts.py"


for dataset, folder in SAMPLED.items():
    recorded = [] if dataset in SLICED else [dataset]

    rule:
        """Pair a dataset's annotated frames, or its own labels, with the events before them."""
        name:
            f"{dataset}_samples"
        input:
            annotations=rules.annotate.output.annotations if dataset in ANNOTATED else [],
            donuts=rules.donuts.output.donuts if dataset in ANNOTATED else [],
            recordings=extracted(recorded),
            checked=checked(recorded),
        output:
            samples=directory(folder),
        log:
            f"{RESULTS}/logs/{dataset}_samples.log",
        cache: CACHE
        conda:
            ENVIRONMENT
        resources:
            mem_mb=memory(1500),
            runtime="2h",
        params:
            code=code("samples", [dataset]),
            dataset=dataset,
            slices=[
                INVENTORY.digests[dataset, name]
                for name in INVENTORY.sources[dataset]
                if not recorded
            ],
            recipe=recipe(dataset),
        script:
            "../workflow_scripts/samples.py"


rule fetch_encoder:
    """Download the pretrained encoder. No other rule needs a network."""
    output:
        encoder=ENCODER,
    log:
        f"{RESULTS}/logs/fetch_encoder.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1200),
        runtime=10,
    params:
        code=code("fetch_encoder"),
    script:
        "../workflow_scripts/fetch_encoder.py"


rule train_detector:
    """Train PupilUNet."""
    input:
        samples=SAMPLES,
        encoder=ENCODER if config["detector"]["pretrained"] else [],
    output:
        model=f"{RESULTS}/models/pupil_unet.onnx",
        history=f"{RESULTS}/models/pupil_unet.history.csv",
    log:
        f"{RESULTS}/logs/train_detector.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    threads: config["detector"]["training"]["threads"]
    resources:
        mem_mb=memory(by_scale(demo=4000, full=8000)),
        runtime="12h",
        gpu=GPU,
    params:
        code=code("train_detector", SAMPLED),
        detector=config["detector"],
        sits=config["sits"],
        donut=config["donut"],
    script:
        "../workflow_scripts/train_detector.py"


rule test_detector:
    """Score each method's detector on the test samples."""
    input:
        **MODELS,
        samples=SAMPLES,
        recordings=extracted(having("trains")),
    output:
        scores=directory(f"{RESULTS}/evaluation/detector"),
    log:
        f"{RESULTS}/logs/test_detector.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1500),
        runtime="1h",
    params:
        code=code("test_detector"),
        weights=SHIPPED_WEIGHTS,
        methods=list(MODELS),
        thesis_detector=config["thesis_detector"],
    script:
        "../workflow_scripts/test_detector.py"
