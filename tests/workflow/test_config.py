import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from dataclasses import asdict, replace
from pathlib import Path

import onnx
import pytest
import yaml

from evpupil import InputError
from evpupil.cli.init import init
from evpupil.tracking.thesis.settings import SitsSettings
from evpupil.typed_settings import build
from evpupil.workflow import estimate
from evpupil.workflow.config import SECTIONS, resolve
from evpupil.workflow.fingerprints import PACKAGE

SHIPPED = PACKAGE / "weights/default.onnx"


@pytest.fixture
def defaults(checkout):
    return yaml.safe_load((checkout / "config.yaml").read_text())


def leaves(values, prefix=""):
    found = {}
    for key, value in values.items():
        name = prefix + key
        found |= leaves(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return found


def test_config_yaml_explains_every_key_and_sets_no_default_again(checkout, defaults):
    tool = runpy.run_path(checkout / "tools/explain_settings.py")
    text = (checkout / "config.yaml").read_text()
    assert text == tool["explained"](text), "run python tools/explain_settings.py"
    shown = yaml.safe_load(re.sub(r"(?m)^# ", "", text.partition(tool["MARK"])[2]))
    assert all(build(SECTIONS[name], shown[name], name) == SECTIONS[name]() for name in shown)
    stated = set(leaves(defaults))
    for scale in defaults["scales"].values():
        assert not [key for key, value in leaves(scale).items() if leaves(shown).get(key) == value]
        stated |= set(leaves(scale))
    assert not set(shown) & set(defaults)
    unexplained = set(leaves(resolve(defaults))) - stated - set(leaves(shown))
    assert all(key.endswith("training.seed") for key in unexplained)


def test_settings_are_dataclasses_that_check_their_values():
    settings = SitsSettings(100, decay="1e-2")
    assert asdict(replace(settings, decay=0)) == {"window_events": 100, "decay": 0}
    with pytest.raises(InputError, match=r"^decay must lie between 0 and 1, but is 2"):
        SitsSettings(100, 2)
    with pytest.raises(InputError, match=r"^window_events must be a whole number"):
        replace(settings, window_events=True)
    with pytest.raises(InputError, match=r"^delay is not a setting"):
        SitsSettings(delay=1)


def test_the_full_scale_is_the_thesis_and_the_librarys_default(defaults, tmp_path):
    config = resolve(defaults | {"ev_eye": str(tmp_path)})
    assert config["scale"] == "full" and resolve(defaults)["scale"] == "demo"
    assert config["samples"]["frames"] == 60_000
    assert config["detector"]["training"]["batch_size"] == 192
    for name in ("sits", "donut", "thesis_detector", "thesis_tracker", "labels", "default_model"):
        assert build(SECTIONS[name], config[name], name) == SECTIONS[name]()


def test_a_users_value_wins_over_the_scales_and_may_be_text(defaults):
    detector = {"simam": "False", "training": {"epochs": "3e0", "learning_rate": "1e-4"}}
    config = resolve(defaults | {"detector": detector, "seed": 7})["detector"]
    training = config["training"]
    assert (config["simam"], training["epochs"], training["learning_rate"]) == (False, 3, 0.0001)
    assert training["seed"] == 7


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"evEye": "x"}, "evEye is not a setting. Did you mean ev_eye?"),
        ({"ev_eye": ["a"]}, "ev_eye must be the path of a folder"),
        ({"scale": "huge"}, "scale must be one of demo, full"),
        ({"seed": -1}, "seed must lie between"),
        ({"results": "a{b}"}, "results must have no braces"),
        ({"sits": {"decai": 1}}, "sits.decai is not a setting. Did you mean sits.decay?"),
        ({"scales": {"demo": {"sit": {}}}}, "scales.demo.sit is not a setting"),
        ({"blink_box": {"left": 0.95}}, "blink_box.right and bottom must not"),
        ({"use_gpu": "maybe"}, "use_gpu must be true or false"),
        (
            {"detector": {"training": {"start_from": "results/models/pupil_unet.onnx"}}},
            "detector.training.start_from is in results/models",
        ),
        (
            {"detector": {"training": {"start_from": str(SHIPPED)}}},
            f"detector.training.start_from: {SHIPPED} is a model of kind 'default'",
        ),
        ({"sits": 5}, "sits must hold keys (window_events, decay)"),
        ({"sits": {"decay": -1}}, "sits.decay must lie between 0 and 1"),
        ({"sits": {"decay": "nan"}}, "sits.decay must be a number"),
        ({"sits": {"window_events": 2.5}}, "sits.window_events must be a whole number"),
        ({"detector": {"simam": 2}}, "detector.simam must be true or false"),
        ({"detector": {"training": {"epochs": 0}}}, "detector.training.epochs must"),
        ({"detector": {"training": {"seed": 1}}}, "detector.training.seed is not a setting"),
        ({"simulation": {"eyes": ["both"]}}, "simulation.eyes[0] must be one of left, right"),
        ({"users": {"ev_eye": {"train": [1], "unseen": [1]}}}, "users.ev_eye.unseen must not"),
    ],
)
def test_an_error_names_the_key(defaults, edit, message):
    with pytest.raises(InputError, match="^" + re.escape(message)):
        resolve(defaults | edit)


def test_the_model_to_start_from_counts_by_its_contents(defaults, tmp_path):
    parent = shutil.copy(SHIPPED, tmp_path)
    config = defaults | {"default_model": {"training": {"start_from": parent}}}
    before = resolve(config)["default_model"]
    Path(parent).touch()
    assert resolve(config)["default_model"] == before
    model = onnx.load(parent)
    model.doc_string = "another"
    onnx.save(model, parent)
    assert resolve(config)["default_model"] != before


def test_the_conda_environment_has_every_dependency_at_the_tested_version(checkout):
    pins = (checkout / "envs/requirements.txt").read_text().splitlines()
    environment = yaml.safe_load((checkout / "envs/evpupil.yaml").read_text())
    listed = environment["dependencies"][-1]["pip"]
    assert set(listed) <= set(pins)
    package = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    needed = package["dependencies"] + package["optional-dependencies"]["workflow"]
    names = {re.match(r"[\w-]+", line)[0] for line in needed if "slurm" not in line}
    assert names == {pin.partition("==")[0] for pin in listed}


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"already holds config\.yaml"):
        init(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_full_run_without_a_gpu_says_how_long_it_will_take(defaults, monkeypatch):
    full, demo = (resolve(defaults | {"scale": scale}) for scale in ("full", "demo"))
    monkeypatch.setattr(estimate, "has_gpu", lambda: False)
    assert re.search(r"about \d+ hours", estimate.cpu_warning(full))
    assert estimate.cpu_warning(demo) is None
    few, many = (estimate.cpu_hours(full, cores)["train_detector"] for cores in (2, 8))
    assert few == pytest.approx(4 * many)
    monkeypatch.setattr(estimate, "has_gpu", lambda: True)
    assert estimate.cpu_warning(full) is None
    assert estimate.cpu_warning(full | {"use_gpu": False})


def test_tracking_does_not_wait_for_pydantic():
    code = "import sys, evpupil, evpupil.cli.track, evpupil.cli.tracking_job; "
    code += "evpupil.Tracker(64, 64); evpupil.read_events; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
