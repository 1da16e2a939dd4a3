"""The stage that runs one method over one whole recording."""

import time
from itertools import chain
from pathlib import Path
from typing import Any

from evpupil.datasets.recording import Recording
from evpupil.evaluation.protocols import algorithm, model_metadata
from evpupil.io.tracks.writing import TrackWriter
from evpupil.metrics import ratio
from evpupil.samples.participants import has_seen
from evpupil.tracking.api import Tracker


def track_recording(
    recording: Path, method: str, model: Path | None, settings: Any, output: Path
) -> None:
    """Stream an extracted recording through a tracker. Without events, the track is empty.

    The track's record names its recording and method, says whether the model has `seen` the
    participant, and holds the `costs`: scores that only the run itself can know. They leave out
    reading, writing and loading the compiled kernels.

    Args:
        model: None for the weights that ship.
        settings: The method's own, or None.
    """
    source = Recording(recording)
    tracker = Tracker(source.width, source.height, algorithm(method), model, settings=settings)
    info = tracker.info | {"method": method, "dataset": source.dataset, "recording": source.name}
    person = source.dataset, source.simulated, source.participant
    info["seen"] = has_seen(model_metadata(method, model), *person)
    seconds, count, detections = 0.0, 0, 0
    with TrackWriter(output, info) as writer:
        for packet in chain(source.stream(), [None]):
            before = time.thread_time()
            rows = tracker.finish() if packet is None else tracker.feed(packet)
            seconds += time.thread_time() - before
            writer.write(rows)
            count += len(rows)
            detections += int((rows["state"] == "detected").sum())
        costs = {
            "compute_ms": ratio(1e3 * seconds, count),
            "compute_ms_per_s": ratio(1e6 * seconds, duration_ms(source)),
            "detections": ratio(100 * detections, count),
        }
        scores = costs | tracker.costs()
        writer.info["costs"] = {name: score for name, score in scores.items() if score.n}


def duration_ms(recording: Recording) -> int:
    """Whole milliseconds from the first event to the last."""
    return (recording.checks.get("last_t_us", 0) - recording.checks.get("first_t_us", 0)) // 1000
