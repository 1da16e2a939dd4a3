"""Event files and live streams in; tracks out.

Names load on first use, so that reading one format never pays for another's library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evpupil.io.events.parquet import EventFile, write_events
    from evpupil.io.events.source import Faults
    from evpupil.io.events.stream import EventStream, read_events, stream_events
    from evpupil.io.tables import read_table, read_timed_table
    from evpupil.io.tracks.reading import read_track
    from evpupil.io.tracks.writing import TrackWriter, write_track
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


_MODULES = {
    "EventFile": "events.parquet",
    "EventStream": "events.stream",
    "Faults": "events.source",
    "TrackWriter": "tracks.writing",
    "read_events": "events.stream",
    "read_table": "tables",
    "read_timed_table": "tables",
    "read_track": "tracks.reading",
    "stream_events": "events.stream",
    "write_events": "events.parquet",
    "write_track": "tracks.writing",
}

__all__ = [
    "EventFile",
    "EventStream",
    "Faults",
    "TrackWriter",
    "read_events",
    "read_table",
    "read_timed_table",
    "read_track",
    "stream_events",
    "write_events",
    "write_track",
]
