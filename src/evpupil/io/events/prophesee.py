"""Prophesee's .raw and .dat, through faery."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from faery.extension import dat, evt

from evpupil.errors import InputError
from evpupil.events import MAX_SIDE_PX
from evpupil.io.events.source import Block, Faults, Options, Source, read_records

_UNSTATED = (MAX_SIDE_PX, MAX_SIDE_PX)
"""Given to faery as its fallback, which otherwise passes off 1280x720 as the file's size."""

_SENSORS = {
    "genx320": (320, 320),
    "gen3": (640, 480),
    "gen4": (1280, 720),
    "imx636": (1280, 720),
}
_WORD_BYTES = {"evt2": 4, "evt2.1": 8, "evt3": 2}
_DAT_RECORD = np.dtype([("t", "<u4"), ("word", "<u4")])


def open_raw(path: Path, options: Options, faults: Faults) -> Source:
    """EVT 2, 2.1 or 3, as the header says."""
    header = _header(path)
    decoder = evt.Decoder(path, _UNSTATED, None)
    faults.cut_off = (path.stat().st_size - len(header)) % _WORD_BYTES[decoder.version] > 0
    packets = (packet["events"] for packet in decoder if "events" in packet)
    size = _size(decoder.dimensions, header, options)
    blocks = ([packet[name] for name in "txyp"] for packet in packets)
    return Source(f"Prophesee {decoder.version.upper()}", size, blocks)


def open_dat(path: Path, options: Options, faults: Faults) -> Source:
    """Contrast events, as 8-byte records after two bytes that give their type and size."""
    header = _header(path)
    decoder = dat.Decoder(path, _UNSTATED, None)
    if decoder.event_type == "trigger":
        raise InputError("holds triggers, not events")
    size = _size(decoder.dimensions, header, options)
    blocks = _dat_blocks(path, len(header) + 2, decoder.version, faults)
    return Source("Prophesee DAT", size, blocks, path.stat().st_size // _DAT_RECORD.itemsize)


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        header = re.match(rb"(% (?!end\n)[ -~\t\r]*\n)+(% end\n)?", file.read(2**16))
    if header is None:
        raise InputError("is not a Prophesee recording: it has no header of lines starting with %")
    return header[0]


def _size(stated: tuple[int, int], header: bytes, options: Options) -> tuple[int, int] | None:
    """Older headers give no size, but name the sensor in their plugin."""
    if stated != _UNSTATED:
        return stated
    plugin = re.search(r"% plugin_name (.*)", header.decode().lower())
    sizes = (size for name, size in _SENSORS.items() if plugin and name in plugin[1])
    return options.size or next(sizes, None)


def _dat_blocks(path: Path, start: int, version: str, faults: Faults) -> Iterator[Block]:
    """Unpacked here, as faery's own decoder lets one wild time hold back all that follow."""
    x_bits, y_bits = (9, 8) if version == "dat1" else (14, 14)
    for records in read_records(path, _DAT_RECORD, faults, start):
        word = records["word"]
        x, y = word & (2**x_bits - 1), word >> x_bits & (2**y_bits - 1)
        yield records["t"], x, y, word >> (x_bits + y_bits) & 1
