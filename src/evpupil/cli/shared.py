"""What several commands have in common: options, messages, progress and parallel work."""

import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evpupil.errors import InputError

if TYPE_CHECKING:
    from evpupil.events import Events
    from evpupil.io import EventStream


MAX_DEFAULT_JOBS = 8

Size = Annotated[
    str | None,
    typer.Option(metavar="WxH", help="The sensor's size, where the file doesn't give it."),
]
Camera = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which of several cameras in the file.")
]
Columns = Annotated[
    str | None,
    typer.Option(metavar="NAMES", help="The columns in order, such as x,y,p,t; _ skips one."),
]
TimeUnit = Annotated[
    str | None,
    typer.Option(metavar="s|ms|us|ns", help="The unit of times, where the file leaves it open."),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, help="Files at a time.", show_default="cores, up to 8"),
]
Start = Annotated[float, typer.Option(min=0, metavar="S", help="Seconds to skip at the start.")]
Duration = Annotated[
    float | None, typer.Option(min=0, metavar="S", help="Seconds to show.", show_default="all")
]
Eye = Annotated[
    str | None, typer.Option(metavar="left|right", help="Which eye, of a track that has two.")
]
TrackFiles = Annotated[list[Path], typer.Argument(help="Tracks from `evpupil track`.")]
TrackFile = Annotated[Path, typer.Argument(help="A track from `evpupil track`.")]


def say(text: str) -> None:
    """Tell the user, on standard error, so that standard output holds only results."""
    print(text, file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show the library's warnings as one line each, without the place in its source."""
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        yield


def explain(error: BaseException) -> str:
    """An error as one line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, InputError | OSError) else repr(error)


def parse_size(text: str | None) -> tuple[int, int] | None:
    """Width and height from text such as 346x260."""
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d+)\s*[xX\u00d7,]\s*(\d+)\s*", text)
    if match is None:
        raise InputError(f"a size is a width and a height, such as 346x260, not {text!r}")
    return int(match[1]), int(match[2])


def reading(size: Size, camera: Camera, columns: Columns, time_unit: TimeUnit) -> dict[str, Any]:
    """The options about a recording, as `stream_events` takes them."""
    return {
        "size": parse_size(size),
        "camera": camera,
        "columns": columns or None,
        "time_unit": time_unit,
    }


@contextmanager
def progress(expected: int | None) -> Iterator[Callable[[int], object]]:
    """Gives a function that shows how many events are done, on the main process's terminal."""
    from multiprocessing import parent_process

    if not sys.stderr.isatty() or parent_process():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=expected, unit=" events", unit_scale=True, leave=False) as bar:
        yield lambda done: bar.update(done - bar.n)


def with_progress(stream: EventStream) -> Iterator[Events]:
    """A stream's packets, with a progress bar."""
    done = 0
    with progress(stream.expected) as show:
        for packet in stream:
            yield packet
            show(done := done + len(packet))


def for_each_file[R](
    work: Callable[..., R], arguments: Sequence[tuple[Any, ...]], jobs: int | None
) -> Iterator[R]:
    """The results of `work(file, ...)`. A file that fails is named, and the exit code is 1."""
    failures = 0
    for (file, *_), result in zip(
        arguments, for_each(partial(_spread, work), arguments, jobs), strict=True
    ):
        if isinstance(result, Exception):
            failures += 1
            say(f"error: {file}: {explain(result).removeprefix(f'{file}: ')}")
        else:
            yield result
    if failures:
        if len(arguments) > 1:
            say(f"{failures} of {len(arguments)} files failed")
        raise typer.Exit(1)


def _spread[R](work: Callable[..., R], arguments: tuple[Any, ...]) -> R:
    return work(*arguments)


def for_each[T, R](
    work: Callable[[T], R], items: Sequence[T], jobs: int | None
) -> Iterator[R | Exception]:
    """Each item's result, or its error, in order. Several items run in processes of their own."""
    jobs = min(jobs or min(os.process_cpu_count() or 1, MAX_DEFAULT_JOBS), len(items))
    if jobs <= 1:
        yield from (_attempt(work, item) for item in items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from tqdm import tqdm

    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker)
    try:
        futures = [pool.submit(_in_worker, work, item) for item in items]
        for future in tqdm(futures, unit=" files", leave=False, disable=None):
            result = _attempt(lambda done: done.result(), future)
            with tqdm.external_write_mode():
                yield result
    except BaseException:
        pool.terminate_workers()
        raise
    pool.shutdown()


def exit_on_sigterm() -> None:
    """Make `kill` unwind the program as Ctrl-C does, so that it leaves no partial file."""

    def leave(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + number)

    signal.signal(signal.SIGTERM, leave)


def _start_worker() -> None:
    """A worker ends when its parent says so, or is gone; Ctrl-C is the parent's to handle."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _in_worker[T, R](work: Callable[[T], R], item: T) -> R:
    exit_on_sigterm()
    try:
        with plain_warnings():
            return work(item)
    except SystemExit:
        os._exit(1)  # The pool would report it, and go on to the next item.
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _attempt[T, R](work: Callable[[T], R], item: T) -> R | Exception:
    try:
        return work(item)
    except Exception as error:  # Whatever befalls one file, the rest are still done.
        return error
