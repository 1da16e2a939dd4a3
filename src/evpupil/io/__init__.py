"""Event files and live streams in; tracks out.

Names load on first use, so that reading one format never pays for another's library.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evpupil.io.events.parquet import EventFile as EventFile
    from evpupil.io.events.parquet import write_events as write_events
    from evpupil.io.events.source import Faults as Faults
    from evpupil.io.events.stream import EventStream as EventStream
    from evpupil.io.events.stream import read_events as read_events
    from evpupil.io.events.stream import stream_events as stream_events
    from evpupil.io.tables import read_table as read_table
    from evpupil.io.tables import read_timed_table as read_timed_table
    from evpupil.io.tracks.bids import write_bids as write_bids
    from evpupil.io.tracks.eyes import one_eye as one_eye
    from evpupil.io.tracks.live import LiveTrackWriter as LiveTrackWriter
    from evpupil.io.tracks.reading import read_track as read_track
    from evpupil.io.tracks.triggers import triggers_of as triggers_of
    from evpupil.io.tracks.writing import TrackWriter as TrackWriter
    from evpupil.io.tracks.writing import write_track as write_track
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


_MODULES = {
    "EventFile": "events.parquet",
    "EventStream": "events.stream",
    "Faults": "events.source",
    "LiveTrackWriter": "tracks.live",
    "TrackWriter": "tracks.writing",
    "one_eye": "tracks.eyes",
    "read_events": "events.stream",
    "read_table": "tables",
    "read_timed_table": "tables",
    "read_track": "tracks.reading",
    "stream_events": "events.stream",
    "triggers_of": "tracks.triggers",
    "write_bids": "tracks.bids",
    "write_events": "events.parquet",
    "write_track": "tracks.writing",
}

__all__ = list(_MODULES)
