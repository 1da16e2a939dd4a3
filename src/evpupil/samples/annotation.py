"""Model-labelling the chosen frames: the annotator's masks, turned into ellipses."""

import logging
import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.datasets.recording import Recording
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.io.events.source import DAVIS346
from evpupil.samples.storage import read_table, write_table
from evpupil.tracking.models import Model
from evpupil.tracking.thesis.settings import PupilLimits

log = logging.getLogger(__name__)

Predictor = Callable[[NDArray[np.uint8]], NDArray[np.bool_]]
"""From frames to pupil masks, both (n, height, width). Several threads may call it at once."""

BATCH_FRAMES = 32
MIN_FILL = 0.95
"""A blob's area over that of the ellipse with its moments: 1 for an ellipse, less for all else."""


def cpu_predictor(model: Path) -> Predictor:
    """The annotator in ONNX Runtime. `learning.annotator` has the one for a GPU."""
    annotator = Model(model, "annotator")
    return lambda frames: np.stack([annotator.run(f[None])[0][0] > 0 for f in frames])


def annotate(
    chosen: Path,
    recordings: Iterable[Path],
    predict: Predictor,
    output: Path,
    limits: PupilLimits,
    threads: int = 1,
) -> None:
    """Write the table of chosen frames again, with each frame's ellipse and its `outcome`.

    The outcome is "found", "no pupil" or "unreadable"; the last two have a NaN ellipse.
    """
    frames = read_table(chosen)
    by_name = {(r.dataset, r.name): r for r in map(Recording, recordings)}
    cv2.setNumThreads(1)

    def label(first: int) -> list[tuple[Ellipse | None, str]]:
        batch = frames[["dataset", "recording", "file"]].iloc[first : first + BATCH_FRAMES]
        images = [_read(by_name[dataset, name], file) for dataset, name, file in batch.to_numpy()]
        readable = [image for image in images if image is not None]
        masks = iter(predict(np.stack([_fitted(image) for image in readable])) if readable else ())
        results: list[tuple[Ellipse | None, str]] = []
        for image in images:
            ellipse = None if image is None else pupil_in_mask(_back(next(masks), image), limits)
            outcome = "found" if ellipse else "unreadable" if image is None else "no pupil"
            results.append((ellipse, outcome))
        return results

    with ThreadPoolExecutor(threads) as pool:
        batches = pool.map(label, range(0, len(frames), BATCH_FRAMES))
        results = [result for batch in batches for result in batch]
    table = frames.join(ellipse_table(ellipse for ellipse, _ in results))
    table["outcome"] = pd.Series([outcome for _, outcome in results], dtype=str)
    log.info("%d frames: %s", len(table), table["outcome"].value_counts().to_dict())
    if (unreadable := (table["outcome"] == "unreadable").sum()) > max(1, len(table) / 10):
        raise InputError(
            f"{unreadable:,} of {len(table):,} frames are unreadable; is the data still in place?"
        )
    write_table(output, table)


def pupil_in_mask(mask: NDArray[np.bool_], limits: PupilLimits | None = None) -> Ellipse | None:
    """The ellipse with the moments of the mask's largest blob, holes such as glints filled.

    With `limits`, a blob that is no plausible pupil, by its size or its shape, gives None.
    """
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    left, top, width, height = cv2.boundingRect(contour)
    blob = np.zeros((height, width), np.uint8)
    cv2.drawContours(blob, [contour], 0, 1, cv2.FILLED, offset=(-left, -top))
    moments = cv2.moments(blob, binaryImage=True)
    area = moments["m00"]
    xx, xy, yy = (moments[name] / area for name in ("mu20", "mu11", "mu02"))
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    major, minor = 4 * math.sqrt(mean + spread), 4 * math.sqrt(max(mean - spread, 0))
    if limits and not (
        limits.admit(major, minor) and area >= MIN_FILL * math.pi * major * minor / 4
    ):
        return None
    x, y = left + moments["m10"] / area, top + moments["m01"] / area
    return Ellipse.from_axes(x, y, major, minor, math.degrees(math.atan2(2 * xy, xx - yy) / 2))


def ellipse_table(ellipses: Iterable[Ellipse | None]) -> pd.DataFrame:
    """A row for each ellipse, NaN for None."""
    rows = [ellipse or [math.nan] * len(Ellipse._fields) for ellipse in ellipses]
    return pd.DataFrame(rows, columns=Ellipse._fields, dtype=float)


def _fitted(image: NDArray[np.uint8]) -> NDArray:
    """A frame at the size that the annotator learnt on: shrunk if larger, and then padded."""
    width, height = _shrunk(image)
    image = np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))
    return np.pad(image, ((0, DAVIS346[1] - height), (0, DAVIS346[0] - width)), "median")


def _back(mask: NDArray[np.bool_], image: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The mask of a fitted frame, on the frame's own pixels."""
    width, height = _shrunk(image)
    return cv2.resize(mask[:height, :width].astype(np.float32), image.shape[::-1]) > 0.5


def _shrunk(image: NDArray[np.uint8]) -> tuple[int, int]:
    height, width = image.shape
    scale = min(1, DAVIS346[0] / width, DAVIS346[1] / height)
    return round(width * scale), round(height * scale)


def _read(recording: Recording, file: str) -> NDArray[np.uint8] | None:
    try:
        return recording.image(file)
    except InputError as error:
        log.warning("left out: %s", error)
        return None
