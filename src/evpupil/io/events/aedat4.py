"""iniVation's .aedat4: a header, then compressed FlatBuffers packets, each tagged with its stream.

The container is walked here because the libraries for it give up on files that can be repaired:
dv-processing on any that is cut off, and faery on one event off the sensor or a cut in the index.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from evpupil.errors import InputError
from evpupil.io.events.source import Block, Faults, Options, Source, choose_camera

MAX_PACKET_BYTES = 2**28
"""Before and after decompression: 16 million events, where DV's packets hold 10 ms."""

_MAGIC = b"#!AER-DAT4.0\r\n"
_CODECS = (None, "lz4", "lz4", "zstd", "zstd")
_EVENT = np.dtype([("t", "<i8"), ("x", "<i2"), ("y", "<i2"), ("p", "u1")], align=True)


def open_aedat4(path: Path, options: Options, faults: Faults) -> Source:
    """One camera's events. Frames, IMU samples and triggers are passed over."""
    header = _read_header(path)
    compression, index, description = (_field(header, n) for n in range(3))
    codec = _CODECS[_number(header, compression, "<i") if compression else 0]
    index_at = _number(header, index, "<q") if index else -1
    text, length = _vector(header, description)
    cameras = _cameras(header[text : text + length])
    camera = choose_camera(cameras, options.camera)
    stream, size = cameras[camera]
    packets = _packets(path, len(_MAGIC) + 4 + len(header), index_at, stream, faults)
    return Source("AEDAT 4", size, (_decode(packet, codec) for packet in packets), camera=camera)


def _read_header(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(len(_MAGIC) + 4)
        if older := re.match(rb"#!AER-DAT([0-3])", start):
            raise InputError(
                f"is an AEDAT {older[1].decode()} file, not AEDAT 4; convert it with iniVation's DV"
            )
        if not start.startswith(_MAGIC):
            raise InputError("is not an AEDAT 4 file: it does not start with #!AER-DAT4.0")
        length = int.from_bytes(start[len(_MAGIC) :], "little")
        header = file.read(min(length, MAX_PACKET_BYTES))
    if not 0 < length == len(header):
        raise InputError("is cut off within its header, before any event")
    return header


def _cameras(description: bytes) -> dict[str, tuple[int, tuple[int, int]]]:
    """The number and sensor size of each stream of events, by its camera's name."""
    cameras = {}
    for node in ElementTree.fromstring(description).iterfind("node/node"):
        facts = {attr.get("key"): attr.text or "" for attr in node.iter("attr")}
        if facts.get("typeIdentifier") == "EVTS":
            stream, name = int(node.attrib["name"]), facts.get("source", "camera")
            size = int(facts["sizeX"]), int(facts["sizeY"])
            cameras[f"{name}:{stream}" if name in cameras else name] = (stream, size)
    return cameras


def _packets(path: Path, start: int, index_at: int, stream: int, faults: Faults) -> Iterator[bytes]:
    """One stream's packets. They end at the index, which a recorder that died never wrote."""
    with path.open("rb") as file:
        file.seek(start)
        while file.tell() != index_at and len(tag := file.read(8)) == 8:
            owner, length = struct.unpack("<iI", tag)
            if length > MAX_PACKET_BYTES:
                raise InputError(f"is damaged at byte {file.tell() - 8}")
            if not 0 < len(packet := file.read(length)) == length:
                break
            if owner == stream:
                yield packet
        faults.cut_off = file.tell() != index_at


def _decode(packet: bytes, codec: str | None) -> Block:
    with pa.input_stream(pa.py_buffer(packet), codec) as file:
        data = file.read(min(int.from_bytes(file.read(4), "little"), MAX_PACKET_BYTES))
    start, count = _vector(data, _field(data, 0))
    events = np.frombuffer(data, _EVENT, count, start)
    return [events[name] for name in "txyp"]


def _field(buffer: bytes, index: int) -> int | None:
    """Where a field of a FlatBuffer's root table lies, or None if it has its default value."""
    table = _number(buffer, 0, "<I")
    layout = table - _number(buffer, table, "<i")
    slot = 4 + 2 * index
    offset = _number(buffer, layout + slot, "<H") if slot < _number(buffer, layout, "<H") else 0
    return table + offset if offset else None


def _vector(buffer: bytes, field: int | None) -> tuple[int, int]:
    """The start and length of the vector or string that a field points to."""
    if field is None:
        return 0, 0
    length_at = field + _number(buffer, field, "<I")
    return length_at + 4, _number(buffer, length_at, "<I")


def _number(buffer: bytes, position: int, code: str) -> int:
    return struct.unpack_from(code, buffer, position)[0]
