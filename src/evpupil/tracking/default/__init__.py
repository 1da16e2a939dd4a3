"""The default method: a small network looks now and then, and a compiled loop follows between."""
