"""What every workflow script shares: its arguments as plain types, its log and its costs."""

import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import psutil

from evpupil.errors import InputError
from evpupil.files import write_text
from evpupil.typed_settings import build
from evpupil.workflow.machine import cores, peak_mb


class Job:
    """The object that Snakemake hands to a script, with paths as `Path`."""

    def __init__(self, snakemake: Any) -> None:
        self._inputs, self._outputs = snakemake.input, snakemake.output
        self.rule: str = snakemake.rule
        self.params = snakemake.params
        self.wildcards = snakemake.wildcards
        self.threads: int = snakemake.threads
        self.config: dict[str, Any] = snakemake.config
        self.log = Path(snakemake.log[0])

    def input(self, name: str) -> Path:
        return Path(self._inputs[name])

    def inputs(self, name: str) -> list[Path]:
        paths = self._inputs[name]
        return [Path(path) for path in ([paths] if isinstance(paths, str) else paths)]

    def optional_input(self, name: str) -> Path | None:
        """An input that the rule gives as an empty list when there is none."""
        return next(iter(self.inputs(name)), None)

    def output(self, name: str) -> Path:
        return Path(self._outputs[name])

    def settings[T](self, name: str, kind: type[T]) -> T:
        """A parameter, which Snakemake tracks only as a plain dict, as its dataclass again."""
        return build(kind, self.params[name], name)

    def training[T](self, name: str, kind: type[T]) -> T:
        """Likewise for settings with a `training`, whose threads are held to the machine's cores.

        They do not follow `-j`, because the rounding of a CPU's sums depends on them.
        """
        training = dict(self.params[name]["training"])
        training["threads"] = min(training["threads"], cores())
        training.pop("start_digest", None)  # Only there for Snakemake to track.
        return build(kind, self.params[name] | {"training": training}, name)

    def checkpoint(self) -> Path:
        """Where training saves its state: undeclared, so that Snakemake keeps it after a kill."""
        name = "-".join([self.rule, *self.wildcards, self.params.code])
        return Path(self.config["results"], "checkpoints", f"{name}.pt")


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's body with its output in the log, and its warnings on the terminal too.

    Bad input and failures of the disk end the job with a message. On success, its costs are
    written beside the log.
    """
    job = Job(snakemake)
    terminal = _redirect_output(job.log)
    os.environ["OPENCV_FOR_THREADS_NUM"] = str(job.threads)  # OpenCV ignores OMP_NUM_THREADS.
    if not snakemake.resources.get("gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    try:
        yield job
    except Exception as error:
        expected = isinstance(error, InputError | OSError)
        text = f"Error in {job.rule}: {error}" if expected else traceback.format_exc()
        print(f"\n{text}\n", file=terminal, flush=True)
        sys.exit(text)
    costs = {
        "rule": job.rule,
        "job": " ".join(job.wildcards),
        "seconds": time.time() - psutil.Process().create_time(),
        "cpu_seconds": sum(os.times()[:4]),
        "peak_mb": peak_mb(),
    }
    write_text(job.log.with_suffix(".json"), json.dumps(costs))


def _redirect_output(log: Path) -> TextIO:
    """Send all output to the log, that of compiled libraries too. Returns the real stderr."""
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w")
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    warnings = logging.StreamHandler(terminal)
    warnings.setLevel(logging.WARNING)
    ours = logging.getLogger("evpupil")
    ours.setLevel(logging.INFO)
    ours.addHandler(warnings)
    return terminal
