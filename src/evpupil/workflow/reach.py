"""Which of our top-level definitions a script can reach, and a digest of their syntax.

Names are followed through imports, and so are strings that name a module or a definition. A class
counts as a whole. Whatever runs on import counts for all that import it. Comments, docstrings,
layout and the annotations of functions do not count.
"""

import ast
import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

_NEVER_LOADED = {"evpupil.io.events.live"}  # By name, that is: a workflow reads only files.
_PURE = re.compile(
    r"(_?compiled|_kernel|inlined|vectorised|settings|dataclass\w*|cache|contextmanager|torch)\b"
)
"""Decorators that do nothing to the rest of the program. Any other may fill a registry."""
_DOTTED = re.compile(r"[A-Za-z_]\w*([.:]\w+)*")
_ON_IMPORT = "<import>"  # Stands for the name of the statements that define none.
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def reached(script: Path, without: Collection[str] = ()) -> dict[tuple[str, str], bytes]:
    """The digest of each definition that a script can reach, by its module and name.

    Args:
        without: Modules that this job does not use, although a registry lists them. A registry
            is a top-level tuple, list or dict of modules, or of their names as text.
    """
    found: dict[tuple[str, str], list[bytes]] = {}
    waiting = [(_Module("<script>", script), _ON_IMPORT)]
    while waiting:
        module, name = waiting.pop()
        if (module.name, name) in found:
            continue
        parts = [part for part in module.parts.get(name, []) if part.entry not in without]
        found[module.name, name] = [part.read.digest for part in parts]
        waiting += [target for part in parts for target in part.read.targets]
        waiting += module.loads if name == _ON_IMPORT else [(module, _ON_IMPORT)]
        waiting += _find(module.aliases[name]) if name in module.aliases else []
    return {key: b"".join(digests) for key, digests in found.items() if digests}


class _Module:
    """A file's top-level statements by the names that they define, and what its imports name."""

    def __init__(self, name: str, file: Path) -> None:
        source = file.read_text("utf-8")
        self.name, self.file, self._text = name, file, re.sub(r'(?s:""".*?""")|#.*', "", source)
        self.parts: dict[str, list[_Part]] = defaultdict(list, {_ON_IMPORT: []})
        self.aliases: dict[str, str] = {}
        self._imported = [name.rpartition(".")[0]]
        self._body = ast.parse(source, file).body
        self._add(self._body)

    def everything(self) -> list[_Target]:
        return [(self, name) for name in (*self.parts, *self.aliases)]

    def find(self, name: str, *attributes: str) -> list[_Target]:
        """What a name in this module stands for, if that is ours."""
        own = [(self, name)] if name in self.parts else []
        return own + (_find(self.aliases[name], *attributes) if name in self.aliases else [])

    def named(self, text: str) -> str | None:
        """The dotted name of ours that a string is: in full or, beside `import_module`, in part."""
        if not _DOTTED.fullmatch(text := text.lstrip(".")):
            return None
        text, here = text.replace(":", "."), self.name.rpartition(".")[0]
        if text.startswith(f"{PACKAGE.name}."):
            return text
        here = self.name if self.file.stem == "__init__" else here
        near = "import_module" in self._text and _module(f"{here}.{text.partition('.')[0]}")
        return f"{here}.{text}" if near else None

    @cached_property
    def loads(self) -> list[_Target]:
        return [(module, _ON_IMPORT) for name in self._imported for module in _along(name)]

    @cached_property
    def unnamed(self) -> list[_Target]:
        """What its `import_module` may load: if no string here tells, anything in its folder."""
        tree = ast.Module(self._body, [])
        texts = (str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant))
        named = any(map(self.named, texts))
        if named or not re.search(r"import_module\((?!'[\w.]+'\))", ast.unparse(tree)):
            return []
        folder = self.file.parent if self.file.is_relative_to(PACKAGE) else PACKAGE
        paths = (file.relative_to(PACKAGE.parent) for file in folder.rglob("*.py"))
        return [target for path in paths for target in _find(*path.with_suffix("").parts)]

    def _add(self, statements: list[ast.stmt], run: bool = True) -> None:
        for node in statements:
            match node:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.If(ast.Name("TYPE_CHECKING")):  # Its imports name what loads lazily.
                    self._add(node.body, run=False)
                    self._add(node.orelse)
                case ast.Import() | ast.ImportFrom():
                    for name, meaning, loaded in _imports(node):
                        self.aliases[name] = meaning
                        self._imported += [loaded] * run
                        unused = isinstance(node, ast.Import) and f"{name}." not in self._text
                        if unused or name == "*":  # It is there for its effect.
                            self.parts[_ON_IMPORT].append(_Part(self, node))
                case _:
                    for name in _defined(node, self.parts):
                        self.parts[name] += self._entries(node)

    def _entries(self, node: ast.stmt) -> list[_Part]:
        """A statement; or the entries of what may be a registry, so that a job can omit some."""
        match node:
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value):
                kind = _Part(self, ast.Constant(f"<{type(value).__name__}>"))
                if isinstance(value, ast.Tuple | ast.List):
                    return [kind, *(_Part(self, item) for item in value.elts)]
                if isinstance(value, ast.Dict):
                    pairs = zip(value.keys, value.values, strict=True)
                    return [kind, *(_Part(self, item, key) for key, item in pairs)]
        return [_Part(self, node)]


type _Target = tuple[_Module, str]


class _Part:
    """A statement, or an entry of a collection. It is read only once something reaches it."""

    def __init__(self, module: _Module, *nodes: ast.AST | None) -> None:
        self._module, self._nodes = module, nodes

    @cached_property
    def entry(self) -> str | None:
        """What it names, if it is nothing but a name."""
        match self._nodes[0]:
            case ast.Name(name):
                return self._module.aliases.get(name)
            case ast.Constant(str(text)):
                return self._module.named(text)
        return None

    @cached_property
    def read(self) -> _Reading:
        return _Reading(self._module, list(self._nodes))


class _Reading:
    """The digest of some syntax, and what it refers to. `ast.dump` would keep the docstrings."""

    def __init__(self, module: _Module, nodes: list[ast.AST | None]) -> None:
        self._module = module
        self._words: list[str] = []
        self.targets: list[_Target] = []
        self._read(nodes)
        self.digest = hashlib.sha256(repr(self._words).encode()).digest()

    def _read(self, node: object) -> None:
        words, module = self._words, self._module
        if isinstance(node, list):
            for item in node:
                self._read(item)
            words.append("]")
        elif not isinstance(node, ast.AST):
            words.append(repr(node))
        elif chain := _chain(node):
            words += [".".join(chain), module.aliases.get(chain[0], "")]
            self.targets += module.unnamed if "import_module" in chain else module.find(*chain)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            self.targets += self._loaded_by(node)
            words.append(type(node).__name__)
            for field, value in ast.iter_fields(node):
                hint = field == "returns" or (field == "annotation" and isinstance(node, ast.arg))
                if not (hint or value is None or value == []):
                    words.append(field)
                    self._read(value)
            words.append(")")

    def _loaded_by(self, node: ast.AST) -> list[_Target]:
        """What an import inside a definition loads, or a string may."""
        module = self._module
        if isinstance(node, ast.Import | ast.ImportFrom):
            return [target for *_, name in _imports(node) for target in _find(name)]
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            name = module.named(node.value)
            if name and not any(name.startswith(never) for never in _NEVER_LOADED):
                return _find(name)
        return []


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """Each name that is bound, what it means, and what is loaded. Ruff forbids relative imports."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, (full := f"{node.module}.{alias.name}"), full
        else:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, alias.name if alias.asname else top, alias.name


def _defined(node: ast.stmt, known: Collection[str]) -> list[str]:
    """The names that a statement defines, with `_ON_IMPORT` if it may do more than that."""
    if isinstance(node, _Definition):
        pure = all(_PURE.match(ast.unparse(each)) for each in node.decorator_list)
        return [node.name] if pure else [node.name, _ON_IMPORT]
    match node:
        case ast.Assign([ast.Tuple(targets)]) | ast.Assign(targets):
            return [each.id if isinstance(each, ast.Name) else _ON_IMPORT for each in targets]
        case ast.AnnAssign(ast.Name(name)) | ast.TypeAlias(ast.Name(name)):
            return [name]
        case ast.AugAssign(ast.Name(name)) if name in known:
            return [name]
    return [_ON_IMPORT]


def _chain(node: ast.AST) -> list[str]:
    """The words of `a.b.c`; none for any other expression."""
    if isinstance(node, ast.Attribute):
        return (start := _chain(node.value)) and [*start, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def _find(*dotted: str) -> list[_Target]:
    """What a dotted name stands for: a definition, or in any doubt the whole of a module."""
    name = ".".join(dotted)
    if not (modules := _along(name)):
        return []
    module = modules[-1]
    rest = name.split(".")[len(modules) :]
    if rest and (rest[0] in module.parts or rest[0] in module.aliases):
        return [(module, _ON_IMPORT), *module.find(*rest)]
    return module.everything()


def _along(name: str) -> list[_Module]:
    """The packages and the module that a dotted name passes through, if it is ours."""
    words = name.split(".")
    return [m for count in range(len(words)) if (m := _module(".".join(words[: count + 1])))]


@cache
def _module(name: str) -> _Module | None:
    top, *words = name.split(".")
    path = PACKAGE.joinpath(*words)
    for file in (path / "__init__.py", path.with_suffix(".py")) if top == PACKAGE.name else ():
        if file.is_file():
            return _Module(name, file)
    return None
