# The validated settings, the recordings, and what all rules share.

import sys
from pathlib import Path

from evpupil.errors import InputError
from evpupil.workflow import history, machine
from evpupil.workflow.config import resolve
from evpupil.workflow.estimate import cpu_warning
from evpupil.workflow.fingerprints import PACKAGE, code_digest, data_digest, file_digest
from evpupil.workflow.inventory import take_inventory

try:
    config = resolve(config)
    INVENTORY = take_inventory(config)
    history.check_origin(config, INVENTORY)
except InputError as error:
    sys.exit(f"Error: {error}")

if workflow.is_main_process and (warning := cpu_warning(config)):
    logger.warning(warning)

machine.share_package()

RESULTS = config["results"]
SIMULATED = f"{RESULTS}/simulated"
SIMULATED_DATASETS = INVENTORY.simulated
EXTRACTED = f"{RESULTS}/extracted/{{dataset}}/{{name}}"
RECORDINGS = INVENTORY.users
ENVIRONMENT = f"{workflow.basedir}/envs/evpupil.yaml"
GPU = 1

# The methods that are compared, each with the model that it is handed. `default` has its own.
MODELS = {"default": [], "thesis": f"{RESULTS}/models/pupil_unet.onnx"}
if config["comparison"]["retrain_default"]:
    MODELS["retrained"] = f"{RESULTS}/models/retrained.onnx"
SHIPPED_WEIGHTS = file_digest(PACKAGE.glob("weights/*.onnx"))

# A rule marked for the cache prints a warning whenever the cache is off.
CACHE = workflow.workflow_settings.cache is not None


wildcard_constraints:
    dataset="|".join(RECORDINGS),
    name=r"\w+",
    method=r"\w+",
    user=r"\d+",
    part=r"\d+",


def code(script):
    """The digest of a script and of the library behind it."""
    return code_digest(Path(workflow.basedir, "workflow_scripts", f"{script}.py"))


def by_scale(**values):
    return values[config["scale"]]


def memory(megabytes):
    """A request for memory that grows with each retry."""
    return lambda wildcards, attempt: megabytes * attempt


def extracted(*datasets):
    """The folders of these datasets' recordings, or of all."""
    return [
        EXTRACTED.format(dataset=dataset, name=name)
        for dataset in datasets or RECORDINGS
        for name in RECORDINGS[dataset]
    ]


def left_eyes(cohort):
    """The Angelopoulos recordings of a cohort, each as its dataset and name."""
    users = config["users"]["angelopoulos"][cohort]
    return [
        ("angelopoulos", name)
        for name, user in RECORDINGS["angelopoulos"].items()
        if user in users and name.endswith("_left")
    ]


def tracked(dataset):
    """Likewise, the recordings of a dataset on which the trackers are compared."""
    return [(dataset, name) for name in INVENTORY.tracked[dataset]]


def each(pattern, recordings):
    """A path for each recording. Tracks are the default method's."""
    return [pattern.format(dataset=d, name=name, method="default") for d, name in recordings]


def checked(dataset):
    """Wait for the verdict on a dataset, without rerunning when that is merely given again."""
    return ancient(f"{RESULTS}/extracted/{dataset}.csv")


def simulated(dataset, *users):
    """The simulator's output for these users, or for all. Nothing if the dataset is real."""
    if dataset not in SIMULATED_DATASETS:
        return []
    outputs = getattr(rules, f"simulate_{dataset}").output
    return expand(outputs, user=users or config["simulated_users"][dataset])


def raw_recording(wildcards):
    return simulated(wildcards.dataset, RECORDINGS[wildcards.dataset][wildcards.name])


def wildcard_values(wildcards):
    """The cache hashes parameters but not wildcards, and would mix up jobs without these."""
    return dict(wildcards)


def shipped_samples(wildcards):
    """Only the simulator and E-Track, whose licence allows it, go into the weights that ship."""
    if not E_TRACK_SAMPLES:
        sys.exit("Error: the target `weights` needs E-Track. Add --config e_track=DIR.")
    return CLIPS + E_TRACK_SAMPLES


def tracker_settings(wildcards):
    """What a method's tracks depend on, besides its code and the model that it is handed."""
    if wildcards.method == "thesis":
        return {"detector": config["thesis_detector"], "tracker": config["thesis_tracker"]}
    return SHIPPED_WEIGHTS if wildcards.method == "default" else ""


onstart:
    jobs = [job for job in workflow.dag.jobs if job.log]
    edges = [(up.name, job.name) for job in jobs for up in workflow.dag.dependencies[job]]
    history.write_plan(Path(RESULTS), edges, [str(job.log[0]) for job in jobs])
    history.note_origin(config, INVENTORY)
