"""Just enough of FlatBuffers to read iniVation's files."""

import struct
from typing import NamedTuple


class Table(NamedTuple):
    """A table in a buffer. Its fields are numbered as in its schema, from 0."""

    buffer: bytes
    start: int

    @classmethod
    def root(cls, buffer: bytes) -> Table:
        return cls(buffer, struct.unpack_from("<I", buffer)[0])

    def number(self, field: int, code: str, default: int = 0) -> int:
        """A field of the type that `code` names, as in `struct`."""
        at = self._find(field)
        return self._read(at, code) if at else default

    def vector(self, field: int) -> tuple[int, int]:
        """The start and length of a vector or string."""
        if not (at := self._find(field)):
            return 0, 0
        at += self._read(at, "I")
        return at + 4, self._read(at, "I")

    def tables(self, field: int) -> list[Table]:
        start, count = self.vector(field)
        slots = range(start, start + 4 * count, 4)
        return [Table(self.buffer, at + self._read(at, "I")) for at in slots]

    def _find(self, field: int) -> int | None:
        """Where a field lies, or None if it has its default value."""
        layout, slot = self.start - self._read(self.start, "i"), 4 + 2 * field
        offset = self._read(layout + slot, "H") if slot < self._read(layout, "H") else 0
        return self.start + offset if offset else None

    def _read(self, at: int, code: str) -> int:
        return struct.unpack_from(f"<{code}", self.buffer, at)[0]
