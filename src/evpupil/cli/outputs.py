"""What a command may replace: an earlier result of its own kind, and nothing else.

Under a name that evpupil chose, that result must also come from the same source.
"""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from evpupil.errors import InputError
from evpupil.io.tracks.files import side_file

_END_BYTES = 2**16
_BLOCK_BYTES = 2**18
_TRACK_HEADER = rb"\At_us,(left_)?x_px,.*confidence,(left_)?state"


def protect(
    output: Path, kind: str, mark: bytes, *inputs: Path | None, source: str | None = None
) -> None:
    """Refuse an output that would replace an input, or any file but an earlier result.

    Args:
        kind: What the command writes, such as "a plot".
        mark: A regular expression that is found in the first or last 64 kB of such a result.
        source: Text that is also there if the result is from the same source. Give it whenever
            the user did not choose the name.
    """
    _protect_inputs(output, inputs)
    if output.exists() and (content := _ends(output)):
        _require(re.search(mark, content), output, f"is not {kind} from evpupil")
        _require((source or "").encode() in content, output, f"is {kind} from another source")


def protect_track(output: Path, *inputs: Path | None, source: str | None = None) -> None:
    """As `protect`, for a track and its record. A live track is never replaced.

    Args:
        source: The record's `source_digest`.
    """
    from evpupil.io.tracks.files import is_csv, is_live_track
    from evpupil.io.tracks.reading import read_track_info

    try:
        record = read_track_info(output)
    except InputError:
        record = {}
    _require(not is_live_track(record), output, "is a live track, which cannot be made again")
    if is_csv(output):
        protect(output, "a track", _TRACK_HEADER, *inputs)
        protect(side_file(output), "a track's record", b'"evpupil_version"', *inputs)
    else:
        _protect_inputs(output, inputs)
    if output.exists() and output.stat().st_size:
        # Labels may have a track's columns, and so may a live track that has lost its record.
        _require(record, output, "is not a track with a record of what made it")
        same = source in (None, record.get("source_digest"))
        _require(same, output, "is a track from another recording or camera, or an older evpupil")


def source_digest(*parts: Path | str | None) -> str:
    """Tells sources apart by their words and their files' content, sampled in 16 places."""
    digest = hashlib.sha256()
    for part in parts:
        if not isinstance(part, Path):
            digest.update(repr(part).encode())
            continue
        if part.is_dir():  # A live Parquet track that was never closed.
            digest.update(source_digest(*sorted(part.glob("*.parquet"))).encode())
            continue
        size = part.stat().st_size
        digest.update(str(size).encode())
        with part.open("rb") as file:
            for start in range(0, size, max(size // 16, _BLOCK_BYTES)):
                file.seek(start)
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:32]


def names_in_folder(sources: Sequence[str | Path]) -> list[str]:
    """A name for each file's result, which keeps as much of its path as tells them apart."""
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 (keeps links)
    below = [path.relative_to(os.path.commonpath([p.parent for p in paths])) for path in paths]
    for names in (
        [path.stem for path in paths],
        ["_".join([*path.parent.parts, path.stem]) for path in below],
        ["_".join(path.parts).replace(".", "_") for path in below],
    ):
        if len({name.lower() for name in names}) == len(names):
            return names
    raise InputError("two of the files would give results of the same name")


def _protect_inputs(output: Path, inputs: Sequence[Path | None]) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder; give the name of a file")
    if output.exists() and any(path and path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"{output} is an input, and is never overwritten; give another output")


def _require(replaceable: object, output: Path, otherwise: str) -> None:
    if not replaceable:
        raise InputError(f"{output} exists and {otherwise}; give another output, or remove it")


def _ends(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        file.seek(max(path.stat().st_size - _END_BYTES, len(start)))
        return start + file.read()
