"""What the pupil's shape says about where the eyeball is, whatever the eye is looking at.

A round pupil that has turned away from the camera is squashed along the line from the eyeball's
centre (Swirski and Dodgson 2013). A slip moves the pupil without changing its shape; a turn of the
eye changes both. Positions are x + iy here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SHAPE_COLUMNS = ["major_px", "minor_px", "angle_deg"]

_LEAST_SCATTER = 0.03  # A tracker's bias does not show in a few fixations.
_REFRACTION = 1.1  # The cornea shows the pupil about this much less tilted than it is.


def squashes(major: NDArray, minor: NDArray, angle_deg: NDArray) -> NDArray[np.complex128]:
    """The squared sine of each pupil's tilt, pointing at twice the angle of its minor axis."""
    return ((minor / major) ** 2 - 1) * np.exp(2j * np.radians(angle_deg))


class Shapes(NamedTuple):
    """A pupil at `p` has the squash `((p - centre) / radius)^2`, give or take `scatter`."""

    centre_x_px: float
    centre_y_px: float
    radius_px: float
    scatter: float

    @classmethod
    def fit(cls, pupils_px: NDArray, squashed: NDArray, ball_px: float) -> Shapes | None:
        """From centres (n, 2), their `squashes`, and roughly the radius of the ball's image.

        None if the track has no shapes, or they do not follow the pupil's position.
        """
        if not np.isfinite(squashed).all():
            return None
        places, radius_px = pupils_px @ (1, 1j), _REFRACTION * ball_px
        steps = np.linspace(-1, 1, 81)
        centres = places.mean() + ball_px * (steps + 1j * steps[:, None]).reshape(-1, 1)
        some = slice(None, None, len(places) // 50 + 1)
        misfits = np.abs(((places[some] - centres) / radius_px) ** 2 - squashed[some]).mean(axis=1)
        if not misfits.min() < np.abs(squashed - squashed.mean()).mean():
            return None
        centre = complex(centres[misfits.argmin(), 0])
        return cls(centre.real, centre.imag, radius_px, max(float(misfits.min()), _LEAST_SCATTER))

    def misfits(self, pupils_px: NDArray, squashed: NDArray) -> NDArray[np.float64]:
        """How far each squash is from that of a pupil at its place, in units of `scatter`."""
        offsets = (pupils_px - (self.centre_x_px, self.centre_y_px)) @ (1, 1j)
        return np.abs((offsets / self.radius_px) ** 2 - squashed) / self.scatter
