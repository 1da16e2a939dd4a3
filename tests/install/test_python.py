"""How `make` comes by the right Python, among stand-ins for interpreters and installers."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
VERSION = (CHECKOUT / ".python-version").read_text().strip()
RIGHT = f"""[ "$2" = venv ] && set -- "$@" --without-pip; exec '{sys.executable}' "$@" """
WRONG = "echo Python 3.11.7; exit 1"


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def make(tmp_path):
    """Make the environment in a clone, on a machine that has only these programs."""
    for name in ("Makefile", ".python-version", "tools/make_venv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(CHECKOUT / name, tmp_path / name)
    program(tmp_path / "right", RIGHT)
    program(tmp_path / "bin/python3", WRONG)
    for name in ("bash", "cat", "cp", "grep", "make", "mkdir"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))

    def run(*arguments, **programs):
        for name, text in programs.items():
            program(tmp_path / "bin" / name.replace("versioned", f"python{VERSION}"), text)
        command, path = ["make", ".venv/pyvenv.cfg", *arguments], {"PATH": str(tmp_path / "bin")}
        return subprocess.run(command, cwd=tmp_path, env=path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "programs",
    [
        {"versioned": RIGHT},
        {"versioned": WRONG, "python3": RIGHT},
        {"conda": "mkdir -p .python/conda/bin && cp right .python/conda/bin/python"},
        {"conda": "exit 1", "uv": '[ "$2" = install ] || echo ./right'},
    ],
)
def test_an_older_environment_is_replaced_once(make, tmp_path, programs):
    program(tmp_path / ".venv/bin/python", WRONG)
    stale = [tmp_path / ".venv" / name for name in ("pyvenv.cfg", "dev.stamp")]
    for path in stale:
        path.touch()
    assert make(**programs).returncode == 0
    assert f" {VERSION}." in subprocess.check_output(
        [tmp_path / ".venv/bin/python", "-V"], text=True
    )
    assert not stale[1].exists()
    assert "up to date" in make().stdout


def test_without_a_way_to_it_make_says_what_to_do(make):
    assert f"Install Python {VERSION}" in make(uv="exit 1").stderr
    assert f"not a working Python {VERSION}" in make("PYTHON=python3", versioned=RIGHT).stderr
