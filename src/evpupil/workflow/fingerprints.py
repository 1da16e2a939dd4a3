"""Short digests of code and raw data, which rules carry as parameters so that reruns are exact.

Snakemake sees neither the library behind a script nor which dataset a path now holds.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from evpupil.workflow.reach import PACKAGE as PACKAGE
from evpupil.workflow.reach import reached


@cache
def code_digest(script: Path, *without: str) -> str:
    """Of the code that a script can reach, but for the registries' entries for these modules."""
    return _digest(repr(item).encode() for item in sorted(reached(script, without).items()))


def file_digest(files: Iterable[Path]) -> str:
    """Of the contents of files, wherever they lie and whenever they were written."""
    return _digest(sorted(hashlib.sha256(file.read_bytes()).digest() for file in files))


def data_digest(paths: Iterable[Path]) -> str:
    """Of where raw files lie, and of their sizes, permissions and times of change.

    Reading 170 GB at every start is out of the question. A folder stands for its listing: its
    time changes when a file is added, removed or renamed, though not when one is overwritten.
    """
    return _digest(_stamp(path) for path in paths)


def _stamp(path: Path) -> bytes:
    try:
        status = path.stat()
    except OSError:  # A broken link, say: the stage that reads it will name it.
        return bytes(path)
    return repr((str(path), status.st_size, status.st_mtime_ns, status.st_mode)).encode()


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
