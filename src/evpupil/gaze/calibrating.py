"""Fitting a calibration to a track and the targets shown, and deciding whether to trust it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration import Calibration, TargetCheck
from evpupil.gaze.clocks import estimate_offset
from evpupil.gaze.eyeball import Fits
from evpupil.gaze.screen import Screen, angle_between
from evpupil.gaze.targets import POSITION, showings

FEWEST_TARGETS = 6
MOST_TARGETS = 2000

_SETTLE_US = 600_000  # Reaction, the saccade and its correction.
_SHORTEST_VIEW_US = 100_000
_SMALLEST_MISS_DEG = 3.0
_NARROWEST_SPREAD_DEG = 1.0


def calibrate(
    track: pd.DataFrame,
    targets: pd.DataFrame,
    screen: Screen,
    offset_us: int | None = None,
    max_error_deg: float = 2.0,
) -> Calibration:
    """Fit gaze to the pupil's median position at each target.

    Args:
        track: From `evpupil.track` or `read_track`.
        targets: `t_us`, `x_px` and `y_px`: when each target appeared, and where on the screen.
        offset_us: The track's clock minus the targets'. None estimates it from the eye's jumps.
        max_error_deg: The largest mean error on left-out targets that is trusted.

    Raises:
        InputError: The result could not be trusted. The message says why.
    """
    shown = showings(targets, screen)
    _check_targets(shown[POSITION].to_numpy(), screen, "stand still long enough")
    seen = track.dropna(subset=POSITION).sort_values("t_us", kind="stable")
    if seen.empty:
        raise InputError("the track holds no pupil position: every row is a blink or lost")
    t_us, pupils_px = seen["t_us"].to_numpy(), seen[POSITION].to_numpy(float)
    if offset_us is None:
        offset_us = estimate_offset(t_us, pupils_px, shown)

    start_us, stop_us = (shown[name].to_numpy() + offset_us for name in ("start_us", "stop_us"))
    settled_us = start_us + np.minimum(_SETTLE_US, 0.6 * (stop_us - start_us)).astype(np.int64)
    fixations_px = np.full((len(shown), 2), np.nan)
    for i, (first, stop) in enumerate(np.searchsorted(t_us, np.c_[settled_us, stop_us])):
        if stop > first and t_us[stop - 1] - t_us[first] >= _SHORTEST_VIEW_US:
            fixations_px[i] = np.median(pupils_px[first:stop], axis=0)

    info = track.attrs
    sensor = (int(info["width"]), int(info["height"])) if "width" in info else None
    targets_px = shown[POSITION].to_numpy()
    return fit_calibration(fixations_px, targets_px, screen, max_error_deg, offset_us, sensor)


def fit_calibration(
    pupils_px: NDArray,
    targets_px: NDArray,
    screen: Screen,
    max_error_deg: float = 2.0,
    offset_us: int = 0,
    sensor: tuple[int, int] | None = None,
) -> Calibration:
    """The same from pairs: pupil centres (n, 2), NaN where unseen, and what was looked at."""
    if not max_error_deg > 0:
        raise InputError(f"the largest error to trust must be above 0, not {max_error_deg}")
    seen = np.isfinite(pupils_px).all(axis=1)
    pupils_px, positions_px = pupils_px[seen], targets_px[seen]
    _check_targets(positions_px, screen, "were shown while the track held a pupil")
    if np.ptp(pupils_px, axis=0).max() < 1:
        raise InputError("the pupil moves by under 1 px from target to target; is it tracked?")

    gazes = screen.directions(positions_px)
    fixations = _Fixations(pupils_px, gazes)
    used = fixations.not_missed()
    _check_targets(positions_px[used], screen, "were looked at")
    errors_deg = fixations.left_out_errors(used)

    # Where targets are close together, even a fit to noise would stay under a fixed limit.
    limit_deg = min(max_error_deg, np.degrees(np.sqrt(gazes.var(axis=0).sum())) / 3)
    if not (error_deg := errors_deg[used].mean()) <= limit_deg:
        raise InputError(
            f"the calibration cannot be trusted: its mean error on left-out targets is "
            f"{error_deg:.1f} degrees, over the limit of {limit_deg:.1f}. Check the screen's size "
            "and distance, the clock offset, and that the camera did not move; or record it again"
        )
    results = zip(np.where(used, "used", "missed").tolist(), errors_deg.tolist(), strict=True)
    checks = tuple(
        TargetCheck(x, y, *next(results)) if was_seen else TargetCheck(x, y, "unseen", None)
        for (x, y), was_seen in zip(targets_px.tolist(), seen, strict=True)
    )
    return Calibration(fixations.fits.fit(used), screen, int(offset_us), checks, sensor)


class _Fixations:
    """Pupil centres (n, 2) with the gaze vectors (n, 3) that they should mean."""

    def __init__(self, pupils_px: NDArray, gazes: NDArray) -> None:
        self.fits = Fits(pupils_px, gazes)
        self._pupils_px, self._gazes = pupils_px, gazes
        self._position = np.unique(gazes, axis=0, return_inverse=True)[1]

    def left_out_errors(self, used: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Each one's error under a fit to the used ones at other positions."""
        errors_deg = np.empty(len(used))
        for position in range(self._position.max() + 1):
            here = self._position == position
            found = self.fits.fit(used & ~here).look(self._pupils_px[here])
            errors_deg[here] = angle_between(found, self._gazes[here])
        return errors_deg

    def not_missed(self) -> NDArray[np.bool_]:
        """All but those, at most a quarter, that lie far from what the rest agree on."""
        count = len(self._gazes)
        core = np.ones(count, bool)
        for _ in range(min(count // 4, count - FEWEST_TARGETS)):
            core[self.fits.most_disruptive(core)] = False
        errors_deg = self.left_out_errors(core)
        return core | (errors_deg <= max(_SMALLEST_MISS_DEG, 4 * np.median(errors_deg[core])))


def _check_targets(positions_px: NDArray, screen: Screen, which: str) -> None:
    if len(positions_px) > MOST_TARGETS:
        raise InputError(f"there are {len(positions_px)} targets; the limit is {MOST_TARGETS}")
    angles_deg = screen.to_degrees(np.unique(positions_px, axis=0))
    if len(angles_deg) < FEWEST_TARGETS:
        raise InputError(
            f"only {len(angles_deg)} different targets {which}, but a calibration needs "
            f"{FEWEST_TARGETS} (nine are better); check the targets' times and the clock offset"
        )
    if np.linalg.eigvalsh(np.cov(angles_deg.T))[0] < _NARROWEST_SPREAD_DEG**2:
        raise InputError(
            f"the targets that {which} lie within a degree or so of one line; spread them over "
            "the screen's width and height, and check its size and distance"
        )
