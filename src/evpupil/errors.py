"""The one exception that users are meant to see, and the commonest reason to raise it."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names it and says what to do."""


def require_between(settings: object, low: float, high: float, *names: str) -> None:
    """Refuse settings whose named fields are not all from `low` to `high`."""
    for name in names:
        if not low <= (value := getattr(settings, name)) <= high:
            raise InputError(f"{name} must lie between {low} and {high}, but is {value}")
