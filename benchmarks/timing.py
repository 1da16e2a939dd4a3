"""What the benchmarks share. Import this before any numerical library: it pins one thread."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

for _library in ("OMP", "MKL", "OPENBLAS", "NUMBA"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"

_ROUND_S = 0.05


def compare(*functions: Callable[[], object], rounds: int = 7) -> list[float]:
    """The CPU seconds of one call of each function, in its best round.

    The functions take turns, so that a busy spell of the machine falls on all of them. A first
    call of each, which may compile, is not counted.
    """
    calls = []
    for function in functions:
        function()
        calls.append(max(1, int(_ROUND_S / max(_seconds(function, 1), 1e-6))))
    times = [list(map(_seconds, functions, calls, strict=False)) for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def apart(function: Callable, *arguments: object) -> object:
    """The result of a call that is made in a fresh process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(name: str, ours_s: float, baseline_s: float, baseline: str, target: float) -> bool:
    """Print one comparison, and tell whether it meets its target ratio."""
    ratio = baseline_s / ours_s
    print(
        f"{name}: {duration(ours_s)} against {duration(baseline_s)} for {baseline}: "
        f"{ratio:.1f}x (target {target:g}x, {'met' if ratio >= target else 'MISSED'})",
        flush=True,
    )
    return ratio >= target


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.4g} {unit}"


def _seconds(function: Callable[[], object], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        function()
    return (time.process_time() - start) / calls
