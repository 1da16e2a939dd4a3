"""From plain config values to the settings dataclasses, with errors that name the key."""

import dataclasses
import difflib
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin, get_type_hints

from evpupil.errors import InputError

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def build[T](kind: type[T], values: object, key: str, base: object = None) -> T:
    """The dataclass that a config section describes. Its own checks must start with the field.

    Args:
        base: Has the values of the keys left out; by default, the class's defaults do.
    """
    hints = get_type_hints(kind)
    given = known_keys(values, hints, key)
    arguments = {}
    for name, hint in hints.items():
        default = getattr(base or kind, name, dataclasses.MISSING)
        if name not in given and default is dataclasses.MISSING:
            raise InputError(f"{key}.{name} is missing")
        if name not in given:
            arguments[name] = default
        elif isinstance(hint, type) and dataclasses.is_dataclass(hint):
            inner = getattr(base or kind, name, None)
            arguments[name] = build(hint, given[name], f"{key}.{name}", inner)
        else:
            arguments[name] = convert(hint, given[name], f"{key}.{name}")
    try:
        return kind(**arguments)
    except InputError as error:
        raise InputError(f"{key}.{error}") from None


def known_keys(values: object, allowed: Collection[str], key: str) -> Mapping[str, Any]:
    """`values`, if it is a mapping that has none but the allowed keys."""
    if not isinstance(values, Mapping):
        raise InputError(f"{key} must hold keys ({', '.join(allowed)}), not {values!r}")
    prefix = f"{key}." if key else ""
    for name in values:
        if name not in allowed:
            close = difflib.get_close_matches(str(name).lower(), allowed, n=1)
            hint = f"Did you mean {prefix}{close[0]}?" if close else f"Known: {', '.join(allowed)}."
            raise InputError(f"{prefix}{name} is not a setting. {hint}")
    return values


def convert(kind: Any, value: object, key: str) -> Any:
    """`value` as the annotated type.

    Text is accepted for numbers and flags, because YAML reads `1e-3` as text, and
    `--config 'sits={decay: 0.002}'` gives nothing else.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        if value not in arguments:
            raise InputError(f"{key} must be one of {', '.join(arguments)}, not {value!r}")
        return value
    if origin is tuple:
        if not isinstance(value, list | tuple):
            raise InputError(f"{key} must be a list, not {value!r}")
        if arguments[-1] is not ... and len(value) != len(arguments):
            raise InputError(f"{key} must be a list of {len(arguments)}, not {value!r}")
        return tuple(convert(arguments[0], item, f"{key}[{i}]") for i, item in enumerate(value))
    return _scalar(kind, value, key)


def _scalar(kind: type, value: object, key: str) -> object:
    if kind is bool and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    if kind is str and isinstance(value, str):
        return value
    if kind in (int, float) and isinstance(value, int | float | str) and type(value) is not bool:
        with suppress(ValueError, OverflowError):
            number = value if isinstance(value, int) else float(value)
            if math.isfinite(number) and (kind is float or number == int(number)):
                return kind(number)
    raise InputError(f"{key} must be {_WANTED[kind]}, not {value!r}")
