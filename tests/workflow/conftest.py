import multiprocessing
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import snakemake.cli
import snakemake.workflow  # Slow to import, so loaded before the forks.
import yaml
from raw_datasets import edge_label, write_e_track

from evpupil import Ellipse
from evpupil.workflow.fingerprints import code_digest

CHECKOUT = Path(__file__).resolve().parents[2]
TINY = Path(__file__).with_name("tiny.yaml")


@dataclass
class Outcome:
    code: int
    text: str

    @property
    def jobs(self):
        """How many jobs of each rule were planned."""
        assert self.code == 0, self.text
        table = re.search(r"^job +count\n.*?\n(.*?)^total", self.text, re.S | re.M)
        counts = dict(line.split() for line in table[1].splitlines()) if table else {}
        return {rule: int(count) for rule, count in counts.items() if rule != "all"}


@dataclass
class Project:
    """A working directory with the tiny settings, and others on top of them."""

    folder: Path
    config: dict

    def run(self, *arguments, snakefile=CHECKOUT / "Snakefile", environment=None, **config):
        """Snakemake's own command, in a fork, which saves a second of imports each time."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            overlay, output = Path(scratch, "overlay.yaml"), Path(scratch, "output")
            overlay.write_text(yaml.safe_dump(self.config | config))
            command = [*arguments, "-s", snakefile, "--configfile", TINY, overlay]

            def main():
                os.chdir(self.folder)
                os.environ.update(environment or {})
                sys.stdout = sys.stderr = output.open("a", buffering=1)
                for descriptor in (1, 2):
                    os.dup2(sys.stdout.fileno(), descriptor)
                snakemake.cli.main(["-j8", "--nocolor", *map(str, command)])

            process = multiprocessing.get_context("fork").Process(target=main)
            process.start()
            process.join()
            return Outcome(process.exitcode, output.read_text())


@pytest.fixture
def checkout():
    return CHECKOUT


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", {})


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The whole workflow, really run once. Tests may plan in it, but must leave it as it is."""
    folder = tmp_path_factory.mktemp("finished")
    for user in (4, 5):
        labels = [edge_label(Ellipse(150 + 5 * i, 120, 44, 36, 10 * i)) for i in range(8)]
        slices = [(10 * np.dstack([label] * 3).astype(np.uint8), label) for label in labels]
        write_e_track(folder / "e-track" / f"file_user-{user}_00-8.tfrec", slices)
    for script in CHECKOUT.glob("workflow_scripts/*.py"):
        code_digest(script)  # Remembered, so that no fork has to parse the library again.
    project = Project(folder / "my project", {"e_track": str(folder / "e-track")})
    outcome = project.run("results/report.html")
    assert outcome.code == 0, outcome.text
    return project
