# Where the eye looks: Kanno and Isogawa's CNN-LSTM, the calibrated estimator, blinks and saccades.

from evpupil.datasets.tobii import tobii_files

GAZE_FRAMES = f"{RESULTS}/event_frames/{{dataset}}/{{name}}"
GAZE_MODELS = f"{RESULTS}/models/{{method}}"
GAZE_METHODS = ["cnn_lstm", "cnn_lstm_no_skip"]
GAZE_TRAINED = expand(GAZE_MODELS, method=GAZE_METHODS)
GAZE_TESTED = left_eyes("unseen")
BLINK_TESTED = GAZE_TESTED + tracked(having("tests_blinks"))


rule simulate_angelopoulos:
    """Simulate one user's left eye in the layout of the Angelopoulos dataset."""
    output:
        recording=directory(f"{SIMULATED}/angelopoulos/eye_data/user{{user}}/0"),
    log:
        f"{RESULTS}/logs/simulate_angelopoulos/{{user}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(by_scale(demo=1500, full=5000)),
        runtime=20,
    params:
        code=code("simulate_angelopoulos"),
        job=wildcard_values,
        seed=config["seed"],
        simulation=config["gaze_simulation"],
    script:
        "../workflow_scripts/simulate_angelopoulos.py"


rule frame_events:
    """Turn one recording into event frames, with blink verdicts and gaze labels."""
    input:
        recording=EXTRACTED,
    output:
        frames=directory(GAZE_FRAMES),
    log:
        f"{RESULTS}/logs/frame_events/{{dataset}}/{{name}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(600),
        runtime=10,
    params:
        code=code("frame_events"),
        job=wildcard_values,
        event_frames=config["event_frames"],
        blink_box=config["blink_box"],
        gaze_targets=config["gaze_targets"],
    script:
        "../workflow_scripts/frame_events.py"


rule train_cnn_lstm:
    """Train the CNN-LSTM under both protocols, with or without blink frames."""
    input:
        train=each(GAZE_FRAMES, left_eyes("train")),
        unseen=each(GAZE_FRAMES, GAZE_TESTED),
        checked=checked(having("has_gaze_targets")),
    output:
        models=directory(GAZE_MODELS),
    log:
        f"{RESULTS}/logs/train_cnn_lstm/{{method}}.log",
    wildcard_constraints:
        method="|".join(GAZE_METHODS),
    cache: CACHE
    conda:
        ENVIRONMENT
    threads: max(config[name]["training"]["threads"] for name in ("across_users", "within_user"))
    resources:
        mem_mb=memory(by_scale(demo=1500, full=6000)),
        runtime="4h",
        gpu=GPU,
    params:
        code=code("train_cnn_lstm", having("has_gaze_targets")),
        job=wildcard_values,
        cnn_lstm=config["cnn_lstm"],
        across_users=config["across_users"],
        within_user=config["within_user"],
    script:
        "../workflow_scripts/train_cnn_lstm.py"


rule score_gaze:
    """Score the CNN-LSTM, the calibrated estimator and the screen's centre on unseen users."""
    input:
        recordings=each(EXTRACTED, GAZE_TESTED),
        frames=each(GAZE_FRAMES, GAZE_TESTED),
        tracks=each(TRACK, GAZE_TESTED),
        models=GAZE_TRAINED,
    output:
        scores=directory(f"{RESULTS}/evaluation/gaze"),
    log:
        f"{RESULTS}/logs/score_gaze.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(1000),
        runtime=30,
    params:
        code=code("score_gaze", having("has_gaze_targets")),
    script:
        "../workflow_scripts/score_gaze.py"


rule score_saccades:
    """Find the saccades in calibrated tracks, and score them where there is a truth."""
    input:
        recordings=each(EXTRACTED, GAZE_TESTED),
        tracks=each(TRACK, GAZE_TESTED),
    output:
        scores=directory(f"{RESULTS}/evaluation/saccades"),
    log:
        f"{RESULTS}/logs/score_saccades.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(700),
        runtime=10,
    params:
        code=code("score_saccades", having("has_gaze_targets")),
    script:
        "../workflow_scripts/score_saccades.py"


rule score_blinks:
    """Score the box rule beside the default tracker's blinks."""
    input:
        recordings=each(EXTRACTED, BLINK_TESTED),
        frames=each(GAZE_FRAMES, BLINK_TESTED),
        tracks=each(TRACK, BLINK_TESTED),
    output:
        scores=directory(f"{RESULTS}/evaluation/blinks"),
    log:
        f"{RESULTS}/logs/score_blinks.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(700),
        runtime=10,
    params:
        code=code("score_blinks"),
        labels=config["labels"],
    script:
        "../workflow_scripts/score_blinks.py"


rule score_tobii:
    """Score calibrated gaze against a Tobii's, or name the files that are missing."""
    input:
        recordings=each(EXTRACTED, tracked(having("has_gaze_reference"))),
        tracks=each(TRACK, tracked(having("has_gaze_reference"))),
    output:
        scores=directory(f"{RESULTS}/evaluation/tobii"),
    log:
        f"{RESULTS}/logs/score_tobii.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(700),
        runtime=30,
    params:
        code=code("score_tobii", having("has_gaze_reference")),
        data=[
            data_digest(tobii_files(Path(config[dataset])).values())
            for dataset in having("has_gaze_reference")
            if config[dataset]
        ],
    script:
        "../workflow_scripts/score_tobii.py"


GAZE_EVALUATIONS = [
    rules.score_gaze.output.scores,
    rules.score_saccades.output.scores,
    rules.score_blinks.output.scores,
    rules.score_tobii.output.scores,
]
GAZE_FRAMED = each(GAZE_FRAMES, left_eyes("train") + BLINK_TESTED)
