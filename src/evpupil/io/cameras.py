"""The files that cameras' own software records: iniVation's .aedat4, Prophesee's .raw and .dat.

faery decodes all three. Unlike dv-processing, it gives the whole packets of a cut-off .aedat4.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from faery.extension import aedat, dat, evt
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.events import MAX_SIDE_PX
from evpupil.io.source import Block, Faults, Options, Source, choose_camera

_UNSTATED = (MAX_SIDE_PX, MAX_SIDE_PX)
"""Given to faery as its fallback, which otherwise passes off 1280x720 as the file's size."""

_PROPHESEE_SENSORS = {
    "genx320": (320, 320),
    "gen3": (640, 480),
    "gen4": (1280, 720),
    "imx636": (1280, 720),
}
_WORD_BYTES = {"evt2": 4, "evt2.1": 8, "evt3": 2}


def open_aedat4(path: Path, options: Options, faults: Faults) -> Source:
    """One camera's events. Frames, IMU samples and triggers are passed over."""
    with path.open("rb") as file:
        version = re.match(rb"#!AER-DAT(\d)", file.read(16))
    if version is None:
        raise InputError("is not an AEDAT 4 file: it does not start with #!AER-DAT4.0")
    if version[1] != b"4":
        raise InputError(
            f"is an AEDAT {version[1].decode()} file, not AEDAT 4; convert it with iniVation's DV"
        )
    decoder = aedat.Decoder(path)
    sources = {
        int(stream.name): str(info.attributes["source"].value)
        for stream in decoder.description()[0].nodes
        for info in stream.nodes
        if "source" in info.attributes
    }
    tracks = [track for track in decoder.tracks() if track.data_type == "events"]
    names = [sources.get(track.id, "camera") for track in tracks]
    cameras = {
        name if names.count(name) == 1 else f"{name}:{track.id}": track
        for name, track in zip(names, tracks, strict=True)
    }
    chosen = choose_camera(cameras, options.camera)
    packets = (packet for track, packet in decoder if track.id == chosen.id)
    return Source("AEDAT 4", chosen.dimensions, _blocks(packets, "on", faults))


def open_raw(path: Path, options: Options, faults: Faults) -> Source:
    """EVT 2, 2.1 or 3, as the header says."""
    header = _prophesee_header(path)
    decoder = evt.Decoder(path, _UNSTATED, None)
    faults.cut_off = (path.stat().st_size - len(header)) % _WORD_BYTES[decoder.version] > 0
    packets = (packet["events"] for packet in decoder if "events" in packet)
    size = _prophesee_size(decoder.dimensions, header, options)
    return Source(f"Prophesee {decoder.version.upper()}", size, _blocks(packets, "on", faults))


def open_dat(path: Path, options: Options, faults: Faults) -> Source:
    """Contrast events, as 8-byte records after two bytes that give their type and size."""
    header = _prophesee_header(path)
    decoder = dat.Decoder(path, _UNSTATED, None)
    if decoder.event_type == "trigger":
        raise InputError("holds triggers, not events")
    faults.cut_off = (path.stat().st_size - len(header) - 2) % 8 > 0
    size = _prophesee_size(decoder.dimensions, header, options)
    return Source("Prophesee DAT", size, _blocks(decoder, "payload", faults))


def _prophesee_header(path: Path) -> bytes:
    with path.open("rb") as file:
        header = re.match(rb"(% (?!end\n)[ -~\t\r]*\n)+(% end\n)?", file.read(2**16))
    if header is None:
        raise InputError("is not a Prophesee recording: it has no header of lines starting with %")
    return header[0]


def _prophesee_size(
    stated: tuple[int, int], header: bytes, options: Options
) -> tuple[int, int] | None:
    """Older headers give no size, but name the sensor in their plugin."""
    if stated != _UNSTATED:
        return stated
    plugin = re.search(r"% plugin_name (.*)", header.decode().lower())
    sizes = (size for name, size in _PROPHESEE_SENSORS.items() if plugin and name in plugin[1])
    return options.size or next(sizes, None)


def _blocks(packets: Iterable[NDArray], polarity: str, faults: Faults) -> Iterator[Block]:
    try:
        for packet in packets:
            yield packet["t"], packet["x"], packet["y"], packet[polarity]
    except RuntimeError as error:
        if "failed to fill whole buffer" not in str(error):
            raise
        faults.cut_off = True
