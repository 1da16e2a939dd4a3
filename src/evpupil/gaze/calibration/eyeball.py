"""The eye as a ball seen by a pinhole camera: the model that a calibration fits.

The pupil's centre moves on a sphere, so its image is a projection of the unit gaze vector g:
(x, y, 1) is proportional to `projection @ (g, 1)`. Unlike the usual polynomial, this has the right
shape between and beyond nine targets on a wide screen, and it can be inverted in closed form.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evpupil.compiled import compiled

# Gaussian priors keep the 11 unknowns tame when targets are few or close together. The first eight
# are in radii of the ball's image, and its position is free. The last three are the perspective:
# the ball's radius over the camera's distance, along the line to the camera, roughly ahead.
_PRIOR_SPREAD = np.array([1, 1, 1, np.inf, 1, 1, 1, np.inf, 0.07, 0.07, 0.07])
_PRIOR_MEAN = np.array([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -0.17])
# A further prior, on the `_distortions`, suits a usual rig. It fades out around this chi-squared
# with four degrees of freedom, which such a rig passes one time in twenty-five.
_DISTORTION_SPREAD = np.array([0.025, 0.025, 0.03, 0.03])
_UNUSUAL_RIG = 10
_FIXATION_NOISE = math.radians(0.4)

FREE_UNKNOWNS = 7
"""About how many of the 11 the priors leave to the fixations."""


class Eyeball(NamedTuple):
    """A (3, 4) projection, and which half of the ball faces the camera (+1 or -1)."""

    projection: NDArray[np.float64]
    side: float

    def look(self, pupils_px: NDArray) -> NDArray[np.float64]:
        """Unit gaze vectors (n, 3) for pupil centres (n, 2)."""
        return _look_all(self.projection, self.side, np.ascontiguousarray(pupils_px, float))

    def pupils(self, gazes: NDArray) -> NDArray[np.float64]:
        """Pupil centres (..., 2) for unit gaze vectors (..., 3)."""
        image = gazes @ self.projection[:, :3].T + self.projection[:, 3]
        return image[..., :2] / image[..., 2:]

    def towards_camera(self) -> NDArray[np.float64]:
        """The unit gaze vector that looks into the lens."""
        p = self.projection
        axis = np.cross(*(p[:2, :3] - np.outer(p[:2, 3] / p[2, 3], p[2, :3])))
        return self.side * axis / np.linalg.norm(axis)

    def radius_px(self) -> float:
        """About the radius of the ball's image."""
        return float(self.px_per_radian(np.eye(3)[2:])[0])

    def px_per_radian(self, gazes: NDArray) -> NDArray[np.float64]:
        """How far a turn moves the pupil from each gaze (n, 3), where it is not foreshortened."""
        p, depths = self.projection, gazes @ self.projection[2, :3] + self.projection[2, 3]
        slopes = (p[:2, :3] - self.pupils(gazes)[:, :, None] * p[2, :3]) / depths[:, None, None]
        slopes -= slopes @ gazes[:, :, None] * gazes[:, None, :]
        return np.linalg.norm(slopes, 2, axis=(1, 2))


class Fits:
    """Least-squares fits to pupil centres (n, 2) and gaze vectors (n, 3), or to some of them.

    Each fixation's share of the normal equations is kept, so leaving one out is a subtraction.
    `weights` (n,) say how much each counts in `fit`; a typical one is 1.

    Attributes:
        radius_px: Roughly the radius of the ball's image.
    """

    def __init__(self, pupils_px: NDArray, gazes: NDArray, weights: NDArray) -> None:
        centre = pupils_px.mean(axis=0)
        radius_px = math.sqrt(pupils_px.var(axis=0).sum() / gazes.var(axis=0).sum())
        self._to_pixels = np.array(
            [[radius_px, 0, centre[0]], [0, radius_px, centre[1]], [0, 0, 1]]
        )
        self._pupils_px, self._gazes, self._weights = pupils_px, gazes, weights
        self._ahead, self.radius_px = gazes.mean(axis=0), radius_px

        seen = (pupils_px - centre) / radius_px
        rows = np.zeros((len(seen), 2, 12))
        rows[:, 0, 0:3] = rows[:, 1, 4:7] = gazes
        rows[:, 0, 3] = rows[:, 1, 7] = 1
        rows[:, :, 8:11] = -seen[:, :, None] * (gazes - self._ahead)[:, None, :]
        rows[:, :, 11] = seen
        self._rows, self._moments = rows, rows.transpose(0, 2, 1) @ rows

    def fit(self, kept: NDArray[np.bool_], guide: NDArray[np.bool_] | None = None) -> Eyeball:
        """The eyeball that best explains the `kept` fixations.

        Four leave open which way the camera is tilted. The fixations in `guide` may settle that.
        """
        near = None if guide is None else _solve(self._moments[guide].sum(axis=0))
        moments = np.tensordot(self._weights * kept, self._moments, 1)
        projection = self._projection(_solve(moments + self._rig_prior(moments, near)[0]))
        camera_axis = np.cross(projection[0, :3], projection[1, :3])
        return Eyeball(self._to_pixels @ projection, math.copysign(1, camera_axis @ self._ahead))

    def cost(self, kept: NDArray[np.bool_]) -> float:
        """The chi-squared that the `kept` fixations leave, with that of an unusual rig."""
        moments = np.tensordot(self._weights * kept, self._moments, 1)
        free, strain = _solve(moments), self._rig_prior(moments)[1]
        oddness = np.square((free - _PRIOR_MEAN) / _PRIOR_SPREAD).sum()
        rig = _UNUSUAL_RIG * math.log1p(strain / _UNUSUAL_RIG)
        return float(_squares(moments, free) / _FIXATION_NOISE**2 + oddness + rig)

    def slip(self, kept: NDArray[np.bool_], shares: NDArray) -> tuple[NDArray, float]:
        """The best shift in pixels, of which each pupil has a share (n,), and its `cost`."""
        fits, shift_px = self, np.zeros(2)
        for _ in range(2):  # The priors are only linear near the answer.
            shift_px += fits._shift_px(kept, shares)
            fits = Fits(self._pupils_px - np.outer(shares, shift_px), self._gazes, self._weights)
        return shift_px, fits.cost(kept)

    def _shift_px(self, kept: NDArray[np.bool_], shares: NDArray) -> NDArray[np.float64]:
        weights = self._weights * kept
        moments = np.tensordot(weights, self._moments, 1)
        moments += self._rig_prior(moments)[0]
        mixed = np.tensordot(weights * shares, self._rows, 1)
        normal = moments[:11, :11] + np.diag((_FIXATION_NOISE / _PRIOR_SPREAD) ** 2)
        absorbed = mixed[:, :11] @ np.linalg.solve(normal, mixed[:, :11].T)
        left = mixed[:, 11] - mixed[:, :11] @ _solve(moments)
        own = (weights * shares * shares).sum() * np.eye(2)
        return self.radius_px * np.linalg.solve(own - absorbed, left)

    def most_disruptive(self, kept: NDArray[np.bool_]) -> int:
        """The kept fixation without which the others agree best.

        This is not always the one furthest from the fit, since a wrong corner pulls it close. The
        perspective is held fixed, as it could otherwise fold the image to suit a wrong target.
        """
        moments = self._moments[kept]
        others = moments.sum(axis=0) - moments
        unknowns = _solve(others, _PRIOR_SPREAD * np.repeat([1, 1e-3], [8, 3]))
        return int(np.flatnonzero(kept)[_squares(others, unknowns).argmin()])

    def misfits_deg(self, kept: NDArray[np.bool_]) -> NDArray[np.float64]:
        """How far every pupil lies from the fit to the `kept`, in degrees at the ball's middle."""
        unknowns = _solve(self._moments[kept].sum(axis=0))
        return np.degrees(np.sqrt(np.abs(_squares(self._moments, unknowns))))

    def _projection(self, unknowns: NDArray) -> NDArray:
        """(..., 3, 4) from (..., 11). Its scale is fixed by a depth of 1 at the mean gaze."""
        last = 1 - unknowns[..., 8:] @ self._ahead
        return np.append(unknowns, last[..., None], axis=-1).reshape(*last.shape, 3, 4)

    def _rig_prior(self, moments: NDArray, near: NDArray | None = None) -> tuple[NDArray, float]:
        """Moments that draw the `_distortions` to 0, unless the fixations speak against that.

        They do when the eye is far off the screen's centre, for one. The distortions are taken as
        linear around the unknowns `near`, or else the fit without this prior. Also gives the
        chi-squared that the prior would add.
        """
        free, step = _solve(moments), 1e-6
        near = free if near is None else near
        distortions = _distortions(self._projection(near + step * np.eye(12, 11)))
        slopes = (distortions[:-1] - distortions[-1]).T / step
        rows = np.c_[slopes, slopes @ near - distortions[-1]]
        prior = rows.T * (_FIXATION_NOISE / _DISTORTION_SPREAD) ** 2 @ rows
        strain = _squares(moments + prior, _solve(moments + prior)) - _squares(moments, free)
        strain = max(float(strain), 0) / _FIXATION_NOISE**2
        return prior / (1 + (strain / _UNUSUAL_RIG) ** 4), strain


def _distortions(projections: NDArray) -> NDArray:
    """How projections (n, 3, 4) depart from a camera with square pixels that faces the ball.

    Returns:
        (n, 4): the image's shear and stretch, and the perspective along each of its axes.
    """
    p = projections / projections[:, 2:, 3:]
    depth = p[:, 2, :3]
    axes = p[:, :2, :3] - p[:, :2, 3:] * depth[:, None]
    across, down = axes.transpose(1, 0, 2) / np.sqrt((axes**2).sum(axis=(1, 2)) / 2)[:, None]
    pairs = (across, down), (across + down, (across - down) / 2), (across, depth), (down, depth)
    return np.column_stack([np.vecdot(*pair) for pair in pairs])


def _solve(moments: NDArray, spread: NDArray = _PRIOR_SPREAD) -> NDArray:
    """Unknowns (..., 11) from moments (..., 12, 12)."""
    weights = (_FIXATION_NOISE / spread) ** 2
    right = moments[..., :11, 11] + weights * _PRIOR_MEAN
    return np.linalg.solve(moments[..., :11, :11] + np.diag(weights), right[..., None])[..., 0]


def _squares(moments: NDArray, unknowns: NDArray) -> NDArray:
    """The sums of squared residuals that the unknowns leave."""
    full = np.concatenate([unknowns, -np.ones_like(unknowns[..., :1])], axis=-1)
    return np.einsum("...i,...ij,...j->...", full, moments, full)


@compiled(error_model="numpy")
def look(projection: NDArray, side: float, x: float, y: float) -> tuple[float, float, float]:
    """The unit gaze vector for one pupil centre: where the camera's ray meets the ball.

    A centre just outside the ball's outline gives the nearest point of the outline.
    """
    p = projection
    # The ray is where two planes meet: a . g = s and b . g = t.
    a0, a1, a2 = p[0, 0] - x * p[2, 0], p[0, 1] - x * p[2, 1], p[0, 2] - x * p[2, 2]
    b0, b1, b2 = p[1, 0] - y * p[2, 0], p[1, 1] - y * p[2, 1], p[1, 2] - y * p[2, 2]
    s, t = x * p[2, 3] - p[0, 3], y * p[2, 3] - p[1, 3]
    n0, n1, n2 = a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0
    nn = n0 * n0 + n1 * n1 + n2 * n2
    # Its nearest point to the ball's centre is (s b - t a) x n / |n|^2.
    c0, c1, c2 = (s * b0 - t * a0) / nn, (s * b1 - t * a1) / nn, (s * b2 - t * a2) / nn
    g0, g1, g2 = c1 * n2 - c2 * n1, c2 * n0 - c0 * n2, c0 * n1 - c1 * n0
    gg = g0 * g0 + g1 * g1 + g2 * g2
    if gg > 1:
        length = math.sqrt(gg)
        return g0 / length, g1 / length, g2 / length
    along = side * math.sqrt((1 - gg) / nn)
    return g0 + along * n0, g1 + along * n1, g2 + along * n2


@compiled()
def _look_all(projection: NDArray, side: float, pupils_px: NDArray) -> NDArray:
    gazes = np.empty((len(pupils_px), 3))
    for i in range(len(pupils_px)):
        gazes[i] = look(projection, side, pupils_px[i, 0], pupils_px[i, 1])
    return gazes
