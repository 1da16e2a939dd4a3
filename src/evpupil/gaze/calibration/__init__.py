"""From a pupil to a gaze: fitting a calibration, keeping it and applying it."""

from evpupil.gaze.calibration.model import FORMAT, GAZE_COLUMNS, GAZE_ROW, Calibration

__all__ = ["FORMAT", "GAZE_COLUMNS", "GAZE_ROW", "Calibration"]
