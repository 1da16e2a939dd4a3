"""Settings that describe the datasets."""

from dataclasses import dataclass

from evpupil.errors import InputError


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
        if not 0 <= self.exposure_offset_us <= 40_000:
            raise InputError(
                "exposure_offset_us must lie within a frame's period, from 0 to 40000, "
                f"not {self.exposure_offset_us}"
            )


@dataclass(frozen=True)
class Checks:
    """How much damage a dataset may have before the run stops."""

    max_unreadable_share: float = 0.1
    """Of a dataset's recordings. One is always tolerated, unless it is the only one."""

    def __post_init__(self) -> None:
        if not 0 <= self.max_unreadable_share <= 1:
            raise InputError(
                f"max_unreadable_share must lie between 0 and 1, not {self.max_unreadable_share}"
            )
