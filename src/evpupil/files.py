"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str], durable: bool = False) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which replaces `path` if the block succeeds.

    The hidden path keeps the suffix, for writers that choose their format by it.

    Args:
        durable: Wait until the content is on the disk, so that it also survives a power cut.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield partial
        if durable:
            sync(partial)
        partial.replace(target)
    except OSError as error:
        if error.filename == str(partial):
            error.filename, error.filename2 = str(target), None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text."""
    with atomic_path(path) as partial:
        partial.write_text(text, "utf-8")


def sync(path: Path) -> None:
    """Wait until what was written to a file is on the disk."""
    with path.open("ab") as file:
        os.fsync(file.fileno())
