"""Short digests of code and raw data, which rules carry as parameters so that reruns are exact.

Snakemake sees neither the library behind a script nor which dataset a path now holds.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


def code_digest(script: Path) -> str:
    """Of the contents of a script and of every module of ours that it can import."""
    return file_digest([script, *imported_modules(script)])


def file_digest(files: Iterable[Path]) -> str:
    """Of the contents of files, wherever they lie and whenever they were written."""
    return _digest(sorted(hashlib.sha256(file.read_bytes()).digest() for file in files))


def data_digest(paths: Iterable[Path]) -> str:
    """Of where raw files lie, and of their sizes, permissions and times of change.

    Reading 170 GB at every start is out of the question. A folder stands for its listing: its
    time changes when a file is added, removed or renamed, though not when one is overwritten.
    """
    return _digest(_stamp(path) for path in paths)


def imported_modules(script: Path) -> set[Path]:
    """The files of our modules that a script imports, directly or not, and however late."""
    found: set[Path] = set()
    waiting = [script]
    while waiting:
        new = _imports(waiting.pop()) - found
        found |= new
        waiting += new
    return found


@cache
def _imports(file: Path) -> frozenset[Path]:
    tree, names = ast.parse(file.read_bytes(), str(file)), []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):  # Never relative: ruff's TID252 sees to that.
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    files = {_module_file(name) for name in names if name.split(".")[0] == PACKAGE.name}
    if "importlib.import_module" in names:  # It loads its neighbours by name, as "text.open_text".
        texts = [str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        named = {text.partition(".")[0] for text in texts}
        files |= {neighbour for neighbour in file.parent.glob("*.py") if neighbour.stem in named}
    return frozenset(files)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """All statements. Those under TYPE_CHECKING count too, as they name what loads lazily."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _module_file(name: str) -> Path:
    """The module that a dotted name is, or lies in."""
    path = PACKAGE.parent.joinpath(*name.split("."))
    for file in (path / "__init__.py", path.with_suffix(".py")):
        if file.is_file():
            return file
    return _module_file(name.rpartition(".")[0])


def _stamp(path: Path) -> bytes:
    try:
        status = path.stat()
    except OSError:  # A broken link, say: the stage that reads it will name it.
        return bytes(path)
    return repr((str(path), status.st_size, status.st_mtime_ns, status.st_mode)).encode()


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
