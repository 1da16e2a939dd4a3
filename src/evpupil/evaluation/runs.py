"""The stage that runs one method over one whole recording."""

import time
from pathlib import Path

from evpupil.datasets.recording import Recording
from evpupil.evaluation.protocols import ALGORITHMS
from evpupil.io.tracks.writing import TrackWriter
from evpupil.metrics import ratio
from evpupil.tracking.api import Tracker
from evpupil.tracking.thesis.settings import ThesisSettings


def track_recording(
    recording: Path, method: str, model: Path | None, settings: ThesisSettings | None, output: Path
) -> None:
    """Stream an extracted recording through a tracker. Without events, the track is empty.

    The track's record names its recording and method, and holds the `costs`: scores that only the
    run itself can know. They leave out reading, writing and loading the compiled kernels.

    Args:
        method: A key of `protocols.ALGORITHMS`.
        model: None for the weights that ship.
        settings: Those of the thesis's method; the others take none.
    """
    source = Recording(recording)
    algorithm = ALGORITHMS[method]
    tracker = Tracker(source.width, source.height, algorithm, model, settings=settings)
    info = tracker.info | {"method": method, "dataset": source.dataset, "recording": source.name}
    seconds, count, detections = 0.0, 0, 0
    with TrackWriter(output, info) as writer:
        for packet in source.stream():
            before = time.thread_time()
            rows = tracker.feed(packet)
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
