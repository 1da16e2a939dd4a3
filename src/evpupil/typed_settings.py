"""Settings as pydantic dataclasses, with errors that name the key.

Importing pydantic takes a tenth of a second, so the default tracker must not import this.
"""

import dataclasses
import difflib
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Annotated, Any, dataclass_transform

import pydantic
from pydantic_core import ArgsKwargs

from evpupil.errors import InputError

_CONFIG = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, validate_default=True)
_WANTED = {  # By the first word of pydantic's type of error.
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "text",
    "tuple": "a list",
}


def between(low: float, high: float = math.inf) -> pydantic.WrapValidator:
    """The limits of a number. It may come as text, which is how YAML reads `1e-3`."""

    def check(value: Any, convert: Callable[[Any], float]) -> float:
        if isinstance(value, str | bool):
            value = str(value)  # Or True would count as 1.
            with suppress(ValueError):
                value = float(value)
        if not low <= (number := convert(value)) <= high:
            raise InputError(f"must lie between {low} and {high}, but is {number}")
        return number

    return pydantic.WrapValidator(check)


Count = Annotated[int, between(0)]
Positive = Annotated[int, between(1)]
Share = Annotated[float, between(0, 1)]


@dataclass_transform(frozen_default=True)
def settings[T](cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass that converts its values, or raises `InputError`.

    Checks across fields go in `__post_init__`, with a message that starts with a field's name.
    """
    kind: Any = cls
    kind._completed = pydantic.model_validator(mode="before")(_completed)
    kind = pydantic.dataclasses.dataclass(kind, frozen=True, config=_CONFIG)
    kind.__init__ = _naming("", list(kind.__dataclass_fields__))(kind.__init__)
    return kind


def build(kind: Any, values: object, key: str) -> Any:
    """The settings, or the single value, that the plain `values` under a config key describe."""
    with _naming(key):
        return pydantic.TypeAdapter(kind).validate_python(values)


def merged(below: Any, above: Any) -> Any:
    """Nested mappings laid over each other."""
    if not (isinstance(below, Mapping) and isinstance(above, Mapping)):
        return above
    return {**below, **{key: merged(below.get(key), value) for key, value in above.items()}}


def _completed(cls: Any, values: Any) -> Any:
    """Check a section's keys. What an inner section leaves out comes from this class's default."""
    if isinstance(values, ArgsKwargs):  # A call of the class.
        return values
    fields = {field.name: getattr(cls, field.name, None) for field in dataclasses.fields(cls)}
    inner = {name: vars(value) for name, value in fields.items() if dataclasses.is_dataclass(value)}
    return merged(inner, known_keys(values, fields))


def known_keys(values: object, allowed: Collection[str]) -> Mapping[str, Any]:
    """`values`, if it is a mapping that has none but the allowed keys."""
    if not isinstance(values, Mapping):
        raise InputError(f"must hold keys ({', '.join(allowed)}), not {values!r}")
    for name in values:
        if name not in allowed:
            close = difflib.get_close_matches(str(name).lower(), allowed, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(allowed)}."
            raise InputError(f"{name} is not a setting. {hint}")
    return values


@contextmanager
def _naming(key: str, positions: list[str] | None = None) -> Iterator[None]:
    """Turn pydantic's first complaint into a sentence that starts with the whole key."""
    try:
        yield
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
        for part in error["loc"]:
            part = positions[part] if positions and not key and isinstance(part, int) else part
            key += f"[{part}]" if isinstance(part, int) else f".{part}"
        key = key.lstrip(".")
        complaint = _complaint(error).replace("Did you mean ", f"Did you mean {key}.")
        raise InputError((key + complaint).lstrip(".")) from None


def _complaint(error: Mapping[str, Any]) -> str:
    context = error.get("ctx", {})
    match error["type"].partition("_")[0]:
        case "value":  # One of our own, about this key or about one below it.
            text = str(context["error"])
            return f" {text}" if text.startswith("must") else f".{text}"
        case "missing":
            return " is missing"
        case "unexpected":
            return " is not a setting"
        case "literal":
            choices = context["expected"].replace("'", "").replace(" or ", ", ")
            return f" must be one of {choices}, not {error['input']!r}"
        case kind if kind in _WANTED:
            return f" must be {_WANTED[kind]}, not {error['input']!r}"
    return f" cannot be {error['input']!r}: {error['msg']}"
