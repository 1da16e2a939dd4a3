"""What this machine has to offer, found without importing PyTorch."""

import os
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def cores() -> int:
    """The cores that this process may use, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _limit("cpu.max")
    return max(1, min(count or 1, round(quota[0] / quota[1]))) if quota else count or 1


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


def share_package() -> None:
    """Let jobs in a conda environment, which holds only dependencies, import this very package.

    Snakemake shows them its own site-packages, but an editable install lies elsewhere.
    """
    folder = Path(__file__).resolve().parents[2]
    if not folder.name.endswith("-packages"):
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)


def _limit(name: str) -> list[int]:
    """The numbers in a control group's file, or none if it sets no limit."""
    words = (_CGROUP / name).read_text().split() if (_CGROUP / name).exists() else []
    return [] if "max" in words else [int(word) for word in words]
