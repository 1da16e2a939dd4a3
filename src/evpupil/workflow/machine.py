"""What this machine has to offer, found without importing PyTorch."""

import ctypes
import os
import platform
import subprocess
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import psutil

from evpupil.gpu import has_gpu

_SITE = Path(__file__).resolve().parents[2]
_CGROUP = Path("/sys/fs/cgroup")

KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
"""With this environment a process stays at its peak size. Otherwise glibc hands each large block
back to the kernel, which must clear it again: for a CPU training, as slow as all the arithmetic."""


def keep_freed_memory() -> None:
    """As `KEEP_FREED_MEMORY`, for a process that has already started."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, mmap_max, trim_threshold = ctypes.CDLL(None).mallopt, -4, -1
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 2**31 - 1)


def cores() -> int:
    """The cores that this process may use, within a container's quota."""
    count, quota = os.process_cpu_count() or 1, _limit("cpu.max")
    return max(1, min(count, round(quota[0] / quota[1]))) if quota else count


def memory_mb() -> int:
    """The memory that jobs may share: most of the machine's, or of a container's limit."""
    return int(0.85 * min([psutil.virtual_memory().total, *_limit("memory.max")]) / 2**20)


def peak_mb() -> float:
    """This process's highest use of memory so far."""
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent's memory too.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def set_job_environment() -> None:
    """Set what every job inherits from the Snakemake that starts it, here or on a cluster's node.

    That is the allocator's settings, and the way to this very package: a conda environment holds
    only dependencies, and Snakemake shows it its own site-packages but no editable install.
    """
    os.environ.update(KEEP_FREED_MEMORY | dict(os.environ))
    if not _SITE.name.endswith("-packages"):
        paths = [str(_SITE), *filter(None, [os.environ.get("PYTHONPATH")])]
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)


def check_gpu(jobs: Iterable[Any], deployment: Collection[object]) -> None:
    """End the run now if one of these Snakemake jobs would find the GPU unusable later."""
    job = next((job for job in jobs if job.resources.get("gpu")), None)
    if job and has_gpu():
        python = Path(job.conda_env.address, "bin", "python") if deployment else sys.executable
        # The package is found as a job finds it. A process of its own lets go of the GPU again.
        code = f"import sys; sys.path.append({str(_SITE)!r}); import runpy; "
        code += "runpy.run_module('evpupil.learning.device', run_name='__main__')"
        trial = subprocess.run([python, "-W", "ignore", "-c", code], capture_output=True, text=True)
        if trial.returncode:
            sys.exit(f"Error: {trial.stderr.strip()}")


def _limit(name: str) -> list[int]:
    """The numbers in a control group's file, or none if it sets no limit."""
    words = (_CGROUP / name).read_text().split() if (_CGROUP / name).exists() else []
    return [] if "max" in words else [int(word) for word in words]
