"""Finding a public dataset's recordings by the patterns of their paths.

The workflow does this each time it starts, so it never lists a folder of frames. Names match in
any letter case, and under any number of extra levels, which unpacking archives tends to add.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evpupil.datasets.dataset import Source
from evpupil.errors import InputError

_ARCHIVES = (".rar", ".zip", ".tar", ".tar.gz", ".tgz", ".7z")
_MAX_FOLDERS = 50_000  # The largest public dataset has about 5,000.
_UNPACK = "Unpack each where it lies (for .rar: `unrar x FILE`), and any that come out of them."


class NothingFoundError(InputError):
    """A folder holds no trace of the dataset."""


@dataclass(frozen=True)
class Layout:
    """Where a dataset keeps the parts of its recordings.

    Attributes:
        name: What a recording is called in results, from `user`, `eye` and `session`.
        parts: For each part, a pattern with those groups that matches the end of a lower-case path.
        eyes: What the patterns' eyes stand for, if they are not `left` and `right`.
        unlisted: Folders that are too large to look into, and hold no recordings.
    """

    example: str
    name: str
    parts: Mapping[str, str]
    eyes: Mapping[str, str] = field(default_factory=dict)
    unlisted: Collection[str] = ()
    first_user: int = 0

    def find(self, dataset: str, root: Path, participant: str | None) -> list[Source]:
        """The recordings of which any part lies under `root`, ordered by their user's number."""
        patterns = {part: re.compile(pattern + "$") for part, pattern in self.parts.items()}
        paths = list(walk(root, self.unlisted, participant))
        found: dict[tuple[int, str, str], dict[str, Path]] = defaultdict(dict)
        for path in paths:
            text = os.path.abspath(path).replace(os.sep, "/").lower()  # noqa: PTH100 (keeps links)
            for part, pattern in patterns.items():
                if (match := _last_match(pattern, text)) and int(match["user"]) >= self.first_user:
                    eye, session = (match.groupdict().get(key, "") for key in ("eye", "session"))
                    parts = found[int(match["user"]), self.eyes.get(eye, eye), session]
                    if parts.setdefault(part, Path(path)) != Path(path):
                        raise InputError(
                            f"one recording lies in two places, {parts[part]} and {path}. "
                            "Remove one, or name a folder that holds a single copy."
                        )
        if not found:
            raise nothing_found(root, paths, self.example)
        sources = [
            Source(dataset, self.called(user, eye, take), str(user), eye, take, root, **parts)
            for (user, eye, take), parts in sorted(found.items())
        ]
        if participant is None:
            self._refuse_half_unpacked(root, _archives(paths), sources)
        return sources

    def called(self, user: int, eye: str, session: str = "") -> str:
        """A recording's name."""
        return self.name.format(user=user, eye=eye, session=session)

    def _refuse_half_unpacked(self, root: Path, archives: list[str], sources: list[Source]) -> None:
        """Archives may stay beside what came out of them, but not in place of it."""
        bare = [source for source in sources if not source.events]
        unpacked = {int(source.participant) for source in sources if source.events}
        unopened = [
            path
            for path in archives
            if (named := re.match(r"user(\d+)\.", Path(path).name.lower()))
            and int(named[1]) >= self.first_user
            and int(named[1]) not in unpacked
        ]
        if unopened or (archives and len(bare) > len(sources) / 2):
            raise InputError(
                f"{root} is only partly unpacked: {len(sources) - len(bare)} recordings have "
                f"events and {len(bare)} have none, and there are archives such as "
                f"{(unopened or archives)[0]}. {_UNPACK} To use only what is unpacked, move the "
                "archives elsewhere."
            )


def walk(root: Path, unlisted: Collection[str] = (), user: str | None = None) -> Iterator[str]:
    """The paths under `root`, following links, but for hidden ones and other users' folders."""

    def worth_listing(folder: str) -> bool:
        if user is not None and (named := re.fullmatch(r"user0*(\d+)", folder)):
            return named[1] == user
        return folder[0] != "." and folder not in ("frames", "__macosx", *unlisted)

    seen = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        status = Path(folder).stat()
        if (status.st_dev, status.st_ino) in seen:
            folders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        if len(seen) > _MAX_FOLDERS:
            raise InputError(
                f"{root} holds over {_MAX_FOLDERS:,} folders. Give the dataset's own folder."
            )
        yield from (f"{folder}{os.sep}{name}" for name in sorted(folders + files) if name[0] != ".")
        folders[:] = sorted(name for name in folders if worth_listing(name.lower()))


def nothing_found(root: Path, paths: list[str], example: str) -> InputError:
    """Why none of the paths under `root` is a recording."""
    if archives := _archives(paths):
        return NothingFoundError(
            f"{root} holds unopened archives ({len(archives)}, such as {archives[0]}) "
            f"and no recordings. {_UNPACK}"
        )
    return NothingFoundError(f"{root} holds no recordings. Expected files such as {example}.")


def natural(key: object) -> tuple[str, str]:
    """A sort key that puts P2 before P10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(30), str(key)), str(key)


def _archives(paths: list[str]) -> list[str]:
    return [path for path in paths if path.lower().endswith(_ARCHIVES)]


def _last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """The match that starts last, so that a home folder called `user1` is not taken for a user."""
    last = None
    while match := pattern.search(text, last.start() + 1 if last else 0):
        last = match
    return last
