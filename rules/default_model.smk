# The default tracker's model: the weights that ship, and the same trained on this run's data.

CLIPS = [f"{RESULTS}/samples/clips/{part}" for part in range(config["clips"]["jobs"])]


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
    script:
        "../workflow_scripts/simulate_clips.py"


rule weights:
    """Rebuild the weights that ship."""
    input:
        samples=shipped_samples,
    output:
        model=f"{RESULTS}/models/default.onnx",
        history=f"{RESULTS}/models/default.history.csv",
    log:
        f"{RESULTS}/logs/weights.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    threads: config["default_model"]["training"]["threads"]
    resources:
        mem_mb=memory(12000),
        runtime="12h",
        gpu=GPU,
    params:
        code=code("train_default"),
        default_model=config["default_model"],
    script:
        "../workflow_scripts/train_default.py"


use rule weights as retrain_default with:
    input:
        samples=CLIPS + SAMPLES,
    output:
        model=f"{RESULTS}/models/retrained.onnx",
        history=f"{RESULTS}/models/retrained.history.csv",
    log:
        f"{RESULTS}/logs/retrain_default.log",
