"""Adapting the default tracker to a lab's own rig, from a few labels or from its frames."""
