"""Compiling with Numba, with a cache that is never stale and never required.

Numba judges its cache by the time of one file. It so misses an upgrade that keeps that time, and
any change to a function or a constant that the compiled code takes from another module.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from (evpupil[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """`numba.njit` with these options, cached on disk wherever there is a place to write."""

    def decorate(function: F) -> F:
        dispatcher = njit(**options)(function)
        with suppress(RuntimeError, AttributeError):  # Nowhere to write, or compiling is off.
            dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


class _NamedBySource(CompileResultCacheImpl):
    def __init__(self, function: Any) -> None:
        self._digest = _source_digest(Path(function.__code__.co_filename))
        super().__init__(function)

    def get_filename_base(self, name: str, flags: str) -> str:
        return f"{super().get_filename_base(name, flags)}-{self._digest}"


class _Cache(FunctionCache):
    _impl_class = _NamedBySource

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # A full disk costs only the next start its time.
            super().save_overload(signature, result)


@cache
def _source_digest(file: Path) -> str:
    """Of a module, and of all of ours that loading it loads."""
    sources, waiting = {}, [file]
    while waiting:
        if (path := waiting.pop()) in sources or not path.is_file():
            continue
        sources[path] = path.read_text("utf-8")
        for module, names in _IMPORT.findall(sources[path]):
            place = _ROOT.joinpath(*module.split("."))
            waiting += [place.with_suffix(".py"), place / "__init__.py"]
            waiting += [place / f"{name}.py" for name in re.findall(r"\w+", names)]
    return hashlib.sha256("".join(sorted(sources.values())).encode()).hexdigest()[:16]
