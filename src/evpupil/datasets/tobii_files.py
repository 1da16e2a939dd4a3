"""Finding the files of EV-Eye's Tobii reference. The workflow does this at every start."""

import os
import re
from pathlib import Path

# Folders with nothing of Tobii's inside, and a great deal else.
_PASSED_BY = re.compile(r"\..*|frames|events|meta|processed_data|data_davis_.*|__macosx")
_USER = r"(?:.*/)?user(?P<user>\d+)/(?:.*/)?"
_PATTERNS = {
    _USER + r"(?P<name>session_[\d_]+/gazedata)(?:\.gz)?": "Data_tobii/user{user}/{name}",
    _USER + r"(?P<name>tobii(?:send|ttl)\.txt)": "Data_tobii/user{user}/{name}",
    _USER + r"(?P<name>(?:left|right)/creation_time\.txt)": "Data_davis/user{user}/{name}",
}


def tobii_files(root: Path) -> dict[str, Path]:
    """Each file under `root`, by its usual name, such as `Data_tobii/user1/tobiittl.txt`.

    As for recordings, letter case and extra levels of folders do not matter. A `gazedata.gz`
    stands in for a missing `gazedata`.
    """
    found: dict[str, Path] = {}
    listed = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        fresh = (place := Path(folder).resolve()) not in listed
        listed.add(place)
        folders[:] = sorted(f for f in folders if fresh and not _PASSED_BY.fullmatch(f.lower()))
        for path in (Path(folder, name) for name in sorted(files)):
            text = path.relative_to(root).as_posix().lower()
            for pattern, usual in _PATTERNS.items():
                if match := re.fullmatch(pattern, text):
                    found.setdefault(
                        usual.format(user=int(match["user"]), name=match["name"]), path
                    )
    return found
