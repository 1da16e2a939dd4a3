# The validated settings, the recordings, and what all rules share.

import sys
from pathlib import Path

from evpupil.datasets.registry import DATASETS, MODULES
from evpupil.errors import InputError
from evpupil.io.events.stream import READERS
from evpupil.tracking.methods import DEFAULT_METHOD, METHODS
from evpupil.workflow import history, machine
from evpupil.workflow.config import resolve
from evpupil.workflow.estimate import cpu_warning
from evpupil.workflow.fingerprints import PACKAGE, code_digest, data_digest, file_digest
from evpupil.workflow.inventory import take_inventory

SCRIPTS = Path(workflow.basedir, "workflow_scripts")

try:
    config = resolve(config)
    INVENTORY = take_inventory(config)
    history.check_origin(config, INVENTORY, SCRIPTS.glob("*.py"))
except InputError as error:
    sys.exit(f"Error: {error}")

if workflow.is_main_process and (warning := cpu_warning(config)):
    logger.warning(warning)

machine.set_job_environment()

RESULTS = config["results"]
SIMULATED = f"{RESULTS}/simulated"
SIMULATED_DATASETS = INVENTORY.simulated
EXTRACTED = f"{RESULTS}/extracted/{{dataset}}/{{name}}"
SLICED = [d for d, sources in INVENTORY.sources.items() if any(s.slices for s in sources.values())]
RECORDINGS = {d: sources for d, sources in INVENTORY.sources.items() if d not in SLICED}
ENVIRONMENT = f"{workflow.basedir}/envs/evpupil.yaml"
GPU = int(config["use_gpu"])

# The methods that are compared, each with the model that it is handed. The rest ship their own.
MODELS = dict.fromkeys(METHODS, []) | {"thesis": f"{RESULTS}/models/pupil_unet.onnx"}
if config["comparison"]["retrain_default"]:
    MODELS["retrained"] = f"{RESULTS}/models/retrained.onnx"
METHOD_SETTINGS = {
    "thesis": {"detector": config["thesis_detector"], "tracker": config["thesis_tracker"]}
}
SHIPPED_WEIGHTS = file_digest(PACKAGE.glob("weights/*.onnx"))

# A rule marked for the cache prints a warning whenever the cache is off.
CACHE = workflow.workflow_settings.cache is not None


wildcard_constraints:
    dataset="|".join(RECORDINGS),
    name=r".+",
    method=r"\w+",
    user=r"\d+",
    part=r"\d+",


def code(script, datasets=INVENTORY.sources, methods=METHODS, sources=None):
    """The digest of the code that a script can reach, when it handles only these.

    The sources whose events it may read are by default all those of the datasets.
    """
    if sources is None:
        sources = [source for d in datasets for source in INVENTORY.sources.get(d, {}).values()]
    used = {READERS[source.events.suffix.lower()] for source in sources if source.events}
    unused = [module for name, module in MODULES.items() if name not in datasets]
    unused += [module for name, module in METHODS.items() if name not in methods]
    unused += [f"evpupil.io.events.{reader}" for reader in READERS.values() if reader not in used]
    return code_digest(SCRIPTS / f"{script}.py", *unused)


def by_scale(**values):
    return values[config["scale"]]


def memory(megabytes):
    """A request for memory that grows with each retry."""
    return lambda wildcards, attempt: megabytes * attempt


def having(use):
    """The datasets of recordings that the registry gives this use."""
    return [dataset for dataset in RECORDINGS if getattr(DATASETS[dataset], use)]


def extracted(datasets):
    """The folders of these datasets' recordings."""
    return [
        EXTRACTED.format(dataset=dataset, name=name)
        for dataset in datasets
        for name in RECORDINGS[dataset]
    ]


def left_eyes(cohort):
    """The recordings with gaze targets of a cohort, each as its dataset and name."""
    return [
        (dataset, name)
        for dataset in having("has_gaze_targets")
        for name, source in RECORDINGS[dataset].items()
        if source.participant in INVENTORY.users[dataset][cohort] and source.eye == "left"
    ]


def tracked(datasets):
    """Likewise, the recordings on which the trackers are compared."""
    return [(dataset, name) for dataset in datasets for name in INVENTORY.tracked[dataset]]


def each(pattern, recordings):
    """A path for each recording. Tracks are the default method's."""
    return [pattern.format(dataset=d, name=name, method=DEFAULT_METHOD) for d, name in recordings]


def checked(datasets):
    """Wait for the verdict on datasets, without rerunning when that is merely given again."""
    return [ancient(f"{RESULTS}/extracted/{dataset}.csv") for dataset in datasets]


def simulated(dataset, *users):
    """The simulator's output for these users, or for all. Nothing if the dataset is real."""
    if dataset not in SIMULATED_DATASETS:
        return []
    outputs = getattr(rules, f"simulate_{dataset}").output
    return expand(outputs, user=users or config["simulated_users"][dataset])


def source_of(wildcards):
    return RECORDINGS[wildcards.dataset][wildcards.name]


def raw_recording(wildcards):
    return simulated(wildcards.dataset, source_of(wildcards).participant)


def wildcard_values(wildcards):
    """The cache hashes parameters but not wildcards, and would mix up jobs without these."""
    return dict(wildcards)


def shipped_samples(wildcards):
    """Only the simulator and E-Track, whose licence allows it, go into the weights that ship."""
    if "e_track" not in SAMPLED:
        sys.exit("Error: the target `weights` needs E-Track. Add --config e_track=DIR.")
    return [*CLIPS, SAMPLED["e_track"]]


def recipe(dataset):
    """The settings that shape a dataset's samples."""
    keys = ["seed", "split", "donut", *([] if dataset in SLICED else ["samples", "labels"])]
    window = {"window_events": config["sits"]["window_events"]}  # No sample depends on the decay.
    return {"users": INVENTORY.users[dataset], "sits": window} | {key: config[key] for key in keys}


def own_participants(wildcards):
    """Those who are held out of the run's trainings are held out of this one too."""
    if "own_data" not in RECORDINGS:
        sys.exit("Error: the target `adapt` needs recordings. Add --config own_data=FOLDER.")
    return INVENTORY.users["own_data"]["train"]


onstart:
    if workflow.local_exec:
        machine.check_gpu(
            workflow.dag.needrun_jobs(), workflow.deployment_settings.deployment_method
        )
    jobs = [job for job in workflow.dag.jobs if job.log]
    edges = [(up.name, job.name) for job in jobs for up in workflow.dag.dependencies[job]]
    history.write_plan(Path(RESULTS), edges, [str(job.log[0]) for job in jobs])
    history.note_origin(config, INVENTORY, SCRIPTS.glob("*.py"))
