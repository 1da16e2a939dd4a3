"""Small datasets in the public layouts, for the tests of the readers and of the workflow."""

import gzip
import shutil

import cv2
import dv_processing as dv
import h5py
import numpy as np

from evpupil import Events


def write_defective_tree(clean_tree, root):
    """Nine copies of user 1's left 2_0_1, with the defects that the real download can have."""
    session = clean_tree / "raw_data/Data_davis/user1/left/session_2_0_1"
    masks = next(clean_tree.rglob("*.h5"))

    def copy(user, folder):
        target = shutil.copytree(session, root / "raw_data" / folder)
        (target / "truth.parquet").unlink()
        (target / "user_1.csv").rename(target / f"user_{user}.csv")
        h5 = root / f"raw_data/Data_davis_labelled_with_mask/left/user{user}_session_2_0_1.h5"
        h5.parent.mkdir(parents=True, exist_ok=True)
        return target, shutil.copy(masks, h5)

    def rewrite(h5, select):
        with h5py.File(masks) as old, h5py.File(h5, "w") as new:
            for key in old:
                new[key] = old[key][()][..., select]

    copy(1, "Data_davis/user1/user1/left/session_2_0_1")
    copy(2, "data_davis/USER2/Left/session_2_0_1")

    folder, _ = copy(3, "Data_davis/user3/left/session_2_0_1")
    for name in ("frames", "user_3.csv"):
        (folder / name).rename(folder / "events" / name)

    _, h5 = copy(4, "Data_davis/user4/left/session_2_0_1")
    rewrite(h5, np.s_[1:])

    folder, _ = copy(5, "Data_davis/user5/left/session_2_0_1")
    table = (folder / "user_5.csv").read_text()
    for index in (1, 4):
        (frame,) = folder.glob(f"frames/{index:06d}_*")
        early = f"{index:06d}_{int(frame.stem[7:]) - 2**31}.png"
        frame.rename(frame.with_name(early))
        table = table.replace(frame.name, early)
    (folder / "user_5.csv").write_text(table)

    folder, _ = copy(6, "Data_davis/user6/left/session_2_0_1")
    events = folder / "events/events.txt"
    lines = events.read_bytes().splitlines()
    start = int(lines[0].split()[0]) + 60_000
    events.write_bytes(b"".join(line + b" \r\n" for line in lines if int(line[:16]) > start))

    folder, h5 = copy(7, "Data_davis/user7/left/session_3_0_1")
    (folder / "user_7.csv").unlink()
    h5.unlink()

    folder, _ = copy(8, "Data_davis/user8/left/session_2_0_1")
    (folder / "events/events.txt").write_bytes(np.random.default_rng(0).bytes(5000))

    folder, h5 = copy(9, "Data_davis/user9/left/session_2_0_1")
    shutil.rmtree(folder)
    rewrite(h5, 0)

    stray = root / "processed_data/Data_davis_predict/user30/left/session_1_0_2/frames"
    stray.mkdir(parents=True)
    cv2.imwrite(stray / "000001_1657711084457716.png", np.zeros((260, 346), np.uint8))
    (root / "raw_data/Data_davis/loop").symlink_to(root)


def write_davis(path, events, frames=()):
    """An .aedat4 of events, and of pairs of a time and an image."""
    path.parent.mkdir(parents=True, exist_ok=True)
    config = dv.io.MonoCameraWriter.DAVISConfig("DAVIS_1", (events.width, events.height))
    writer, store = dv.io.MonoCameraWriter(str(path), config), dv.EventStore()
    for t_us, x, y, polarity in np.column_stack(events.columns).tolist():
        store.push_back(t_us, x, y, bool(polarity))
    writer.writeEvents(store)
    for t_us, image in frames:
        writer.writeFrame(dv.Frame(t_us, image))


def ring_events(ellipse_at, size=(346, 260), start_us=5_000_000, count=12_000):
    """1.2 s of events, half on the outline that `ellipse_at` gives for each time and half noise."""
    rng = np.random.default_rng(0)
    t_us = start_us + np.linspace(0, 1_200_000, count).astype(int)
    steps = [ellipse_at(t).outline(100) for t in t_us[::100]]
    places = np.concatenate([rng.permutation(step) for step in steps]).round()
    places[::2] = rng.integers(0, size, places[::2].shape)
    return Events(t_us, *places.T.astype(int), rng.integers(0, 2, count), *size)


def write_e_track(path, slices):
    """A TFRecord file of pairs of an image, uint8 (346, 260, 3), and a label, bool (346, 260)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wb", compresslevel=1) as file:
        for arrays in slices:
            features = [
                _field(1, _field(1, name) + _field(2, _field(1, _field(1, array.tobytes()))))
                for name, array in zip((b"image", b"label"), arrays, strict=True)
            ]
            example = _field(1, b"".join(features))
            file.write(len(example).to_bytes(12, "little") + example + bytes(4))


def edge_label(ellipse):
    """The pixels on an ellipse, as E-Track marks them."""
    label = np.zeros((346, 260), bool)
    label[tuple(ellipse.outline(200).round().astype(int).T)] = True
    return label


def _field(number, data):
    length, varint = len(data), b""
    while length > 127:
        length, varint = length >> 7, varint + bytes([length & 127 | 128])
    return bytes([number << 3 | 2]) + varint + bytes([length]) + data
