import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evpupil.compiled

KERNEL = """
from evpupil.compiled import compiled
from evpupil.constants import ANSWER

@compiled()
def answer():
    return ANSWER
"""
CALL = "from evpupil.kernel import answer; print(answer(), sum(answer.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "evpupil"
    folder.mkdir()
    shutil.copy(evpupil.compiled.__file__, folder)
    for name, text in {"__init__": "", "kernel": KERNEL, "constants": "ANSWER = 1"}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def call(package, **environment):
    """The kernel's answer in a new process, and whether it came from the cache."""
    environment = {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"} | environment
    return subprocess.check_output([sys.executable, "-c", CALL], env=environment, text=True).split()


def test_the_cache_is_used_until_an_imported_module_changes(package):
    assert [call(package), call(package)] == [["1", "0"], ["1", "1"]]
    constants = package / "constants.py"
    before = constants.stat()
    constants.write_text("ANSWER = 2")
    os.utime(constants, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert call(package) == ["2", "0"]


def test_it_runs_where_no_cache_can_be_written(package):
    # Files stand where the folders would go, since permissions do not stop root.
    (package / "__pycache__").touch()
    assert call(package, HOME=str(Path(package, "kernel.py"))) == ["1", "0"]
