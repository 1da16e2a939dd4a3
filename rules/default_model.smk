# The default tracker's model: the weights that ship, and the same trained on this run's data.

CLIPS = [f"{RESULTS}/samples/clips/{part}" for part in range(config["clips"]["jobs"])]
TRACES = config["clips"]["traces"]
TRACES_DIGEST = TRACES and data_digest(sorted(Path(TRACES).glob("*.npy")))


rule simulate_clips:
    """Simulate a share of the short clips, each of another subject and camera."""
    output:
        samples=directory(f"{RESULTS}/samples/clips/{{part}}"),
    log:
        f"{RESULTS}/logs/simulate_clips/{{part}}.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1500),
        runtime="2h",
    params:
        code=code("simulate_clips"),
        job=wildcard_values,
        clips=config["clips"],
        data=TRACES_DIGEST,
    script:
        "../workflow_scripts/simulate_clips.py"


rule train_default:
    """Train the network that ships."""
    input:
        samples=shipped_samples,
    output:
        model=f"{RESULTS}/models/default.network.onnx",
        history=f"{RESULTS}/models/default.history.csv",
    log:
        f"{RESULTS}/logs/train_default.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    threads: config["default_model"]["training"]["threads"]
    resources:
        mem_mb=memory(12000),
        runtime="12h",
        gpu=GPU,
    params:
        code=code("train_default", ["e_track"]),
        default_model=config["default_model"],
    script:
        "../workflow_scripts/train_default.py"


use rule train_default as retrain_default with:
    input:
        samples=CLIPS + SAMPLES,
    output:
        model=f"{RESULTS}/models/retrained.network.onnx",
        history=f"{RESULTS}/models/retrained.history.csv",
    log:
        f"{RESULTS}/logs/retrain_default.log",
    params:
        code=code("train_default", SAMPLED),
        default_model=config["default_model"],


rule weights:
    """Fit the filter to the network that ships, and store them together."""
    input:
        network=rules.train_default.output.model,
    output:
        model=f"{RESULTS}/models/default.onnx",
    log:
        f"{RESULTS}/logs/weights.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(3000),
        runtime="2h",
    params:
        code=code("fit_filter"),
        default_filter=config["default_filter"],
        traces=TRACES,
        data=TRACES_DIGEST,
    script:
        "../workflow_scripts/fit_filter.py"


use rule weights as fit_filter with:
    input:
        network=rules.retrain_default.output.model,
    output:
        model=f"{RESULTS}/models/retrained.onnx",
    log:
        f"{RESULTS}/logs/fit_filter.log",
