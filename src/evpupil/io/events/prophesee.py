"""Prophesee's .raw and .dat: a header of lines that start with %, and then binary words."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.events.source import Block, Faults, Options, Source, read_records
from evpupil.io.events.stated import stated_size

if TYPE_CHECKING:
    from evpupil.io.events.evt import Encoding

_VGA, _HD = (640, 480), (1280, 720)
_SENSORS = {"genx320": (320, 320), "gen3|imx6[34]7": _VGA, "gen4|imx6[34]6": _HD}
_SYSTEMS = {
    system: (version, size)
    for version, size, systems in [
        ("2", _VGA, (0x15, 0x17, 0x19, 0x1C, 0x1D, 0x21, 0x22, 0x23, 0x29)),
        ("2", _HD, (0x1A, 0x1F, 0x27)),
        ("3", _VGA, (0x28,)),
        ("3", _HD, (0x1E, 0x2E, 0x30, 0x31, 0x32)),
    ]
    for system in systems
}
"""The encoding and size of each `system_ID`, which is all that the oldest headers give."""

_FIRST_LITTLE_ENDIAN_SYSTEM = 0x37
_DAT_RECORD = np.dtype([("t", "<u4"), ("word", "<u4")])
_DAT_EVENT_TYPES = (0x00, 0x0C)

_TEXT = rb"[^\0-\x08\x0b\x0c\x0e-\x1f\n]*\n"
_HEADER = re.compile(rb"(%%%b)*?%% end[ \r]*\n|(%%[ -~\t]{3}%b)+" % (_TEXT, _TEXT))
"""Up to `% end`; without one, for as long as the lines look like text."""


def open_raw(path: Path, options: Options, faults: Faults) -> Source:
    """EVT 2, 2.1 or 3, with its triggers."""
    from evpupil.io.events.evt import decode

    header, start = _read_header(path)
    encoding = _encoding(header)
    triggers: list[NDArray] = []
    blocks = decode(path, start, int(header.get("t0", 0)), encoding, faults, triggers)
    name, camera = f"Prophesee {encoding.name}", header.get("serial_number")
    return Source(name, _size(header, options), blocks, camera=camera, triggers=triggers)


def open_dat(path: Path, options: Options, faults: Faults) -> Source:
    """Contrast events, as 8-byte records after two bytes that give their type and size."""
    header, start = _read_header(path)
    with path.open("rb") as file:
        kind, length = file.read(start + 2)[start:].ljust(2, b"\x08")
    if kind not in _DAT_EVENT_TYPES or length != _DAT_RECORD.itemsize:
        raise InputError("holds no contrast events, but triggers or records of another kind")
    blocks = _dat_blocks(path, start + 2, header, faults)
    count, camera = path.stat().st_size // length, header.get("serial_number")
    return Source("Prophesee DAT", _size(header, options), blocks, count, camera=camera)


def _read_header(path: Path) -> tuple[dict[str, str], int]:
    """Its values by lower-case key, with those inside `format` too; and its length."""
    with path.open("rb") as file:
        header = _HEADER.match(file.read(2**16))
    if header is None:
        raise InputError("is not a Prophesee recording: it has no header of lines starting with %")
    lines = re.findall(r"%[ \t]*(\w+)[ \t:=]+(.*\S)", header[0].decode("utf-8", "replace"))
    values = {key.lower(): value for key, value in lines}
    within = re.findall(r"(\w+)=(\w+)", values.get("format", "").lower())
    return values | dict(within), header.end()


def _system(header: dict[str, str]) -> int:
    """0 if there is none. The top bit only tells an evaluation kit from its camera."""
    number = header.get("system_id", "")
    return int(number) & ~0x80 if number.isdecimal() else 0


def _encoding(header: dict[str, str]) -> Encoding:
    from evpupil.io.events import evt

    system = _system(header)
    stated = header.get("format") or header.get("evt") or _SYSTEMS.get(system, [""])[0]
    if not stated:
        raise InputError(
            "does not say how it is encoded; add a first line `% evt 2.0`, `% evt 2.1` or "
            "`% evt 3.0` to its header"
        )
    name = stated.partition(";")[0]
    version = re.sub(r"evt|[\s._-]", "", name.lower()).removesuffix("0")
    usual = "legacy" if 0 < system < _FIRST_LITTLE_ENDIAN_SYSTEM else "little"
    swapped = header.get("endianness", usual).lower() == "legacy"
    encodings = {"2": evt.EVT2, "21": evt.EVT21_LEGACY if swapped else evt.EVT21, "3": evt.EVT3}
    if version not in encodings:
        raise InputError(
            f"is encoded as {name}, not EVT 2, 2.1 or 3; convert it with metavision_file_to_dat"
        )
    return encodings[version]


def _size(header: dict[str, str], options: Options) -> tuple[int, int] | None:
    """Older headers give no size, but name the sensor or the system."""
    sensor = f"{header.get('sensor_name')} {header.get('plugin_name')}".lower()
    implied = [size for name, size in _SENSORS.items() if re.search(name, sensor)]
    implied += [_SYSTEMS[system][1]] if (system := _system(header)) in _SYSTEMS else []
    return stated_size(header) or options.size or next(iter(implied), None)


def _dat_blocks(path: Path, start: int, header: dict[str, str], faults: Faults) -> Iterator[Block]:
    x_bits, y_bits = (9, 8) if header.get("version") == "1" else (14, 14)
    t0_us = np.int64(header.get("t0", 0))
    for records in read_records(path, _DAT_RECORD, faults, start):
        word = records["word"]
        x, y = word & (2**x_bits - 1), word >> x_bits & (2**y_bits - 1)
        yield records["t"] + t0_us, x, y, word >> (x_bits + y_bits) & 1
