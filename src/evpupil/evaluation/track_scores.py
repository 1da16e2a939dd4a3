"""Scores of one track: against a reference, and of its own rhythm."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evpupil.metrics import Scores, centre_errors, centre_scores, flag_scores, mean, ratio, share
from evpupil.tracks import rows_at

CENTRE = ["x_px", "y_px"]
_ERROR_STEPS_PER_DECADE = 40
_LEAST_ERROR_PX = 0.01


def compare(track: pd.DataFrame, reference: pd.DataFrame, width: int, height: int) -> pd.DataFrame:
    """The reference's open-eye rows, with what a live user knew at each.

    Adds `confidence`, `error_px` (NaN for a miss) and `held_error_px`, for which a missing position
    counts as the last known one or, before the first, as the sensor's centre.
    """
    open_eye = reference.dropna(subset=CENTRE).reset_index(drop=True)
    rows = rows_at(track, open_eye["t_us"])
    held = rows_at(track.dropna(subset=CENTRE), open_eye["t_us"])[CENTRE]
    held = held.fillna({"x_px": (width - 1) / 2, "y_px": (height - 1) / 2})
    return open_eye.assign(
        confidence=rows["confidence"],
        error_px=centre_errors(rows[CENTRE], open_eye[CENTRE]),
        held_error_px=centre_errors(held, open_eye[CENTRE]),
    )


def position_scores(compared: pd.DataFrame) -> Scores:
    """`metrics.centre_scores`, the held figures and, where they are known, the saccades' own."""
    held = compared["held_error_px"]
    scores = centre_scores(compared["error_px"])
    scores |= {"held_error_px": mean(held), "held_p5": share(held <= 5)}
    if "saccade" in compared:
        moving = compared.loc[compared["saccade"], "error_px"]
        scores |= {"saccade_error_px": mean(moving), "saccade_p5": share(moving <= 5)}
    return scores


def blink_scores(track: pd.DataFrame, reference: pd.DataFrame) -> Scores:
    """The state `blink` against `closed`, at each moment for which the reference knows."""
    known = reference.dropna(subset="closed")
    return flag_scores(rows_at(track, known["t_us"])["state"] == "blink", known["closed"])


def interpolated_errors(track: pd.DataFrame, reference: pd.DataFrame) -> NDArray[np.float64]:
    """Errors as the thesis takes them: between the positions before and after, so not causal."""
    known = track.dropna(subset=CENTRE)
    if known.empty:
        return np.full(len(reference), np.nan)
    between = [np.interp(reference["t_us"], known["t_us"], known[axis]) for axis in CENTRE]
    return centre_errors(np.column_stack(between), reference[CENTRE])


def rhythm_scores(track: pd.DataFrame, duration_ms: int, last_t_us: int) -> Scores:
    """`output_hz`, and `age_ms`: how old the newest row is, on average over recording time."""
    gaps_ms = np.diff(track["t_us"], append=last_t_us) / 1e3
    return {
        "output_hz": ratio(1e3 * len(track), duration_ms),
        "age_ms": ratio((gaps_ms**2).sum() / 2, round(gaps_ms.sum())),
    }


def distribution(compared: pd.DataFrame) -> pd.DataFrame:
    """Counts `n` by `confidence` and `error_px`, which stay small for any length of track.

    Confidence is rounded to a hundredth, and errors up by at most 6%. A miss has a NaN error.
    """
    steps = np.log10(compared["error_px"].clip(lower=_LEAST_ERROR_PX)) * _ERROR_STEPS_PER_DECADE
    binned = pd.DataFrame(
        {
            "confidence": compared["confidence"].round(2),
            "error_px": 10 ** (np.ceil(steps) / _ERROR_STEPS_PER_DECADE),
        }
    )
    return binned.value_counts(dropna=False, sort=False).reset_index(name="n")
