"""The thesis method's three steps beside the thesis's way of doing them, on simulated events.

Usage: python benchmarks/thesis.py [pupil_unet.onnx]. The network takes as long untrained, so
without a model one is exported on the spot.
"""

from timing import compare, report  # isort: split

import sys
import tempfile
from pathlib import Path

import dv_processing as dv
import numpy as np
from thesis_baseline import EagerModel, numpy_update

from evpupil import Ellipse
from evpupil.learning.settings import PupilUNetSettings
from evpupil.learning.thesis.pupil_unet import PupilUNet
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.tracking.models import Model
from evpupil.tracking.sits import Surface
from evpupil.tracking.thesis.detector import ThesisDetector
from evpupil.tracking.thesis.settings import SitsSettings, ThesisTrackerSettings
from evpupil.tracking.thesis.updater import update

DURATION_S = 4


def time_sits(window):
    store, settings = dv.EventStore(), SitsSettings()
    for event in zip(*(column.tolist() for column in window.columns), strict=True):
        store.push_back(*event[:3], bool(event[3]))
    surface = dv.SpeedInvariantTimeSurface((window.width, window.height))

    def peer():
        surface.accept(store)
        return surface.generateFrame()

    ours = Surface(window.width, window.height, settings)
    times = compare(lambda: ours.draw(window), peer)
    return report("SITS, 5,000 events", *times, "dv.SpeedInvariantTimeSurface", 10)


def time_updater(events, truth):
    """Every slice that has enough candidates, from the true ellipse at its start."""
    settings, cases = ThesisTrackerSettings(), []
    ellipses = truth[list(Ellipse._fields)].to_numpy()
    for start in range(0, len(events) - settings.update_events, settings.update_events):
        part = events[start : start + settings.update_events]
        case = (Ellipse(*ellipses[part.t_us[0] // 1000].tolist()), part.x, part.y, settings)
        if not np.isnan(update(*case)[1]):
            cases.append(case)
    times = compare(
        lambda: [update(*case) for case in cases], lambda: [numpy_update(*case) for case in cases]
    )
    return report("update, 500 events", *(t / len(cases) for t in times), "vectorised NumPy", 50)


def time_detection(window, path):
    ours, eager = ThesisDetector(Model(path, "pupil_unet")), ThesisDetector(EagerModel(path))
    times = compare(lambda: ours.detect(window), lambda: eager.detect(window))
    return report("detection, 5,000 events", *times, "PyTorch eager", 1.5)


def main():
    targets = saccade_targets(np.random.default_rng(0), DURATION_S)
    simulated = simulate(Subject.draw(0, "left"), targets, DURATION_S, 0)
    window = simulated.events[-SitsSettings().window_events :]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(sys.argv[1]) if sys.argv[1:] else Path(folder) / "untrained.onnx"
        if not sys.argv[1:]:
            PupilUNet(PupilUNetSettings()).export(path, window.width, window.height, SitsSettings())
        met = [
            time_sits(window),
            time_updater(simulated.events, simulated.truth),
            time_detection(window, path),
        ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
