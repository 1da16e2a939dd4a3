"""Whether a recording's parts belong together, and whether enough of a dataset is readable."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evpupil.datasets.dataset import Span
from evpupil.datasets.recording import Recording
from evpupil.datasets.settings import Checks
from evpupil.errors import InputError
from evpupil.files import atomic_path

log = logging.getLogger(__name__)
_SHOWN = 10
_MARGIN_US = 200_000  # Frames and labels may start this long before the events, or outlast them.


def outside(what: str, t_us: pd.Series, events: Span) -> str | None:
    """A sentence if any of these frames or labels lie well before or after the events."""
    beyond_s = pd.concat([events[0] - t_us, t_us - events[1]]) / 1e6
    beyond_s = beyond_s[beyond_s > _MARGIN_US / 1e6]
    if beyond_s.empty:
        return None
    side = "before" if events[0] - t_us.min() > t_us.max() - events[1] else "after"
    return (
        f"{len(beyond_s):,} of {len(t_us):,} {what} lie outside the events, "
        f"up to {beyond_s.max():,.1f} s {side} them"
    )


def check_recordings(folders: Sequence[Path], table: Path, settings: Checks) -> None:
    """Write the counts of a dataset's recordings, and name those with an unreadable part.

    Raises:
        InputError: Too many recordings have such a part.
    """
    recordings = [Recording(folder) for folder in folders]
    dataset, count = recordings[0].dataset, len(recordings)
    faults = [f"{r.name}: {'; '.join(r.errors.values())}" for r in recordings if r.errors]
    if len(faults) > max(settings.max_unreadable_share * count, min(1, count - 1)):
        raise InputError(
            f"{dataset}: {len(faults)} of {count} recordings cannot be read in full. "
            "Unpack or download them again, remove them, or raise "
            "checks.max_unreadable_share.\n  " + "\n  ".join(faults[:_SHOWN])
        )
    for fault in faults:
        log.warning("Going on without the unreadable part of %s %s", dataset, fault)
    rows = [
        {"dataset": r.dataset, "recording": r.name, "user": r.participant}
        | {"simulated": r.simulated, "skipped": " ".join(r.skipped)}
        | {"unreadable": " ".join(r.errors)}
        | r.checks
        for r in recordings
    ]
    with atomic_path(table) as path:
        pd.DataFrame(rows, dtype=object).to_csv(path, index=False)
