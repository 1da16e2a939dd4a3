"""The stage that runs one method over one whole recording."""

import time
from pathlib import Path

from evpupil.datasets.recording import Recording
from evpupil.evaluation.protocols import ALGORITHMS
from evpupil.io.tracks.writing import TrackWriter
from evpupil.metrics import Scores, mean, ratio, share
from evpupil.tracking.api import SHIPPED_MODEL, Tracker
from evpupil.tracking.models import Model
from evpupil.tracking.thesis.settings import ThesisSettings
from evpupil.tracking.thesis.tracker import SliceTiming, ThesisTracker

_WARM_UP_EVENTS = 30_000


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
    slices: list[SliceTiming] = []
    thesis = ALGORITHMS[method] == "thesis"
    size, model = (source.width, source.height), model or SHIPPED_MODEL
    spare = Tracker(*size, ALGORITHMS[method], model, settings=settings if thesis else None)
    tracker = (
        ThesisTracker(*size, Model(model, "pupil_unet"), settings, slices)
        if thesis
        else Tracker(*size, model=model)
    )
    info = spare.info | {"method": method, "dataset": source.dataset, "recording": source.name}
    seconds, count, detections = 0.0, 0, 0
    with TrackWriter(output, info) as writer:
        for number, packet in enumerate(source.stream()):
            if number == 0:
                spare.feed(packet[:_WARM_UP_EVENTS])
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
        scores = costs | _slice_costs(slices) if thesis else costs
        writer.info["costs"] = {name: score for name, score in scores.items() if score.n}


def duration_ms(recording: Recording) -> int:
    """Whole milliseconds from the first event to the last."""
    return (recording.checks.get("last_t_us", 0) - recording.checks.get("first_t_us", 0)) // 1000


def _slice_costs(slices: list[SliceTiming]) -> Scores:
    """As the thesis counts them: over slices, failed ones included."""
    return {
        "detections": share([step.kind == "detect" for step in slices]),
        **{
            f"{kind}_ms": mean([1e3 * step.seconds for step in slices if step.kind == kind])
            for kind in ("detect", "update")
        },
    }
