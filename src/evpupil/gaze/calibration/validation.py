"""A calibration on targets that it has not seen: how good it is, and correcting its drift."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.gaze.calibration.clocks import check_unique, likely_offsets
from evpupil.gaze.calibration.eye import EyeModel
from evpupil.gaze.calibration.fixations import Pupils, settled
from evpupil.gaze.calibration.model import Calibration
from evpupil.gaze.screen import Screen, angle_between
from evpupil.gaze.targets import MOST_TARGETS, POSITION, schedule
from evpupil.io.tracks.eyes import EYES, each_eye

MEASURES = ["accuracy_deg", "rms_deg", "sd_deg", "data_loss"]
COLUMNS = ["eye", "target", *POSITION, "gaze_x_px", "gaze_y_px", *MEASURES]

_FEWEST_FOR_AN_OFFSET = 4
_FOLLOWS_DEG = 3.0
_LEAD_IN_US = 1_000_000
_LARGEST_DRIFT_DEG = 20.0
_STEADY_DEG = 1.5


def validate(
    track: pd.DataFrame,
    targets: pd.DataFrame,
    calibration: Calibration,
    offset_us: int | None = None,
) -> pd.DataFrame:
    """A row of `COLUMNS` for each target and eye, and for the `combined` gaze of two eyes.

    Arguments are as for `calibrate`. Accuracy is the angle from the target to the median gaze.
    Precision is the RMS of the angles from row to row, and the SD around the mean. Data loss is
    the share of the time without a gaze. `attrs` has the `offset_us` and the `screen`.
    """
    calibration = calibration.for_track(track)
    track = track if track["t_us"].is_monotonic_increasing else track.sort_values("t_us")
    targets_px, spans_us, offset_us = _timed(track, targets, calibration, offset_us)
    t_us = track["t_us"].to_numpy()
    step_us = np.quantile(np.diff(t_us), 0.99)
    prefixes = {calibration.eyes[0].eye or "": ""}
    if len(calibration.eyes) == 2:
        prefixes = {eye: f"{eye}_" for eye in EYES} | {"combined": ""}

    rows: dict[str, list[tuple]] = {eye: [] for eye in prefixes}
    for number, (target_px, span_us) in enumerate(zip(targets_px, spans_us, strict=True), 1):
        lead, first, stop = np.searchsorted(t_us, [span_us[0] - _LEAD_IN_US, *span_us])
        gaze = calibration.stream().table(track.iloc[lead:stop], check=False).iloc[first - lead :]
        # A row holds until the next, but not through absent rows.
        held_us = np.minimum(np.diff(t_us[first:stop], append=span_us[1]), step_us)
        held_us[:1] += np.minimum(t_us[first:stop][:1] - span_us[0], step_us)
        for eye, prefix in prefixes.items():
            gaze_px = gaze[[f"{prefix}gaze_x_px", f"{prefix}gaze_y_px"]].to_numpy()
            found = np.isfinite(gaze_px[:, 0])
            linked = found[1:] & found[:-1] & (np.diff(t_us[first:stop]) <= 1.5 * step_us)
            lost = 1 - held_us @ found / np.ptp(span_us)
            measures = _measures(gaze_px, found, linked, target_px, calibration.screen)
            rows[eye].append((eye, number, *target_px, *measures, lost))
    table = pd.DataFrame([row for part in rows.values() for row in part], columns=COLUMNS)
    table.attrs = {"offset_us": offset_us, "screen": calibration.screen}
    return table


def correct_drift(
    track: pd.DataFrame | NDArray,
    targets: pd.DataFrame | tuple[float, float],
    calibration: Calibration,
    offset_us: int | None = None,
) -> Calibration:
    """The calibration, moved on the sensor so that the gaze meets the targets. One is enough.

    Args:
        track: A track, or rows from `Tracker.feed`.
        targets: As for `calibrate`; or one position, at which the eye looks in all the rows.
    """
    track = pd.DataFrame(track) if isinstance(track, np.ndarray) else track
    calibration = calibration.for_track(track)
    if isinstance(targets, pd.DataFrame):
        targets_px, spans_us, _ = _timed(track, targets, calibration, offset_us)
    else:
        targets_px, spans_us = np.array([targets], float), np.array([[-(2**62), 2**62]])
    models = (
        _corrected(model, Pupils(rows), targets_px, spans_us, calibration.screen)
        for model, rows in zip(calibration.eyes, each_eye(track).values(), strict=True)
    )
    return replace(calibration, eyes=tuple(models))


def _corrected(
    model: EyeModel, pupils: Pupils, targets_px: NDArray, spans_us: NDArray, screen: Screen
) -> EyeModel:
    refusal = f"the drift{f' of the {model.eye} eye' if model.eye else ''} cannot be corrected"
    fixations = pupils.fixations(spans_us)
    if not (seen := np.isfinite(fixations[:, 0])).any():
        raise InputError(f"{refusal}: the track holds no pupil while a target is shown")
    fixations, targets_px, spans_us = fixations[seen], targets_px[seen], spans_us[seen]
    wanted_px, gazes = (
        model.pupils_at(screen, targets_px),
        screen.directions(targets_px, model.aside_mm),
    )
    shift_px = np.median(fixations[:, :2] - wanted_px, axis=0)
    size_deg = np.degrees(np.hypot(*shift_px) / model.eyeball.radius_px())
    if size_deg > _LARGEST_DRIFT_DEG:
        raise InputError(f"{refusal}: at {size_deg:.0f} degrees it is too large; calibrate again")

    moved = model.shifted(shift_px)
    errors_deg = [
        angle_between(moved.eyeball.look(pupils.values(slice(*rows))[:, :2]), gaze)
        for rows, gaze in zip(np.searchsorted(pupils.t_us, spans_us), gazes, strict=True)
    ]
    contrary = moved.contradicts(fixations[:, :2], fixations[:, 3:] @ (1, 1j))
    if np.quantile(np.concatenate(errors_deg), 0.75) > _STEADY_DEG or contrary.mean() > 0.5:
        raise InputError(f"{refusal}: the eye does not seem to rest on the target; show it again")
    return moved


def _measures(
    gaze_px: NDArray, found: NDArray, linked: NDArray, target_px: NDArray, screen: Screen
) -> tuple[float, ...]:
    """The median gaze's x and y, the accuracy, the RMS and the SD."""
    if not linked.any():
        return (np.nan,) * 5
    median_px = np.median(gaze_px[found], axis=0)
    steps_deg = screen.error_deg(gaze_px[1:][linked], gaze_px[:-1][linked])
    scatter_deg = screen.error_deg(gaze_px[found], gaze_px[found].mean(axis=0))
    rms_deg, sd_deg = (np.sqrt(np.square(angles).mean()) for angles in (steps_deg, scatter_deg))
    return *median_px, float(screen.error_deg(median_px, target_px)), rms_deg, sd_deg


def _timed(
    track: pd.DataFrame, targets: pd.DataFrame, calibration: Calibration, offset_us: int | None
) -> tuple[NDArray, NDArray, int]:
    """The targets (n, 2), when on the track's clock the eye should rest on each, and the offset."""
    shown, offset_us = schedule(targets, track, calibration.screen, offset_us)
    if len(shown) > MOST_TARGETS:
        raise InputError(f"there are {len(shown)} targets; the limit is {MOST_TARGETS}")
    if offset_us is None:
        offset_us = _offset(track, shown, calibration)
    spans_us = settled(shown) + offset_us
    if not (np.diff(np.searchsorted(track["t_us"], spans_us)) > 1).any():
        raise InputError("the track has no rows while a target is shown; check the clock offset")
    return shown[POSITION].to_numpy(), spans_us, offset_us


def _offset(track: pd.DataFrame, shown: pd.DataFrame, calibration: Calibration) -> int:
    """The one at which the pupil follows the targets, however far it has drifted."""
    advice = "give the clock offset with --offset-s, or time the targets by triggers"
    if len(shown.drop_duplicates(POSITION)) < _FEWEST_FOR_AN_OFFSET:
        raise InputError(f"there are too few targets to find in the track; {advice}")
    eyes = dict(zip(calibration.eyes, map(Pupils, each_eye(track).values()), strict=True))
    model, pupils = max(eyes.items(), key=lambda eye: len(eye[1].t_us))
    wanted_px = model.pupils_at(calibration.screen, shown[POSITION].to_numpy())
    px_per_deg = np.radians(model.eyeball.radius_px())
    followed = {}
    for offset_us in likely_offsets([pupils], shown):
        shifts_px = pupils.fixations(settled(shown) + offset_us)[:, :2] - wanted_px
        if len(shifts_px := shifts_px[np.isfinite(shifts_px[:, 0])]):
            off_px = np.hypot(*(shifts_px - np.median(shifts_px, axis=0)).T)
            count = np.count_nonzero(off_px < _FOLLOWS_DEG * px_per_deg)
            if count >= max(len(shown) / 2, _FEWEST_FOR_AN_OFFSET - 1):
                followed[offset_us] = count
    if not followed:
        raise InputError(f"the gaze does not follow the targets at any clock offset; {advice}")
    best_us = max(followed, key=followed.__getitem__)
    ties = {us: count == followed[best_us] for us, count in followed.items()}
    nearly = {us: tie for us, tie in ties.items() if followed[us] > 0.75 * followed[best_us]}
    check_unique(best_us, nearly, shown)
    return best_us
