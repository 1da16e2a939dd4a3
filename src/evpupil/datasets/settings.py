"""Settings that describe the datasets."""

from typing import Annotated

from evpupil.errors import InputError
from evpupil.typed_settings import Share, between, settings


@settings
class Users:
    """Whom a model may learn from, and on whom it is tested as on strangers."""

    train: tuple[int, ...]
    unseen: tuple[int, ...]

    def __post_init__(self) -> None:
        if shared := sorted(set(self.train) & set(self.unseen)):
            raise InputError(f"unseen must not hold users who are also in train, but has {shared}")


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
