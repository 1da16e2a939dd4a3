"""E-Track's slices as samples. They come with their labels, so need no annotator."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from evpupil.datasets.e_track import read_slices
from evpupil.datasets.settings import Users
from evpupil.events import Events
from evpupil.samples.choice import split_names
from evpupil.samples.donuts import confidence, donut_pixels
from evpupil.samples.settings import DonutSettings, SplitSettings
from evpupil.samples.shards import Row, write_samples

log = logging.getLogger(__name__)


def build_e_track_samples(
    files: Iterable[Path],
    output: Path,
    split: SplitSettings,
    donut: DonutSettings,
    users: Users,
    seed: int,
) -> None:
    """Write a folder of samples from the listed users' slices that have a usable reference.

    E-Track's own three sets share their users, so they are pooled and divided afresh. `recording`
    is the file, `frame` the slice's place in it, and `t_us` is 0.
    """
    random, counts = np.random.default_rng(seed), Counter[str]()

    def samples() -> Iterator[tuple[Events, Row]]:
        for path in sorted(files):
            for user, position, events, ellipse in read_slices(path, seed):
                if user not in (*users.train, *users.unseen):
                    break  # A file holds one user.
                if ellipse is None:
                    counts["no usable reference"] += 1
                    continue
                name = (
                    "unseen" if user in users.unseen else str(split_names(random.random(), split))
                )
                counts[name] += 1
                pixels = donut_pixels(ellipse, events.width, events.height, donut.thickness_px)
                row = {
                    "dataset": "e_track",
                    "recording": f"{path.parent.name}/{path.stem}",
                    "user": user,
                    "frame": position,
                    "t_us": 0,
                    "split": name,
                    **ellipse._asdict(),
                    "confidence": confidence(events, pixels),
                }
                yield events, row

    write_samples(output, samples())
    log.info("E-Track slices: %s", dict(counts))
