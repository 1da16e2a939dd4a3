"""Figures and video, for the command and the report alike."""
