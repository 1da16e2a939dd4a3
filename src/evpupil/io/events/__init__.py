"""Event files and live streams: a module per format, and the repairs that all share."""
