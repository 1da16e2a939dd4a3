"""Event frames against NumPy, one streaming CNN-LSTM step, and what a calibration adds."""

from timing import compare, duration, report  # isort: skip

import sys
import tempfile
from pathlib import Path

import numpy as np

from evpupil import BlinkBridge, Events, Tracker
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.gaze.calibration.fitting import fit_calibration
from evpupil.gaze.cnn_lstm import GazeNetwork
from evpupil.gaze.frames import event_frames, frame_shape
from evpupil.gaze.settings import BlinkBox, CnnLstmSettings, FrameSettings
from evpupil.learning.cnn_lstm.network import CnnLstm
from evpupil.learning.cnn_lstm.training import export_cnn_lstm
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject

SECONDS = 5
FRAMES, BOX = FrameSettings(), BlinkBox()


def numpy_frames(events: Events) -> np.ndarray:
    """All grids at once with `np.add.at` on flat indices, its fastest form; no blink rule."""
    grids, bins = len(events) // FRAMES.events, FRAMES.bins
    t, x, y, on = (column[: grids * FRAMES.events].reshape(grids, -1) for column in events.columns)
    rows, columns = frame_shape(events.width, events.height, FRAMES)
    phase = (t - t[:, :1]) * ((bins - 1) / np.maximum(t[:, -1:] - t[:, :1], 1))
    before = np.minimum(phase.astype(int), bins - 2)
    sign = on.astype(np.float32) * 2 - 1
    later = sign * (phase - before).astype(np.float32)
    frame = bins * np.arange(grids)[:, None] + before
    index = ((frame * rows + y // FRAMES.cell_px) * columns + x // FRAMES.cell_px).ravel()
    images = np.zeros(grids * bins * rows * columns, np.float32)
    np.add.at(images, index, (sign - later).ravel())
    np.add.at(images, index + rows * columns, later.ravel())
    return images.reshape(-1, rows, columns)


def frames(events: Events) -> bool:
    np.testing.assert_allclose(
        event_frames(events, FRAMES, BOX).images, numpy_frames(events), atol=1e-3
    )
    times = compare(lambda: event_frames(events, FRAMES, BOX), lambda: numpy_frames(events))
    return report(f"event frames of {len(events):,} events", *times, "NumPy add.at", target=5)


def step(events: Events) -> bool:
    """The weights are untrained, which takes the same time."""
    image, no_blink = event_frames(events, FRAMES, BOX).images[:1], np.zeros(1, bool)
    with tempfile.TemporaryDirectory() as folder:
        model = CnnLstm(image.shape[1:], CnnLstmSettings())
        export_cnn_lstm(model, path := Path(folder, "model.onnx"), skip_blinks=True)
        network = GazeNetwork(path)
    (seconds,) = compare(lambda: network.feed(image, no_blink))
    return within("one streaming CNN-LSTM step", duration(seconds), "1 ms", seconds < 1e-3)


def calibration(events: Events, name: str, packet_us: int) -> bool:
    nine = np.array([(x, y) for x in (300, 960, 1620) for y in (200, 540, 880)], float)
    fitted = fit_calibration((170, 130) + 70 * SCREEN.directions(nine)[:, :2], nine, SCREEN)
    cuts = np.searchsorted(events.t_us, np.arange(0, SECONDS * 10**6 + 1, packet_us))
    packets = [events[span] for span in map(slice, cuts, cuts[1:], strict=False)]

    def start() -> Tracker:
        return Tracker(events.width, events.height)

    def track() -> list[np.ndarray]:
        return list(map(start().feed, packets))

    def apply() -> list[np.ndarray]:
        bridge = BlinkBridge()
        return [fitted.apply(part, bridge) for part in rows]

    rows = track()
    starting_s, total_s, applying_s = compare(start, track, apply)
    tracking_s = total_s - starting_s
    added = applying_s / tracking_s
    figure = f"{duration(applying_s)} on {duration(tracking_s)} of tracking, {added:.1%}"
    return within(f"calibration with a blink bridge, {name}", figure, "10%", added < 0.1)


def within(name: str, figure: str, limit: str, met: bool) -> bool:
    print(f"{name}: {figure} (target under {limit}, {'met' if met else 'MISSED'})", flush=True)
    return met


if __name__ == "__main__":
    targets = saccade_targets(np.random.default_rng(0), SECONDS)
    recording = simulate(Subject.draw(0), targets, SECONDS, seed=0).events
    results = [
        frames(recording),
        step(recording),
        calibration(recording, "a whole recording", SECONDS * 10**6),
        calibration(recording, "live in packets of 1 ms", 1000),
    ]
    sys.exit(not all(results))
