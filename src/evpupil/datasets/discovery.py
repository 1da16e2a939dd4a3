"""Finding a dataset's recordings on disk.

The workflow does this each time it starts, so it needs only the standard library and never
lists a folder of frames. Names match in any letter case, and under any number of extra levels,
which unpacking archives tends to add.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evpupil.errors import InputError

TRUTH_FILE = "truth.parquet"
"""The simulator's exact answer, in a recording's folder. It marks the recording as simulated."""

_ARCHIVES = (".rar", ".zip", ".tar", ".tar.gz", ".tgz", ".7z")
_MAX_FOLDERS = 50_000  # EV-Eye, the largest, has about 5,000.
_NEVER_LISTED = {"frames", "processed_data", "data_davis_predict", "data_tobii", "__macosx"}


@dataclass(frozen=True)
class Source:
    """The files of one raw recording. Any part may be missing."""

    dataset: str
    name: str
    user: int
    eye: str
    session: str
    root: Path
    events: Path | None = None
    frames: Path | None = None
    labels: Path | None = None
    dense_labels: Path | None = None
    masks: Path | None = None
    truth: Path | None = None

    @property
    def parts(self) -> list[Path]:
        """The files and the folder of frames that the recording has."""
        parts = (self.events, self.frames, self.labels, self.dense_labels, self.masks, self.truth)
        return [part for part in parts if part]


@dataclass(frozen=True)
class _Layout:
    """Patterns that match the end of a lower-case path, for each part of a recording."""

    example: str
    name: str
    parts: dict[str, str]
    first_user: int = 0


_SESSION = r"/user(?P<user>\d+)/(?:[^/]+/)*?(?P<eye>left|right)/(?:[^/]+/)*?"
_SESSION += r"session_(?P<session>\d+_\d+_\d+)/(?:[^/]+/)*?"
_EYE = r"/user(?P<user>\d+)/(?P<eye>[01])/"
_CLIP = r"/(?P<user>\d+)_(?P<session>\d+)/"
_LAYOUTS = {
    "ev_eye": _Layout(
        "raw_data/Data_davis/user1/left/session_1_0_2/events/events.txt",
        "user{user}_{eye}_{session}",
        {
            "events": _SESSION + r"events\.txt",
            "frames": _SESSION + "frames",
            "labels": _SESSION + r"user_?\d+\.csv",
            "dense_labels": r"/session_(?P<session>\d+_\d+_\d+)/"
            r"(?P<eye>left|right)\d+user(?P<user>\d+)_labelled\.csv",
            "masks": r"/(?P<eye>left|right)/user(?P<user>\d+)_session_(?P<session>\d+_\d+_\d+)\.h5",
            "truth": _SESSION + re.escape(TRUTH_FILE),
        },
    ),
    "angelopoulos": _Layout(
        "eye_data/user4/0/events.aerdat (users 1 to 3 had another rig and are left out)",
        "user{user}_{eye}",
        {
            "events": _EYE + r"events\.aerdat",
            "frames": _EYE + "frames",
            "truth": _EYE + re.escape(TRUTH_FILE),
        },
        first_user=4,
    ),
    "three_et": _Layout(
        "train/1_2/1_2.h5",
        "{user}_{session}",
        {"events": _CLIP + r"\d+_\d+\.h5", "labels": _CLIP + r"label\.txt"},
    ),
}
DATASETS = tuple(_LAYOUTS)
"""The datasets that consist of recordings. E-Track consists of slices."""


def recording_name(dataset: str, user: int | str, eye: str = "", session: str = "") -> str:
    """What a recording is called in results, such as `user1_left_1_0_2`."""
    return _LAYOUTS[dataset].name.format(user=user, eye=eye, session=session)


def discover(dataset: str, root: Path, user: int | None = None) -> list[Source]:
    """Every recording of which any part lies under `root`, ordered by user.

    Given a user, it finds only theirs, and does not look into other users' folders.

    Raises:
        InputError: There is none, or one lies there twice.
    """
    layout = _LAYOUTS[dataset]
    patterns = {part: re.compile(pattern + "$") for part, pattern in layout.parts.items()}
    paths = list(_walk(dataset, root, user))
    found: dict[tuple[int, str, str], dict[str, Path]] = defaultdict(dict)
    for path in paths:
        text = os.path.abspath(path).replace(os.sep, "/").lower()  # noqa: PTH100 (keeps links)
        for part, pattern in patterns.items():
            if (match := _last_match(pattern, text)) and int(match["user"]) >= layout.first_user:
                groups = match.groupdict()
                eye = {"0": "left", "1": "right"}.get(eye := groups.get("eye", ""), eye)
                parts = found[int(match["user"]), eye, groups.get("session", "")]
                if parts.setdefault(part, Path(path)) != Path(path):
                    raise InputError(
                        f"{dataset}: one recording lies in two places, {parts[part]} and {path}. "
                        "Remove one, or name a folder that holds a single copy."
                    )
    if not found:
        raise _nothing_found(dataset, root, paths, layout.example)
    return [
        Source(dataset, recording_name(dataset, who, eye, take), who, eye, take, root, **parts)
        for (who, eye, take), parts in sorted(found.items())
        if user in (None, who)
    ]


def e_track_files(root: Path) -> list[Path]:
    """E-Track's `.tfrec` files under `root`."""
    paths = list(_walk("e_track", root))
    files = sorted(Path(path) for path in paths if path.lower().endswith(".tfrec"))
    if not files:
        raise _nothing_found("e_track", root, paths, "data/tfrecord_0/file_user-10_00-500.tfrec")
    return files


def _last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """The match that starts last, so that a home folder called `user1` is not taken for a user."""
    last = None
    while match := pattern.search(text, last.start() + 1 if last else 0):
        last = match
    return last


def _walk(dataset: str, root: Path, user: int | None = None) -> Iterator[str]:
    """The paths under `root`, following links, but for hidden ones and those not worth listing."""
    if not root.is_dir():
        problem = "is a file" if root.exists() else "does not exist"
        raise InputError(f"{dataset}: {root} {problem}. Give the folder of the unpacked dataset.")
    seen = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        status = Path(folder).stat()
        if (status.st_dev, status.st_ino) in seen:
            folders.clear()
            continue
        seen.add((status.st_dev, status.st_ino))
        if len(seen) > _MAX_FOLDERS:
            raise InputError(
                f"{dataset}: {root} holds over {_MAX_FOLDERS:,} folders. "
                "Give the dataset's own folder."
            )
        yield from (f"{folder}{os.sep}{name}" for name in folders + files if name[0] != ".")
        folders[:] = sorted(name for name in folders if _worth_listing(name.lower(), user))


def _worth_listing(folder: str, user: int | None) -> bool:
    if user is not None and (named := re.fullmatch(r"user(\d+)", folder)):
        return int(named[1]) == user
    return folder[0] != "." and folder not in _NEVER_LISTED


def _nothing_found(dataset: str, root: Path, paths: list[str], example: str) -> InputError:
    if archives := [path for path in paths if path.lower().endswith(_ARCHIVES)]:
        return InputError(
            f"{dataset}: {root} holds unopened archives ({len(archives)}, such as {archives[0]}) "
            "and no recordings. Unpack each where it lies (for .rar: `unrar x FILE`), "
            "and any archives that come out of them."
        )
    return InputError(f"{dataset}: {root} holds no recordings. Expected files such as {example}.")
