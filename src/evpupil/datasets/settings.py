"""Settings that describe the datasets."""

from typing import Annotated

from pydantic import BeforeValidator

from evpupil.errors import InputError
from evpupil.typed_settings import Share, between, settings

_Names = tuple[Annotated[str, BeforeValidator(lambda n: str(n) if type(n) is int else n)], ...]


@settings
class Users:
    """The participants whom a model may learn from, and those who are held out to test it."""

    train: _Names | None = None
    unseen: _Names | None = None

    def __post_init__(self) -> None:
        if shared := sorted(set(self.train or ()) & set(self.unseen or ())):
            raise InputError(f"unseen must not hold users who are also in train, but has {shared}")

    def role(self, participant: str) -> str | None:
        """`train`, `unseen`, or None for someone who is not listed."""
        return next(
            (key for key, names in vars(self).items() if participant in (names or ())), None
        )


@settings
class Labels:
    """When a frame's label holds."""

    exposure_offset_us: Annotated[int, between(0, 40_000)] = 5000
    """From the time in a frame's name to the moment that it shows. The thesis has 0."""


@settings
class Checks:
    """How much damage a dataset may have before the run stops."""

    max_unreadable_share: Share = 0.1
    """Of a dataset's recordings. One is always tolerated, unless it is the only one."""
