"""evpupil adapt: a model for one rig, from a few labels or from its frames."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from evpupil.cli.outputs import protect
from evpupil.errors import InputError


def adapt(
    folder: Annotated[
        Path, typer.Argument(help="PARTICIPANT/NAME.EXT with labels or frames, or a dataset.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model, an .onnx file.")],
    model: Annotated[
        Path | None, typer.Option(help="The model to begin with.", show_default="the shipped one")
    ] = None,
    effort: Annotated[
        float, typer.Option(min=0.01, max=100, help="Multiplies the training, and its time.")
    ] = 1.0,
) -> None:
    """Adapt the tracker to your rig, in a few minutes."""
    if not all(map(find_spec, ("torch", "onnx", "psutil"))):
        raise InputError("adapting needs PyTorch: pip install 'evpupil[adapt]'")
    if output.suffix.lower() != ".onnx":
        raise InputError(f"{output}: a model's name must end in .onnx")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; lay recordings out as FOLDER/PARTICIPANT/NAME")

    from evpupil.adaptation.settings import AdaptationSettings
    from evpupil.datasets.discovery import discover_any
    from evpupil.plots.adaptation import MARK
    from evpupil.tracking.default.method import SHIPPED_MODEL
    from evpupil.workflow import machine

    picture = output.with_suffix(".png")
    protect(output, "an adapted model", b'"adaptation": ', model, SHIPPED_MODEL)
    protect(picture, "an adaptation's picture", MARK.encode())
    sources, settings = discover_any(folder), AdaptationSettings().with_effort(effort)
    threads = min(settings.training.threads, machine.cores())
    parent = str(model) if model else None
    training = replace(settings.training, threads=threads, start_from=parent)
    machine.keep_freed_memory()

    from evpupil.adaptation.adapt import adapt as run

    scratch = output.with_name(f".{output.name}.adapting")
    with _progress():
        run(sources, output, picture, scratch, replace(settings, training=training))
    print(f"wrote {output} and {picture}. To use it: evpupil track FILE --model {output}")


@contextmanager
def _progress() -> Iterator[None]:
    """Show each step and each epoch on standard error."""
    handler, ours = logging.StreamHandler(), logging.getLogger("evpupil")
    for name in ("adaptation", "learning.loop"):
        ours.getChild(name).setLevel(logging.INFO)
    ours.addHandler(handler)
    try:
        yield
    finally:
        ours.removeHandler(handler)
