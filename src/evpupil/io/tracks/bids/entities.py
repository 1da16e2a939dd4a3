"""Where a run's files lie in a BIDS dataset."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from evpupil.errors import InputError

_DATATYPES = ("beh", "eeg", "emg", "func", "ieeg", "meg", "nirs")
_KEYS = {"sub": "subject", "task": "task", "ses": "session", "run": "run"}
_RECORDINGS = {"left": "eye1", "right": "eye2", "cyclopean": "eye3"}


@dataclass(frozen=True)
class Entities:
    """A run of a task by a subject."""

    subject: str
    task: str
    session: str | None = None
    run: int | str | None = None
    datatype: str = "beh"

    def __post_init__(self) -> None:
        for name in ("subject", "task", "session"):
            label = getattr(self, name)
            if label is not None and not re.fullmatch("[0-9A-Za-z]+", str(label)):
                raise InputError(f"BIDS allows only letters and digits in a {name}, not {label!r}")
        if self.run is not None and not re.fullmatch("[0-9]+", str(self.run)):
            raise InputError(f"a run is a number, not {self.run!r}")
        if self.datatype not in _DATATYPES:
            raise InputError(f"the datatype must be one of {', '.join(_DATATYPES)}")

    @classmethod
    def named_in(cls, path: Path, **given: Any) -> Self:
        """The entities that are given, and the rest from a path such as `sub-01/task-a.csv`.

        With both subject and task given, the path counts for nothing.
        """
        labels = {name: label for name, label in given.items() if label is not None}
        if not {"subject", "task"} <= labels.keys():
            pairs = re.findall("(?:^|(?<=[/_]))([a-z]+)-([^/_.]+)", path.as_posix())
            labels = {_KEYS[key]: label for key, label in pairs if key in _KEYS} | labels
        for key, name in (("sub", "subject"), ("task", "task")):
            if name not in labels:
                raise InputError(f"{path}: give its --{name}, or put {key}-LABEL in its name")
        return cls(**labels)

    def path(self, root: Path, ending: str, eye: str | None = None) -> Path:
        """The file that belongs to this run, or to one eye's recording in it, and ends so."""
        folders = [f"sub-{self.subject}", *([f"ses-{self.session}"] if self.session else [])]
        run = [] if self.run is None else [f"run-{self.run}"]
        recording = [f"recording-{_RECORDINGS[eye]}"] if eye else []
        name = "_".join([*folders, f"task-{self.task}", *run, *recording, ending])
        return root.joinpath(*folders, self.datatype, name)
