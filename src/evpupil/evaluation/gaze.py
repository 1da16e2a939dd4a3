"""The stage that scores the CNN-LSTM and the calibrated estimator against the gaze targets."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.gaze_frames import GazeFrames
from evpupil.datasets.gaze_targets import SCREEN
from evpupil.datasets.recording import Recording
from evpupil.datasets.registry import DATASETS
from evpupil.errors import InputError
from evpupil.evaluation.nine_points import at_any, nine_point_calibration
from evpupil.evaluation.tables import Scorecard, Trial, origin
from evpupil.gaze.bridge import BlinkBridge
from evpupil.gaze.calibration import Calibration
from evpupil.gaze.cnn_lstm import GazeNetwork
from evpupil.gaze.targets import POSITION
from evpupil.io.tracks.reading import read_track
from evpupil.metrics import Scores, mean, ratio, share
from evpupil.samples.storage import stack
from evpupil.tracks import rows_at

_TIMED_FRAMES = 500


def score_gaze(
    recordings: Sequence[Path],
    frames: Sequence[Path],
    tracks: Sequence[Path],
    models: Mapping[str, Path],
    output: Path,
) -> None:
    """Score every method on the same frames of the tested users.

    Args:
        recordings, frames, tracks: Of each tested user, in the same order.
        models: The folder that training wrote, by method.
    """
    card, traces = Scorecard(), []
    for recording, folder, track in zip(map(Recording, recordings), frames, tracks, strict=True):
        test = _UserTest(recording, GazeFrames(folder), models, card)
        if not test.frames.index["scored"].any():
            card.skip(recording.dataset, "gaze", f"{recording.name} has no gaze targets.")
            continue
        test.across_users()
        traces += test.within_user(read_track(track))
    for dataset in DATASETS.values():
        if dataset.has_gaze_targets and not recordings:
            card.skip(dataset.name, "gaze", "There is no left eye of a user listed as unseen.")
    card.write(output, traces=stack(traces, ["dataset", "user", "t_us", "method", *POSITION]))


def gaze_scores(found_px: NDArray, wanted_px: NDArray, blink: NDArray[np.bool_]) -> Scores:
    """`mse` and `error_deg` over the frames that the box rule keeps, and both over all frames.

    The MSE is in fractions of the screen's width and height, with x and y summed as in the paper.
    """
    errors = {
        "mse": np.square((found_px - wanted_px) / SCREEN.size_px).sum(axis=1),
        "error_deg": SCREEN.error_deg(found_px, wanted_px),
    }
    kept = {name: mean(values[~blink]) for name, values in errors.items()}
    return kept | {f"{name}_all_frames": mean(values) for name, values in errors.items()}


def _latest(gaze: pd.DataFrame, t_us: pd.Series) -> NDArray[np.float64]:
    """An answer at every time, as a network gives: the latest gaze, or else the screen's centre."""
    gaze_px = rows_at(gaze.dropna(subset="gaze_x_px"), t_us)[["gaze_x_px", "gaze_y_px"]].to_numpy()
    return np.where(np.isnan(gaze_px), SCREEN.size_px / 2, gaze_px)


class _UserTest:
    """One user's frames under both protocols. Answers are screen positions, one per frame."""

    def __init__(
        self,
        recording: Recording,
        frames: GazeFrames,
        models: Mapping[str, Path],
        card: Scorecard,
    ) -> None:
        self.frames, self._recording, self._models, self._card = frames, recording, models, card
        self._blink = frames.index["blink"].to_numpy()
        self._wanted_px = frames.index[POSITION].to_numpy()

    def across_users(self) -> None:
        answers = self._networks("across_users", "across_users", [np.arange(len(self._blink))])
        self._score("across_users", answers, self.frames.index["scored"].to_numpy())

    def within_user(self, track: pd.DataFrame) -> list[pd.DataFrame]:
        """Score the test part, less the calibration's own targets, and give its traces."""
        index, recording = self.frames.index, self._recording
        scored = (index["scored"] & (index["part"] == "test")).to_numpy()
        answers = self._networks(
            "within_user", f"within_user{recording.participant}", self.frames.stretches("test")
        )
        try:
            calibration = nine_point_calibration(recording, track)
        except InputError as error:
            self._skip("calibrated", f"{recording.name} was not calibrated: {error}.")
        else:
            answers["calibrated"] = _latest(calibration.apply(track, BlinkBridge()), index["t_us"])
            shown_px = np.array([(check.x_px, check.y_px) for check in calibration.checks])
            scored = scored & ~at_any(index, shown_px)
            self._without_bridge(calibration, track, scored)
        self._score("within_user", answers, scored)
        return [
            index.loc[scored, ["t_us"]].assign(**origin(recording), method=method, x_px=x, y_px=y)
            for method, positions_px in {"target": self._wanted_px, **answers}.items()
            for x, y in [positions_px[scored].T]
        ]

    def _without_bridge(
        self, calibration: Calibration, track: pd.DataFrame, scored: NDArray
    ) -> None:
        """What the calibration scores alone: on the kept frames, and on those with a pupil."""
        t_us = self.frames.index["t_us"]
        errors = SCREEN.error_deg(_latest(calibration.apply(track), t_us), self._wanted_px)
        found = rows_at(track, t_us)["x_px"].notna().to_numpy()
        scores = {
            "error_deg_unbridged": mean(errors[scored & ~self._blink]),
            "error_deg_found": mean(errors[scored & found]),
        }
        self._card.add(
            self._trial("calibrated", "within_user"), scores, self._recording.participant
        )

    def _networks(self, protocol: str, name: str, stretches: list[NDArray]) -> dict[str, NDArray]:
        """Each variant's answers. Every stretch starts from a fresh state."""
        answers = {}
        for method, folder in self._models.items():
            if not (path := folder / f"{name}.onnx").exists():
                self._skip(method, f"Too few frames have a gaze target to train {path.name}.")
                continue
            answers[method] = np.full_like(self._wanted_px, np.nan)
            for rows in stretches:
                span = slice(rows[0], rows[-1] + 1)
                gaze = GazeNetwork(path).feed(self.frames.images[span], self._blink[span])
                answers[method][span] = gaze * SCREEN.size_px
            self._card.add(self._trial(method, protocol), self._step_time(GazeNetwork(path)))
        return answers

    def _step_time(self, network: GazeNetwork) -> Scores:
        """CPU time of one frame that is not skipped, fed alone as in a live stream."""
        images = self.frames.images[:_TIMED_FRAMES, None].astype(np.float32)
        no_blink, start = np.zeros(1, bool), time.thread_time()
        for image in images:
            network.feed(image, no_blink)
        return {"step_ms": ratio(1e3 * (time.thread_time() - start), len(images))}

    def _score(self, protocol: str, answers: dict[str, NDArray], scored: NDArray) -> None:
        centre_px = np.broadcast_to(SCREEN.size_px / 2, self._wanted_px.shape)
        blink = self._blink[scored]
        for method, found_px in {**answers, "centre": centre_px}.items():
            scores = gaze_scores(found_px[scored], self._wanted_px[scored], blink)
            if method == "cnn_lstm":
                scores["kept_share"] = share(~blink)
            self._card.add(self._trial(method, protocol), scores, self._recording.participant)

    def _trial(self, method: str, protocol: str) -> Trial:
        return Trial.on(self._recording, "gaze", method, protocol, "target")

    def _skip(self, method: str, reason: str) -> None:
        self._card.skip(self._recording.dataset, "gaze", reason, method)
