"""E-Track: slices of 2,000 events from the Angelopoulos dataset, with the pupil's edge marked.

The files are gzipped TFRecords. They are read here directly, because the packages that read
them import TensorFlow or PyTorch, and the two fields needed take only a few lines.
"""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evpupil.datasets import angelopoulos
from evpupil.datasets.dataset import Dataset, Slice, Source
from evpupil.datasets.layouts import nothing_found, walk
from evpupil.ellipse import Ellipse
from evpupil.errors import InputError
from evpupil.events import Events

WIDTH, HEIGHT = 346, 260
_EXAMPLE = "file_user-10_00-500.tfrec"
_MAX_RECORD_BYTES = 2**20

# An ellipse through the marked pixels counts as a reference when they are this many, reach this
# far around it and lie this close to it. That holds for 98.8% of the published slices.
_MIN_EDGE_PIXELS = 30
_SECTORS, _MIN_SECTORS = 12, 8
_MAX_MEAN_DISTANCE_PX = 2.5


def find(dataset: str, root: Path, participant: str | None) -> list[Source]:
    """Each `.tfrec` file. The published sets share their users, so they are pooled."""
    paths, sources = list(walk(root)), []
    for path in sorted(Path(path) for path in paths if path.lower().endswith(".tfrec")):
        if not (named := re.search(r"user-0*(\d+)_", path.name, re.IGNORECASE)):
            raise InputError(f"{path}: expected a name such as {_EXAMPLE}")
        name = f"{path.parent.name}/{path.stem}"
        sources.append(Source(dataset, name, named[1], "", "", root, slices=path))
    if not sources:
        raise nothing_found(root, paths, f"data/tfrecord_0/{_EXAMPLE}")
    return sources


def read_slices(path: Path, seed: int) -> Iterator[Slice]:
    """The slices of one `.tfrec` file, each in an order drawn independently of its labels."""
    rng = np.random.default_rng([seed, zlib.crc32(path.name.encode())])
    try:
        for record in _records(path):
            image = _feature(record, b"image", WIDTH * HEIGHT * 3).reshape(WIDTH, HEIGHT, 3)
            x, y = np.divmod(np.flatnonzero(_feature(record, b"label", WIDTH * HEIGHT)), HEIGHT)
            yield Slice(_expand(image, rng), edge_ellipse(x, y))
    except (EOFError, gzip.BadGzipFile, zlib.error, ValueError) as error:
        raise InputError(
            f"{path} is not a whole E-Track file ({error}). Download it again, or remove it."
        ) from error


def edge_ellipse(x: NDArray, y: NDArray) -> Ellipse | None:
    """The ellipse through pixels marked as the pupil's edge, if they pin one down."""
    ellipse = Ellipse.fit(x, y) if len(x) >= _MIN_EDGE_PIXELS else None
    if ellipse is None:
        return None
    dx, dy = x - ellipse.x_px, y - ellipse.y_px
    sectors = np.floor(np.arctan2(dy, dx) / (2 * np.pi) * _SECTORS) % _SECTORS
    radius_px = (ellipse.major_px + ellipse.minor_px) / 4
    distance_px = np.abs(ellipse.normalised_radius(x, y) - 1).mean() * radius_px
    usable = len(np.unique(sectors)) >= _MIN_SECTORS and distance_px <= _MAX_MEAN_DISTANCE_PX
    return ellipse if usable else None


def _expand(image: NDArray[np.uint8], rng: np.random.Generator) -> Events:
    """Events from an image indexed [x, y, channel], whose channels are OFF, ON and both."""
    cells = np.flatnonzero(image != 0)
    cells = cells[cells % 3 < 2]
    # A cell holds 10 x count modulo 256, so it wraps at 26 events. 77 is the inverse of 5
    # modulo 128, which recovers every count below 128.
    counts = image.reshape(-1)[cells].astype(np.int64) // 2 * 77 % 128
    x, y, polarity = np.unravel_index(rng.permutation(np.repeat(cells, counts)), image.shape)
    return Events(np.arange(len(x)), x, y, polarity, WIDTH, HEIGHT)


def _records(path: Path) -> Iterator[bytes]:
    """Each record is its length (8 bytes), a checksum (4), the data and another checksum (4).

    The checksums are skipped, as gzip verifies the whole file.
    """
    with gzip.open(path) as file:
        while header := file.read(12):
            length = int.from_bytes(header[:8], "little")
            if length > _MAX_RECORD_BYTES or len(data := file.read(length + 4)) < length + 4:
                raise ValueError("a record is cut off")
            yield data[:length]


def _feature(record: bytes, name: bytes, size: int) -> NDArray[np.uint8]:
    """The bytes under a name in a `tf.train.Example`.

    They follow it after three nested fields, each with a tag and a three-byte length. Neither
    feature's own bytes can spell a name: the image's are all even, and the label's are 0 or 1.
    """
    return np.frombuffer(record, np.uint8, size, record.index(name) + len(name) + 12)


DATASET = Dataset(
    name="e_track",
    title="E-Track",
    licence="MIT",
    credit="Li et al. 2023",
    url="https://github.com/nealsonli/E-Track",
    same_people_as=angelopoulos.DATASET,
    find=find,
    sensor=(WIDTH, HEIGHT),
    read_slices=read_slices,
    trains=True,
    trains_on_labels=True,
    reference="edge_fit",
)
