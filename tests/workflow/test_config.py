import re
import tomllib

import pytest
import yaml

from evpupil import InputError
from evpupil.cli.init import init
from evpupil.workflow import estimate
from evpupil.workflow.config import SECTIONS, resolve
from evpupil.workflow.schema import build


@pytest.fixture
def defaults(checkout):
    return yaml.safe_load((checkout / "config.yaml").read_text())


def keys(values, prefix=""):
    found = set()
    for key, value in values.items():
        found |= keys(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key}
    return found


def test_config_yaml_states_each_setting_once(defaults):
    demo, full = (keys(scale) for scale in defaults["scales"].values())
    assert demo == full and not demo & keys(defaults)
    unstated = keys(resolve(defaults)) - demo - keys(defaults)
    assert not [key for key in unstated if "training." not in key]


def test_the_full_scale_is_the_thesis_and_the_librarys_default(defaults, tmp_path):
    config = resolve(defaults | {"ev_eye": str(tmp_path)})
    assert config["scale"] == "full" and resolve(defaults)["scale"] == "demo"
    assert config["samples"]["frames"] == 60_000
    assert config["detector"]["training"]["batch_size"] == 192
    for name in ("sits", "donut", "thesis_detector", "thesis_tracker", "labels", "default_model"):
        assert build(SECTIONS[name], config[name], name) == SECTIONS[name]()


def test_a_users_value_wins_over_the_scales_and_may_be_text(defaults):
    detector = {"simam": "False", "training": {"epochs": "3", "learning_rate": "1e-4"}}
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
        ({"sits": 5}, "sits must hold keys (window_events, decay)"),
        ({"sits": {"decay": -1}}, "sits.decay must lie between 0 and 1"),
        ({"sits": {"decay": "nan"}}, "sits.decay must be a number"),
        ({"sits": {"window_events": 2.5}}, "sits.window_events must be a whole number"),
        ({"detector": {"simam": 2}}, "detector.simam must be true or false"),
        ({"detector": {"training": {"epochs": 0}}}, "detector.training.epochs must"),
        ({"detector": {"training": {"seed": 1}}}, "detector.training.seed is not a setting"),
        ({"simulation": {"eyes": ["both"]}}, "simulation.eyes[0] must be one of left, right"),
        ({"users": {"ev_eye": {"train": [1]}}}, "users.ev_eye.unseen is missing"),
        ({"users": {"ev_eye": {"train": [1], "unseen": [1]}}}, "users.ev_eye.unseen must not"),
    ],
)
def test_an_error_names_the_key(defaults, edit, message):
    with pytest.raises(InputError, match="^" + re.escape(message)):
        resolve(defaults | edit)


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
    one, two = (
        estimate.cpu_hours(full | {"clips": {"clips": clips}}, 2)["retrain_default"]
        for clips in (960, 961)
    )
    assert two == pytest.approx(2 * one)
    monkeypatch.setattr(estimate, "has_gpu", lambda: True)
    assert estimate.cpu_warning(full) is None
