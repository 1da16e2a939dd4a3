"""How long the full scale takes without a GPU, so that nobody finds out by waiting."""

from typing import Any

from evpupil.datasets.registry import DATASETS
from evpupil.gpu import has_gpu
from evpupil.workflow import machine

# Seconds per sample on one thread of an AMD EPYC, from `make bench-scale`.
_ANNOTATOR_S = 3.9
_ANNOTATION_S = 0.64
_DETECTOR_S = 0.12
_DEFAULT_MODEL_S = 0.0017
_TRACKING_S = 0.45  # Per second of recording, for all methods together.
_TITLE, _WHOLE = next((d.title, d.full_scale) for d in DATASETS.values() if d.full_scale)


def cpu_warning(config: dict[str, Any]) -> str | None:
    """What to say at the start of a run at the full scale on a machine that has no GPU."""
    if config["scale"] != "full" or (config["use_gpu"] and has_gpu()):
        return None
    hours = cpu_hours(config, machine.cores())
    parts = ", ".join(f"{stage} {value:.0f} h" for stage, value in hours.items())
    return (
        f"No GPU is in use. If the jobs run here, on {machine.cores()} cores, the full "
        f"scale on the whole of {_TITLE} is projected to take about {sum(hours.values()):.0f} "
        f"hours ({parts}). For a run of minutes, add --config scale=demo."
    )


def cpu_hours(config: dict[str, Any], cores: int) -> dict[str, float]:
    """The hours of the slowest stages, if no training stops early and threads share work evenly."""

    def training(section: str, samples: float, seconds: float) -> float:
        plan = config[section]["training"]
        total = plan["epochs"] * (plan["epoch_samples"] or samples) * seconds
        return total / min(plan["threads"], cores)

    labelled = _WHOLE.labelled_frames * (1 - config["annotator"]["validation_share"])
    samples = config["samples"]["frames"] * (1 - sum(config["split"].values()))
    seconds = {
        "train_annotator": training("annotator", labelled, _ANNOTATOR_S),
        "annotate": sum(config["samples"].values()) * _ANNOTATION_S / min(8, cores),
        "train_detector": training("detector", samples, _DETECTOR_S),
        "track": _WHOLE.recorded_s * _TRACKING_S / cores,
    }
    if config["comparison"]["retrain_default"]:
        seconds["retrain_default"] = training("default_model", samples, _DEFAULT_MODEL_S)
    return {stage: value / 3600 for stage, value in seconds.items()}
