"""Whether this machine has a GPU, found without importing PyTorch."""

import os
from pathlib import Path


def has_gpu() -> bool:
    """Whether there is an NVIDIA GPU that has not been hidden."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))
