"""config.yaml, checked against the stages' own settings classes."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from evpupil.adaptation.settings import AdaptationSettings
from evpupil.datasets.registry import DATASETS
from evpupil.datasets.settings import Checks, Labels, Users
from evpupil.errors import InputError
from evpupil.gaze.settings import BlinkBox, CnnLstmSettings, FrameSettings, TargetSettings
from evpupil.learning.cnn_lstm.settings import GazeProtocol
from evpupil.learning.default.settings import ClipSettings, DefaultModelSettings, FilterSettings
from evpupil.learning.settings import AnnotatorSettings, PupilUNetSettings
from evpupil.samples.settings import ChoiceSettings, DonutSettings, SplitSettings
from evpupil.simulation.settings import EvEyeSimulation, GazeSimulation, SimulatedUsers
from evpupil.tracking.thesis.settings import (
    PupilLimits,
    SitsSettings,
    ThesisDetectorSettings,
    ThesisTrackerSettings,
)
from evpupil.typed_settings import Count, between, build, known_keys, merged, settings


@settings
class Comparison:
    """Which trackers are compared, and on how much."""

    max_recordings: Count = 0
    """Per dataset, the thesis's test recording and the unseen users first; 0: all."""
    retrain_default: bool = False
    """Also train the default tracker's model on this run's samples, and score that."""


_PEOPLE = list(dict.fromkeys(dataset.people for dataset in DATASETS.values()))
SECTIONS: dict[str, Any] = {
    "users": Annotated[dict[str, Users], BeforeValidator(lambda users: known_keys(users, _PEOPLE))],
    "labels": Labels,
    "checks": Checks,
    "simulated_users": SimulatedUsers,
    "simulation": EvEyeSimulation,
    "annotator": AnnotatorSettings,
    "annotation": PupilLimits,
    "samples": ChoiceSettings,
    "split": SplitSettings,
    "donut": DonutSettings,
    "sits": SitsSettings,
    "detector": PupilUNetSettings,
    "thesis_detector": ThesisDetectorSettings,
    "thesis_tracker": ThesisTrackerSettings,
    "clips": ClipSettings,
    "default_model": DefaultModelSettings,
    "default_filter": FilterSettings,
    "adaptation": AdaptationSettings,
    "comparison": Comparison,
    "gaze_simulation": GazeSimulation,
    "event_frames": FrameSettings,
    "blink_box": BlinkBox,
    "gaze_targets": TargetSettings,
    "cnn_lstm": CnnLstmSettings,
    "across_users": GazeProtocol,
    "within_user": GazeProtocol,
}
_TRAINED = {  # The kind of model that each section's `training` makes.
    "annotator": "annotator",
    "detector": "pupil_unet",
    "default_model": "default",
    "adaptation": "default",
    "across_users": "cnn_lstm",
    "within_user": "cnn_lstm",
}
_Scale = Literal["demo", "full"]
_Scales = dict[_Scale, Annotated[Any, AfterValidator(lambda scale: known_keys(scale, SECTIONS))]]


def resolve(config: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting in force, as plain values: the scale's amounts, under all that is set outright.

    Raises:
        InputError: A key is unknown or its value unusable. The message names the key.
    """
    known_keys(config, ["results", "scale", "seed", "use_gpu", *DATASETS, *SECTIONS, "scales"])
    folders = {name: _dataset_folder(name, config.get(name)) for name in DATASETS}
    large = any(folders[name] and dataset.full_scale for name, dataset in DATASETS.items())
    scale = build(_Scale, config.get("scale") or ("full" if large else "demo"), "scale")
    values = merged(build(_Scales, config["scales"], "scales").get(scale, {}), config)
    seed = build(Annotated[int, between(0, 2**31 - 1)], config["seed"], "seed")
    sections = {
        name: _plain(build(kind, values.get(name, {}), name), seed, name)
        for name, kind in SECTIONS.items()
    }
    run = {"results": _results_folder(config["results"]), "scale": scale, "seed": seed}
    for name, kind in _TRAINED.items():
        _note_parent(sections[name]["training"], f"{name}.training", kind, run["results"])
    use_gpu = build(bool, config.get("use_gpu", True), "use_gpu")
    return run | {"use_gpu": use_gpu} | folders | sections


def _note_parent(training: dict[str, Any], key: str, kind: str, results: str) -> None:
    """Check the model to start from, and add its digest, so that another file there retrains."""
    if not training["start_from"]:
        return
    from evpupil.tracking.models import Model  # Slow to import.

    path = _path(f"{key}.start_from", training["start_from"])
    if any(Path(results, "models").resolve() in way.parents for way in _ways_to(path)):
        raise InputError(
            f"{key}.start_from is in {results}/models, which trainings replace: copy it"
        )
    try:
        training |= {"start_from": str(path), "start_digest": Model(path, kind).digest}
    except InputError as error:
        raise InputError(f"{key}.start_from: {error}") from None


def _ways_to(path: Path) -> tuple[Path, Path]:
    """Where a file lies, and where its name does: a result from Snakemake's cache is a link."""
    return path.resolve(), path.parent.resolve() / path.name


def _plain(value: Any, seed: int, key: str) -> Any:
    """Dicts and lists, which alone Snakemake tracks, with the run's seed wherever one is taken."""
    if isinstance(value, dict):
        return {name: _plain(inner, seed, f"{key}.{name}") for name, inner in value.items()}
    if not dataclasses.is_dataclass(value):
        return list(value) if isinstance(value, tuple) else value
    fields = {name: _plain(inner, seed, f"{key}.{name}") for name, inner in vars(value).items()}
    if fields.get("seed"):
        raise InputError(f"{key}.seed is not a setting. The run has one `seed`, at the top.")
    return fields | {"seed": seed} if "seed" in fields else fields


def _dataset_folder(key: str, value: object) -> str | None:
    """With links resolved, so that a link that is pointed elsewhere counts as other data."""
    return None if value in (None, "null") else str(_path(key, value).resolve())


def _results_folder(value: object) -> str:
    folder = os.path.normpath(_path("results", value))
    if "{" in folder or "}" in folder:
        raise InputError(
            f"results must have no braces, which Snakemake reads as wildcards: {value}"
        )
    if Path(folder).is_file():
        raise InputError(f"results must be a folder, but {folder} is a file")
    return folder


def _path(key: str, value: object) -> Path:
    if type(value) not in (str, int) or value == "":
        raise InputError(f"{key} must be the path of a folder, not {value!r}")
    return Path(str(value)).expanduser()
