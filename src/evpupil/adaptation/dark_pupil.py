"""Finds a dark pupil in an infrared frame. Nothing in it is trained, so it knows no rig.

Dark blobs are the candidates. Each is refined by the edges along rays across its outline, and
counts by its support: the share of the outline that has an edge just where the ellipse says.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from evpupil.ellipse import Ellipse

LEAST_SUPPORT = 0.7
"""With less, a lid covers much of the pupil, or the blob is a shadow."""

_LEAST_PX, _LEAST_ASPECT = 8, 0.25
_LEAST_CONTRAST = 0.15  # In log brightness.
_BLACK_GREY = 8  # Added before the logarithm, or the noise of black pixels would look like edges.
_LEVELS = np.array([0.08, 0.16, 0.26, 0.38, 0.52, 0.7])  # From the darkest grey to the median.
_RAYS, _STEPS = 48, 25
_ARCS = (np.arange(_RAYS) + np.arange(0, _RAYS, 4)[:, None])[:, : 5 * _RAYS // 8] % _RAYS
"""The rays of arcs that each leave out another part of the outline, as a lid may hide it."""

type Image = NDArray[np.float32]


def find_pupils(frames: Iterable[NDArray[np.uint8]]) -> list[Ellipse | None]:
    """For one recording's frames. A spot that never moves is none, nor one of an odd size."""
    pupils = list(map(find_pupil, frames))
    found = np.array([pupil for pupil in pupils if pupil])
    if not len(found) or np.ptp(found[:, :2], axis=0).max() < 1:
        return [None] * len(pupils)
    usual_px = np.median(found[:, 2])
    return [p if p and 0.5 < p.major_px / usual_px < 2 else None for p in pupils]


def find_pupil(frame: NDArray[np.uint8]) -> Ellipse | None:
    """The darkest well-supported ellipse in a grey frame, or None if there is any doubt."""
    glint = np.ones((max(frame.shape) // 96 * 2 + 1,) * 2, np.uint8)
    matt = cv2.morphologyEx(cv2.GaussianBlur(frame, (3, 3), 0), cv2.MORPH_OPEN, glint)
    image = np.log(matt.astype(np.float32) + _BLACK_GREY)
    for blob in _dark_blobs(image):
        rough = _refined(image, blob, reach=0.35)
        if rough and (pupil := _refined(image, rough, reach=0.2, least_support=LEAST_SUPPORT)):
            return pupil
    return None


def _dark_blobs(image: Image) -> Iterator[Ellipse]:
    """Roughly elliptical ones, the darkest first. Lashes are too thin to be among them."""
    lash = np.ones((max(image.shape) // 128 * 2 + 1,) * 2, np.uint8)
    smooth = cv2.morphologyEx(image, cv2.MORPH_CLOSE, lash)
    darkest, median = smooth.min(), np.median(smooth[::4, ::4])
    for level in darkest + _LEVELS * (median - darkest):
        dark = (smooth < level).astype(np.uint8)
        contours = cv2.findContours(dark, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        for contour in sorted(contours, key=cv2.contourArea, reverse=True)[:4]:
            blob = Ellipse.fit(*contour[:, 0].T)
            if blob and _plausible(blob, image):
                filled = cv2.contourArea(contour) / (np.pi / 4 * blob.major_px * blob.minor_px)
                if filled > 0.75:
                    yield blob


def _plausible(ellipse: Ellipse, image: Image) -> bool:
    height, width = image.shape
    inside = 0 < ellipse.x_px < width and 0 < ellipse.y_px < height
    wide = ellipse.minor_px > max(_LEAST_PX, _LEAST_ASPECT * ellipse.major_px)
    return inside and wide and ellipse.major_px < 0.7 * min(width, height)


def _refined(
    image: Image, guess: Ellipse, reach: float, least_support: float = 0.5
) -> Ellipse | None:
    """The ellipse through the edges within `reach` radii of a guess, if enough of them agree."""
    centre = np.array(guess[:2])
    spokes = guess.outline(_RAYS) - centre
    radii = np.linspace(1 - reach, 1 + reach, _STEPS)
    profiles = _sample(image, centre + spokes[:, None] * radii[:, None])
    core = _sample(image, centre + spokes[:, None] * np.array([0.15, 0.35, 0.55])[:, None])
    inner, outer = np.median(core), np.median(profiles[:, -1])
    # An iris is no pupil, as it has something darker inside.
    if not outer - inner > max(_LEAST_CONTRAST, 3 * (inner - np.quantile(core, 0.1))):
        return None

    # The edge is where a ray, going out, has risen halfway to the iris.
    halfway = np.log((np.exp(inner) + np.exp(np.minimum(profiles[:, -1], outer))) / 2)
    above = profiles - halfway[:, None]
    rises = (above[:, :-1] < 0) & (above[:, 1:] >= 0)
    rays = np.arange(_RAYS)
    step = np.where(rises, np.abs(radii[1:] - 1), np.inf).argmin(1)
    clear = rises[rays, step] & (profiles[:, -1] - inner > 0.3 * (outer - inner))
    low, high = above[rays, step], above[rays, step + 1]
    radius = radii[step] + (radii[1] - radii[0]) * low / np.minimum(low - high, -1e-9)
    x, y = (centre + spokes * radius[:, None]).T

    def on(ellipse: Ellipse | None) -> NDArray[np.bool_]:
        if not (ellipse and _plausible(ellipse, image)):
            return np.zeros(_RAYS, bool)
        apart_px = np.abs(ellipse.normalised_radius(x, y) - 1) * np.hypot(*spokes.T)
        return clear & (apart_px < 0.35 + 0.012 * ellipse.major_px)

    arcs = (arc[clear[arc]] for arc in _ARCS)
    inliers = max((on(Ellipse.fit(x[arc], y[arc])) for arc in arcs), key=np.sum)
    pupil = Ellipse.fit(x[inliers], y[inliers])
    return pupil if on(pupil).mean() >= least_support else None


def _sample(image: Image, points: NDArray) -> NDArray:
    """Grey levels at points (n, m, 2). Beyond the frame they are black, so show no edge."""
    return cv2.remap(image, points.astype(np.float32), None, cv2.INTER_LINEAR)
