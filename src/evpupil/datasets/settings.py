"""Settings that describe the datasets."""

from dataclasses import dataclass

from evpupil.errors import InputError, require_between


@dataclass(frozen=True)
class Users:
    """Whom a model may learn from, and on whom it is tested as on strangers."""

    train: tuple[int, ...]
    unseen: tuple[int, ...]

    def __post_init__(self) -> None:
        if shared := sorted(set(self.train) & set(self.unseen)):
            raise InputError(f"unseen must not hold users who are also in train, but has {shared}")


@dataclass(frozen=True)
class Labels:
    """When a frame's label holds."""

    exposure_offset_us: int = 5000
    """From the time in a frame's name to the moment that it shows. The thesis has 0."""

    def __post_init__(self) -> None:
        require_between(self, 0, 40_000, "exposure_offset_us")  # Within a frame's period.


@dataclass(frozen=True)
class Checks:
    """How much damage a dataset may have before the run stops."""

    max_unreadable_share: float = 0.1
    """Of a dataset's recordings. One is always tolerated, unless it is the only one."""

    def __post_init__(self) -> None:
        require_between(self, 0, 1, "max_unreadable_share")
