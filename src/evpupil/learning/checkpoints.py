"""The state of a training, kept so that only the very same training can take it up again."""

import hashlib
import logging
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from evpupil.files import atomic_path

log = logging.getLogger(__name__)


def fingerprint(parts: Iterable[object]) -> str:
    """A digest of `parts`: arrays by content, the rest by `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, torch.Tensor):
            part = part.detach().cpu().numpy()
        if isinstance(part, np.ndarray):
            digest.update(repr((part.shape, part.dtype)).encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


def save_checkpoint(path: Path, key: str, state: dict[str, Any]) -> None:
    """Replace the checkpoint at `path`. A kill at any moment leaves the old one or the new."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        torch.save({"key": key, "state": state}, file)


def load_checkpoint(path: Path, key: str) -> dict[str, Any] | None:
    """The state saved under `key`, or None if there is no such checkpoint."""
    if not path.exists():
        return None
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except RuntimeError, OSError, EOFError, pickle.UnpicklingError:
        log.warning("%s is damaged; starting afresh", path)
        return None
    if saved.get("key") != key:
        log.info("%s is from other settings or data; starting afresh", path)
        return None
    return saved["state"]
