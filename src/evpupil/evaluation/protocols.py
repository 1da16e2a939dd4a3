"""The methods compared, and which participants count as seen."""

from pathlib import Path
from typing import Any

import pandas as pd

from evpupil.samples.participants import has_seen, participants
from evpupil.tracking.methods import DEFAULT_METHOD, find_method
from evpupil.tracking.models import Model

RETRAINED = "retrained"
"""The default method with the workflow's own weights, instead of those that ship."""


def algorithm(method: str) -> str:
    """The name under which a compared method's tracker is registered."""
    return DEFAULT_METHOD if method == RETRAINED else method


def model_metadata(method: str, model: Path | None = None) -> dict[str, Any]:
    """What a method's model says of itself. None is the one that ships."""
    registered = find_method(algorithm(method))
    return Model(model or registered.model or "", registered.model_kind).metadata


class Protocols:
    """Tells held-out participants from those whom a method may have learnt from.

    Anyone with a sample outside the split `unseen`, or whom the shipped weights saw, is `seen` for
    all methods alike, so that their `unseen` rows cover the same people.
    """

    def __init__(self, index: pd.DataFrame) -> None:
        built = {"participants": participants(index[index["split"] != "unseen"])}
        self._common = [built, model_metadata(DEFAULT_METHOD)]

    def of(self, dataset: str, simulated: bool, participant: str, by_model: bool = False) -> str:
        """`seen` or `unseen`, given whether the method's own model saw this person."""
        seen = any(has_seen(known, dataset, simulated, participant) for known in self._common)
        return "seen" if seen or by_model else "unseen"
