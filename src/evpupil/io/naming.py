"""Errors that name the file that was being read."""

from collections.abc import Iterator
from contextlib import contextmanager

from evpupil.errors import InputError


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Turn whatever a decoder raises into an `InputError` that starts with the file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: cannot be read ({reason})") from error
