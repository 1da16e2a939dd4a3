"""Where the eye looks: event frames, calibration and eye movements."""
