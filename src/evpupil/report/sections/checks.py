"""What extraction found, repaired, lacked or could not read."""

from collections import defaultdict
from typing import Any

from evpupil.datasets.layouts import natural
from evpupil.evaluation.runs import duration_ms
from evpupil.report import words
from evpupil.report.sources import Results
from evpupil.report.tables import Table
from evpupil.report.words import Origin

_FAULTS = {
    "out_of_range": "Events outside the sensor, dropped",
    "late": "Events earlier than the one before",
    "clock_wraps": "Clock wraps, unwrapped",
    "clock_outliers": "Wild time stamps, corrected",
    "dropouts": "Dropouts in a busy stream",
    "unreadable_rows": "Unreadable lines, dropped",
    "cut_off": "Event files that are cut off",
    "repaired_frame_times": "Frame times, repaired",
    "labels_before_first_event": "Labels before the first event",
}
_PARTS = {"events": "Events", "frames": "Frames", "labels": "Labels", "pairs": "Masks"}


def build(results: Results) -> dict[str, Any]:
    lacking: dict[tuple[Origin, str], list[str]] = defaultdict(list)
    totals: dict[Origin, dict[str, int]] = defaultdict(lambda: dict.fromkeys(_FAULTS, 0))
    errors, notes, rows = [], [], []
    order = list(words.NAMES["dataset"])
    for source in sorted(
        results.recordings, key=lambda r: (order.index(r.dataset), natural(r.participant))
    ):
        origin = Origin(source.dataset, source.simulated)
        for reason in source.skipped.values():
            lacking[origin, reason].append(source.name)
        for fault in _FAULTS:
            totals[origin][fault] += source.checks.get(fault, 0)
        errors += [[origin, source.name, *error] for error in source.errors.items()]
        notes += [[origin, source.name, note] for note in source.notes]
        length_ms = duration_ms(source)
        rate = 1e3 * source.checks["events"] / length_ms if length_ms else float("nan")
        counts = [words.count(source.checks[part]) for part in _PARTS]
        rows.append(
            [origin, source.name, words.duration(length_ms / 1e3), words.count(rate), *counts]
        )
    faults = [
        [label, *(words.count(total[fault]) for total in totals.values())]
        for fault, label in _FAULTS.items()
    ]
    return {
        "faults": Table(["Check", *totals], faults),
        "errors": Table(["Data", "Recording", "Part", "Cause"], errors, labels=4),
        "lacking": lacking,
        "notes": Table(["Data", "Recording", "Note"], notes, labels=3),
        "recordings": Table(["Data", "Recording", "Length", "Events/s", *_PARTS.values()], rows, 2),
    }
