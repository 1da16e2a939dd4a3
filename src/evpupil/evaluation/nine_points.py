"""A nine-point calibration out of the targets that a recording happens to show."""

import math
from itertools import product

import numpy as np
import pandas as pd

from evpupil.datasets.gaze_targets import SCREEN, target_log
from evpupil.datasets.recording import Recording
from evpupil.errors import InputError
from evpupil.gaze.calibration import Calibration
from evpupil.gaze.calibration.fitting import calibrate
from evpupil.gaze.targets import POSITION


def nine_point_calibration(recording: Recording, track: pd.DataFrame) -> Calibration:
    """Calibrate on the targets nearest to the grid's corners, edge centres and centre.

    No limit is set on its error, as leaving out the users whom it suits badly would flatter it.

    Raises:
        InputError: There are no such targets, or no calibration can be fitted to them.
    """
    log = target_log(recording.frames())
    places = log.loc[log["stimulus"] == "saccade", POSITION].drop_duplicates().to_numpy()
    if not len(places):
        raise InputError("it has no gaze targets")
    lattice = product(*np.linspace(places.min(axis=0), places.max(axis=0), 3).T)
    nine = np.array([places[np.hypot(*(places - point).T).argmin()] for point in lattice])
    log.loc[~(at_any(log, nine) & (log["stimulus"] == "saccade")), POSITION] = np.nan
    return calibrate(track, log, SCREEN, offset_us=0, max_error_deg=math.inf)


def at_any(table: pd.DataFrame, places_px: np.ndarray) -> np.ndarray:
    """Which rows' `x_px` and `y_px` are one of the places (n, 2)."""
    return (table[POSITION].to_numpy()[:, None] == places_px).all(axis=2).any(axis=1)
