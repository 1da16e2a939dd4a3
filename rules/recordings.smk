# From raw datasets, real or simulated, to extracted recordings.

CHECKED = [f"{RESULTS}/extracted/{dataset}.csv" for dataset in RECORDINGS]
SIMULATED_EV_EYE = f"{SIMULATED}/ev_eye/raw_data"


rule simulate_ev_eye:
    """Simulate one user's recordings in EV-Eye's layout."""
    output:
        recordings=directory(f"{SIMULATED_EV_EYE}/Data_davis/user{{user}}"),
        tobii=directory(f"{SIMULATED_EV_EYE}/Data_tobii/user{{user}}"),
        masks=[
            f"{SIMULATED_EV_EYE}/Data_davis_labelled_with_mask/{eye}/user{{user}}_session_{session}.h5"
            for eye in config["simulation"]["eyes"]
            for session in config["simulation"]["sessions"]
        ],
    log:
        f"{RESULTS}/logs/simulate_ev_eye/{{user}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(600 + 10 * round(config["simulation"]["duration_s"])),
        runtime=20,
    params:
        code=code("simulate_ev_eye"),
        job=wildcard_values,
        seed=config["seed"],
        simulation=config["simulation"],
    script:
        "../workflow_scripts/simulate_ev_eye.py"


rule extract_recording:
    """Extract what one recording has, and note what it lacks or cannot give."""
    input:
        simulated=raw_recording,
    output:
        recording=directory(EXTRACTED),
    log:
        f"{RESULTS}/logs/extract_recording/{{dataset}}/{{name}}.log",
    cache: CACHE
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(800),
        runtime=10,
    params:
        code=lambda wildcards: code(
            "extract_recording", [wildcards.dataset], sources=[source_of(wildcards)]
        ),
        job=wildcard_values,
        data=lambda wildcards: INVENTORY.digests.get((wildcards.dataset, wildcards.name), ""),
        user=lambda wildcards: source_of(wildcards).participant,
    script:
        "../workflow_scripts/extract_recording.py"


rule check_recordings:
    """List a dataset's recordings, and stop the run if many are unreadable."""
    input:
        recordings=lambda wildcards: extracted([wildcards.dataset]),
    output:
        table=f"{RESULTS}/extracted/{{dataset}}.csv",
    log:
        f"{RESULTS}/logs/check_recordings/{{dataset}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(300),
        runtime=5,
    params:
        code=code("check_recordings"),
        job=wildcard_values,
        checks=config["checks"],
    script:
        "../workflow_scripts/check_recordings.py"
