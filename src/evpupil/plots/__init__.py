"""Figures and video, for the command and the report alike."""

MARK = "drawn by evpupil from source "
"""In a plot's or video's metadata, so that a command can tell its own result from a user's file."""
