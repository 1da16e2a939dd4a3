# The thesis's detector: its samples, its training and its test.

E_TRACK_SAMPLES = [f"{RESULTS}/samples/e_track"] if INVENTORY.e_track else []
SAMPLES = [f"{RESULTS}/samples/ev_eye", *E_TRACK_SAMPLES]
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


rule samples:
    """Pair each annotated frame with the events that lead up to it."""
    input:
        annotations=rules.annotate.output.annotations,
        donuts=rules.donuts.output.donuts,
        recordings=extracted("ev_eye"),
    output:
        samples=directory(f"{RESULTS}/samples/ev_eye"),
    log:
        f"{RESULTS}/logs/samples.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1500),
        runtime="2h",
    params:
        code=code("samples"),
        window_events=config["sits"]["window_events"],
        labels=config["labels"],
    script:
        "../workflow_scripts/samples.py"


rule e_track_samples:
    """Turn E-Track's labelled slices into samples."""
    output:
        samples=directory(f"{RESULTS}/samples/e_track"),
    log:
        f"{RESULTS}/logs/e_track_samples.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1000),
        runtime=30,
    params:
        code=code("e_track_samples"),
        data=INVENTORY.e_track,
        split=config["split"],
        donut=config["donut"],
        users=config["users"]["angelopoulos"],
        seed=config["seed"],
    script:
        "../workflow_scripts/e_track_samples.py"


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
        code=code("train_detector"),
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
        recordings=extracted("ev_eye"),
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
