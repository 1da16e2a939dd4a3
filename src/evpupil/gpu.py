"""Whether this process is meant to use a GPU, found without importing PyTorch."""

import os
from pathlib import Path

_DRIVERS = ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1")
_GRANTS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")


def has_gpu() -> bool:
    """Whether there is an NVIDIA driver, or Slurm gave this job a GPU, and it is not hidden."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    granted = any(name in os.environ for name in _GRANTS)
    return not hidden and (granted or any(Path(driver).exists() for driver in _DRIVERS))
