"""iniVation's .aedat4: a header, then compressed FlatBuffers packets, each tagged with its stream.

The container is walked here because dv-processing gives up on any file that is cut off.
"""

import os
import re
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.events.flatbuffer import Table
from evpupil.io.events.source import TRIGGER, Block, Faults, Options, Source, choose_camera
from evpupil.io.naming import naming

MAX_PACKET_BYTES = 2**28
"""Before and after decompression: 16 million events, where DV's packets hold 10 ms."""

_MAGIC = b"#!AER-DAT4.0\r\n"
_CODECS = (None, "lz4", "lz4", "zstd", "zstd")
_EVENT = np.dtype([("t", "<i8"), ("x", "<i2"), ("y", "<i2"), ("p", "u1")], align=True)

EDGES = {1: (0, 1), 2: (0, 0), 3: (0, 1), 4: (1, 1), 5: (1, 0)}
"""Channel and value by DV's type of trigger: the input's edges and pulses, then the generator's."""

_TIME, _EXPOSURE_START, _EXPOSURE_END, _FORMAT, _WIDTH, _HEIGHT = 0, 3, 4, 5, 6, 7
_LEFT, _TOP, _PIXELS, _EXPOSURE = 8, 9, 10, 11
_FRAME_FIELDS_BYTES = 1024
"""A frame's other fields come before its pixels."""

_GREY_WEIGHTS = {0: (1.0,), 16: (0.114, 0.587, 0.299), 24: (0.114, 0.587, 0.299, 0.0)}
"""By OpenCV's code for the pixels' type: 8-bit grey, BGR and BGRA."""


def open_aedat4(path: Path, options: Options, faults: Faults) -> Source:
    """One camera's events and triggers."""
    camera = _Camera(path, options.camera)
    triggers: list[NDArray] = []

    def blocks() -> Iterator[Block]:
        for packet in camera.packets(("EVTS", "TRIG"), faults):
            table = camera.read(packet)
            if packet.kind == "TRIG":
                found = [(t.number(0, "q"), t.number(1, "b")) for t in table.tables(0)]
                if edges := [(t_us, *EDGES[kind]) for t_us, kind in found if kind in EDGES]:
                    triggers.append(np.array(edges, TRIGGER))
            else:
                start, count = table.vector(0)
                events = np.frombuffer(table.buffer, _EVENT, count, start)
                yield [events[name] for name in "txyp"]

    return Source("AEDAT 4", camera.size, blocks(), camera=camera.name, triggers=triggers)


class Aedat4Frames:
    """A DAVIS's frames, by index, as grey uint8 (height, width). There may be none.

    Attributes:
        t_us: When each exposure started, on the events' clock.
        exposure_us: How long it lasted; 0 where the file does not say.
    """

    def __init__(self, path: str | os.PathLike[str], camera: str | None = None) -> None:
        with naming(path):
            self._camera = _Camera(Path(path), camera)
            self._packets = list(self._camera.packets(["FRME"], Faults()))
            times = [_exposure(self._camera.read(p, _FRAME_FIELDS_BYTES)) for p in self._packets]
        self.t_us, self.exposure_us = np.array(times, np.int64).reshape(-1, 2).T.copy()

    def __len__(self) -> int:
        return len(self._packets)

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        packet = self._packets[index]
        with naming(self._camera.path):
            frame = self._camera.read(packet)
            if (weights := _GREY_WEIGHTS.get(frame.number(_FORMAT, "b"))) is None:
                raise InputError("has frames that are neither 8-bit grey nor 8-bit colour")
            width, height, left, top = (
                frame.number(field, "h") for field in (_WIDTH, _HEIGHT, _LEFT, _TOP)
            )
            start, count = frame.vector(_PIXELS)
            pixels = np.frombuffer(frame.buffer, np.uint8, count, start).reshape(height, width, -1)
            grey = pixels[..., 0] if len(weights) == 1 else np.rint(pixels @ weights)
            image = np.zeros(self._camera.size[::-1], np.uint8)
            image[top : top + height, left : left + width] = grey
        return image


def _exposure(frame: Table) -> tuple[int, int]:
    """Its start and length. Older files give both ends, and newer ones the length."""
    start, end = (frame.number(field, "q") for field in (_EXPOSURE_START, _EXPOSURE_END))
    return start or frame.number(_TIME, "q"), frame.number(_EXPOSURE, "q") or max(end - start, 0)


class _Packet(NamedTuple):
    kind: str
    start: int
    length: int


class _Camera:
    """The streams of one of a file's cameras."""

    def __init__(self, path: Path, wanted: str | None) -> None:
        self.path = path
        header = Table.root(_read_header(path))
        self._codec = _CODECS[header.number(0, "i")]
        self._first_at = len(_MAGIC) + 4 + len(header.buffer)
        self._index_at = header.number(1, "q", default=-1)
        start, length = header.vector(2)
        cameras = _cameras(header.buffer[start : start + length])
        self.name = choose_camera(cameras, wanted)
        streams = cameras[self.name]
        self.size = int(streams["EVTS"]["sizeX"]), int(streams["EVTS"]["sizeY"])
        self._kinds = {int(facts["id"]): kind for kind, facts in streams.items()}

    def packets(self, kinds: Collection[str], faults: Faults) -> Iterator[_Packet]:
        """Where its packets lie. They end at the index, which a recorder that died never wrote."""
        at, end = self._first_at, self.path.stat().st_size
        with self.path.open("rb") as file:
            while at != self._index_at and at + 8 <= end:
                file.seek(at)
                stream, length = struct.unpack("<iI", file.read(8))
                if length > MAX_PACKET_BYTES:
                    raise InputError(f"is damaged at byte {at}")
                if not 0 < length <= end - at - 8:
                    break
                if self._kinds.get(stream) in kinds:
                    yield _Packet(self._kinds[stream], at + 8, length)
                at += 8 + length
        faults.cut_off = at != self._index_at

    def read(self, packet: _Packet, limit: int = MAX_PACKET_BYTES) -> Table:
        """A packet's contents, of which only the first `limit` bytes are decompressed."""
        with self.path.open("rb") as file:
            file.seek(packet.start)
            stored = pa.py_buffer(file.read(packet.length))
        with pa.input_stream(stored, self._codec) as data:
            return Table.root(data.read(min(int.from_bytes(data.read(4), "little"), limit)))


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


def _cameras(description: bytes) -> dict[str, dict[str, dict[str, str]]]:
    """By camera and then by kind of stream, what the header says of each stream."""
    streams = [
        {"source": "camera", "id": node.attrib["name"]}
        | {attr.attrib["key"]: attr.text or "" for attr in node.iter("attr")}
        for node in ElementTree.fromstring(description).iterfind("node/node")
    ]
    cameras = {}
    for events in (stream for stream in streams if stream.get("typeIdentifier") == "EVTS"):
        name = events["source"]
        own = {s.get("typeIdentifier", ""): s for s in reversed(streams) if s["source"] == name}
        cameras[f"{name}:{events['id']}" if name in cameras else name] = own | {"EVTS": events}
    return cameras
