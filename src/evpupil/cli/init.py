"""`evpupil init`: the workflow, for those who installed the package and have no checkout."""

import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli.shared import say
from evpupil.errors import InputError

_PARTS = ("Snakefile", "config.yaml", "rules", "workflow_scripts", "envs", "profiles")


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write the project.")],
) -> None:
    """Write a Snakemake project that trains and tests the models and builds the report."""
    if taken := [part for part in _PARTS if (folder / part).exists()]:
        raise InputError(f"{folder} already holds {', '.join(taken)}; give another folder")
    package = Path(__file__).resolve().parents[1]
    # A wheel carries a copy; an editable install has the checkout around it.
    source = package / "project" if (package / "project").is_dir() else package.parents[1]
    folder.mkdir(parents=True, exist_ok=True)
    for part in _PARTS:
        if (source / part).is_dir():
            shutil.copytree(source / part, folder / part, ignore=shutil.ignore_patterns("__py*"))
        else:
            shutil.copyfile(source / part, folder / part)
    say(f"Next: cd {shlex.quote(str(folder))} && snakemake -j8 results/report.html")
    if not (find_spec("snakemake") and find_spec("torch")):
        say("First install evpupil with its extra, as in: pip install '.[workflow]'")
