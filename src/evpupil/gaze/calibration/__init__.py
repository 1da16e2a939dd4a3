"""From a pupil to a gaze: fitting a calibration, keeping it and applying it."""

from evpupil.gaze.calibration.columns import BINOCULAR_GAZE_ROW, GAZE_COLUMNS, GAZE_ROW
from evpupil.gaze.calibration.model import FORMAT, Calibration

__all__ = ["BINOCULAR_GAZE_ROW", "FORMAT", "GAZE_COLUMNS", "GAZE_ROW", "Calibration"]
