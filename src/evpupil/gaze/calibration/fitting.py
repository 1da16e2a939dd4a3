"""Fitting a calibration to a track and the targets shown, and deciding whether to trust it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.clocks import likely_offsets
from evpupil.gaze.calibration.eyeball import Fits
from evpupil.gaze.calibration.model import Calibration, TargetCheck
from evpupil.gaze.screen import Screen, angle_between
from evpupil.gaze.targets import POSITION, showings

FEWEST_TARGETS = 6
MOST_TARGETS = 2000
MAX_ERROR_DEG = 3.0
"""The default limit. A left-out corner is extrapolated, so errors in use are smaller."""

_SETTLE_US = 600_000  # Reaction, the saccade and its correction.
_LINGER_US = 100_000  # The eye takes longer than this to leave a target that has gone.
_SHORTEST_VIEW_US = 100_000
_DOUBT_COST = 20  # The tracker's doubt against an eye's own scatter; the value matters little.
_SMALLEST_MISS_DEG = 4.0
_NARROWEST_SPREAD_DEG = 1.0
_MOST_STRETCH = 1.5  # A 5:4 picture that fills a 16:9 panel is stretched by 1.42.


def calibrate(
    track: pd.DataFrame,
    targets: pd.DataFrame,
    screen: Screen,
    offset_us: int | None = None,
    max_error_deg: float = MAX_ERROR_DEG,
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
    _check_shape(screen)
    shown = showings(targets, screen)
    _check_targets(shown[POSITION].to_numpy(), screen, "stand still long enough")
    seen = track.dropna(subset=POSITION).sort_values("t_us", kind="stable")
    if seen.empty:
        raise InputError("the track holds no pupil position: every row is a blink or lost")
    t_us = seen["t_us"].to_numpy()
    pupils = seen.reindex(columns=[*POSITION, "confidence"]).fillna(1).to_numpy(float)
    targets_px, info = shown[POSITION].to_numpy(), track.attrs
    sensor = (int(info["width"]), int(info["height"])) if "width" in info else None

    trusted, refusals = [], []
    for offset in likely_offsets(t_us, pupils[:, :2], shown) if offset_us is None else [offset_us]:
        fixations = _fixations(t_us - offset, pupils, shown)
        try:
            trusted.append(
                fit_calibration(fixations, targets_px, screen, max_error_deg, offset, sensor)
            )
        except InputError as refusal:
            refusals.append(refusal)
    if not trusted:
        raise refusals[0]
    best = max(trusted, key=lambda calibration: calibration.targets_used)
    return replace(best, camera=info.get("camera"), eye=info.get("eye"))


def _fixations(t_us: NDArray, pupils: NDArray, shown: pd.DataFrame) -> NDArray[np.float64]:
    """Each column's median in the later part of each showing; NaN where it was hardly seen."""
    start_us, stop_us = shown["start_us"].to_numpy(), shown["stop_us"].to_numpy()
    settled_us = start_us + np.minimum(_SETTLE_US, (stop_us - start_us) * 3 // 5)
    fixations = np.full((len(shown), pupils.shape[1]), np.nan)
    firsts, stops = np.searchsorted(t_us, [settled_us, stop_us + _LINGER_US])
    for i, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        if stop > first and t_us[stop - 1] - t_us[first] >= _SHORTEST_VIEW_US:
            fixations[i] = np.median(pupils[first:stop], axis=0)
    return fixations


def fit_calibration(
    pupils: NDArray,
    targets_px: NDArray,
    screen: Screen,
    max_error_deg: float = MAX_ERROR_DEG,
    offset_us: int = 0,
    sensor: tuple[int, int] | None = None,
) -> Calibration:
    """The same from pairs of a pupil and what was looked at.

    Args:
        pupils: Centres (n, 2), NaN where unseen. A third column may give the tracker's confidence.
    """
    if not max_error_deg > 0:
        raise InputError(f"the largest error to trust must be above 0, not {max_error_deg}")
    seen = np.isfinite(pupils).all(axis=1)
    pupils_px, positions_px = pupils[seen, :2], targets_px[seen]
    _check_targets(positions_px, screen, "were shown while the track held a pupil")
    if np.ptp(pupils_px, axis=0).max() < 1:
        raise InputError("the pupil moves by under 1 px from target to target; is it tracked?")

    gazes = screen.directions(positions_px)
    fits = Fits(pupils_px, gazes, _weights(pupils[seen]))
    used = _not_missed(fits, len(gazes))
    _check_targets(positions_px[used], screen, "were looked at")
    errors_deg = _left_out_errors(fits, pupils_px, gazes, used)

    # Where targets are close together, even a fit to noise would stay under a fixed limit.
    # An infinite limit accepts all, as an evaluation must.
    limit_deg = min(max_error_deg, np.degrees(np.sqrt(gazes.var(axis=0).sum())) / 3)
    error_deg = errors_deg[used].mean()
    if np.isfinite(max_error_deg) and not error_deg <= limit_deg:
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
    return Calibration(fits.fit(used), screen, int(offset_us), checks, sensor)


def _weights(pupils: NDArray) -> NDArray[np.float64]:
    """A fixation counts for less when the tracker doubted it, as in a corner that a lid covers."""
    confidence = pupils[:, 2].clip(0.2, 1) if pupils.shape[1] > 2 else np.ones(len(pupils))
    variances = 1 + _DOUBT_COST * (1 / confidence - 1)
    return np.median(variances) / variances


def _not_missed(fits: Fits, count: int) -> NDArray[np.bool_]:
    """All fixations but those, at most a quarter, that lie far from what the rest agree on."""
    core = np.ones(count, bool)
    for _ in range(min(count // 4, count - FEWEST_TARGETS)):
        core[fits.most_disruptive(core)] = False
    misfits_deg = fits.misfits_deg(core)
    return core | (misfits_deg <= max(_SMALLEST_MISS_DEG, 5 * np.median(misfits_deg[core])))


def _left_out_errors(fits: Fits, pupils_px: NDArray, gazes: NDArray, used: NDArray) -> NDArray:
    """Each fixation's error in degrees, under a fit to the used ones at other positions."""
    positions = np.unique(gazes, axis=0, return_inverse=True)[1]
    errors_deg = np.empty(len(used))
    for position in range(positions.max() + 1):
        here = positions == position
        errors_deg[here] = angle_between(fits.fit(used & ~here).look(pupils_px[here]), gazes[here])
    return errors_deg


def _check_shape(screen: Screen) -> None:
    """A swapped width and height still fit well, but make every angle wrong."""
    stretch = (screen.width_mm / screen.height_mm) / (screen.width_px / screen.height_px)
    if not 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH:
        raise InputError(
            f"a picture of {screen.width_px}x{screen.height_px} px does not have the shape of "
            f"{screen.width_mm:g}x{screen.height_mm:g} mm; give the width first in both"
        )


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
