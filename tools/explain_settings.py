"""Write the end of config.yaml from the settings classes: each key, its default and its comment.

Run it after changing a setting:  python tools/explain_settings.py
"""

import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from evpupil.workflow.config import SECTIONS

CONFIG = Path(__file__).resolve().parents[1] / "config.yaml"
MARK = "# --- Written by tools/explain_settings.py from the settings classes. ---\n"


def explained(config: str) -> str:
    """The text of config.yaml, with all that follows the mark written afresh."""
    head = config.partition(MARK)[0]
    blocks = []
    for name, kind in SECTIONS.items():
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else []
        if fields and all(field.default is not dataclasses.MISSING for field in fields):
            lines = _lines(name, kind(), inspect.getdoc(kind).partition("\n")[0], "")
            blocks.append("".join(f"# {line}\n" for line in lines))
    return "\n".join([head + MARK, *blocks])


def _lines(key: str, value: Any, comment: str, indent: str) -> Iterator[str]:
    line, section = f"{indent}{key}:", dataclasses.is_dataclass(value)
    if not section:
        line += " " + yaml.safe_dump([value], default_flow_style=True, width=999).strip()[1:-1]
    if len(line) + len(comment) > 94:
        yield from (f"{indent}# {part}" for part in textwrap.wrap(comment, 96 - len(indent)))
        comment = ""
    yield f"{line}  # {comment}" if comment else line
    for name, inner in vars(value).items() if section else ():
        if name != "seed":  # The run has one, at the top.
            yield from _lines(name, inner, _comment(type(value), name), indent + "  ")


def _comment(kind: type, name: str) -> str:
    """The comment beside a field, or the docstring below it."""
    field = rf"^    {name}: (?:.*\(\n(?: {{8}}.*\n)* {{4}}\)|.*?)"
    found = re.search(
        field + r'(?:  # (.*))?\n(?: {4}"""([^\0]*?)""")?', inspect.getsource(kind), re.M
    )
    return " ".join((found[1] or found[2] or "").split())


if __name__ == "__main__":
    CONFIG.write_text(explained(CONFIG.read_text()))
