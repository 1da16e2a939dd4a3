import contextlib
import datetime
import warnings

import dv_processing as dv
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prophesee_files import write_dat, write_raw

from evpupil import Events, InputError, read_events, stream_events
from evpupil.io import Faults, write_events
from evpupil.io.events import arrays
from evpupil.io.events.aedat4 import Aedat4Frames
from evpupil.io.events.aerdat import write_aerdat
from evpupil.io.events.text import write_events_txt

SIZE = (346, 260)


def named(events, names="txyp"):
    return dict(zip(names, events.columns, strict=True))


def records(events, dtype=None):
    types = [(name, dtype or column.dtype) for name, column in named(events).items()]
    return np.rec.fromarrays(events.columns, types)


def write_h5(path, attrs=None, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
        file.attrs.update(attrs or {})


def store(events):
    batch = dv.EventStore()
    for t, x, y, polarity in np.column_stack(events.columns).tolist():
        batch.push_back(t, x, y, bool(polarity))
    return batch


def write_aedat4(path, events, compression=dv.CompressionType.LZ4):
    config = dv.io.MonoCameraWriter.EventOnlyConfig("DAVIS346_1", SIZE, compression)
    writer = dv.io.MonoCameraWriter(str(path), config)
    writer.setPackagingCount(500)
    for start in range(0, len(events), 500):
        writer.writeEvents(store(events[start : start + 500]))


def table(events):
    return np.column_stack(events.columns)


SIZED = {
    "dv.aedat4": write_aedat4,
    "zstd.aedat4": lambda path, e: write_aedat4(path, e, dv.CompressionType.ZSTD),
    "plain.aedat4": lambda path, e: write_aedat4(path, e, dv.CompressionType.NONE),
    "evt2.raw": lambda path, e: write_raw(path, e, "2"),
    "evt21.raw": lambda path, e: write_raw(path, e, "2.1"),
    "evt3.raw": lambda path, e: write_raw(path, e, "3"),
    "cd.dat": write_dat,
    "events.aerdat": write_aerdat,
    "events.txt": write_events_txt,
    "ours.parquet": lambda path, e: write_events(path, [e]),
    "columns.npz": lambda path, e: np.savez_compressed(path, **named(e), width=346, height=260),
    "group.h5": lambda path, e: write_h5(
        path, {"width": 346, "height": 260}, **named(e, ["cam/ts", "cam/xs", "cam/ys", "cam/ps"])
    ),
}
UNSIZED = {
    "records.npy": lambda path, e: np.save(path, records(e)),
    "rows.npy": lambda path, e: np.save(path, table(e)),
    "fortran.npy": lambda path, e: np.save(path, np.asfortranarray(table(e))),
    "columns.npy": lambda path, e: np.save(path, np.stack(e.columns)),
    "seconds.npy": lambda path, e: np.save(path, table(e) * (1e-6, 1, 1, 2) - (0, 0, 0, 1)),
    "table.npz": lambda path, e: np.savez(path, events=records(e)),
    "records.H5": lambda path, e: write_h5(path, events=records(e)),
    "rows.hdf5": lambda path, e: write_h5(path, data=table(e)),
    "pandas.parquet": lambda path, e: (
        pd.DataFrame(named(e, ["Timestamp", "x", "y", "on"])).astype({"on": bool}).iloc[:, ::-1]
    ).to_parquet(path),
}
WRITERS = SIZED | UNSIZED


@pytest.fixture(scope="module")
def files(tmp_path_factory, events):
    folder = tmp_path_factory.mktemp("formats")
    for name, write in WRITERS.items():
        write(folder / name, events)
    return folder


@pytest.mark.parametrize("name", SIZED)
def test_formats_that_give_their_size(files, events, assert_same, name):
    assert_same(read_events(files / name), events)


@pytest.mark.parametrize("name", UNSIZED)
def test_formats_that_need_a_size(files, events, assert_same, monkeypatch, name):
    monkeypatch.setattr(arrays, "BLOCK_EVENTS", 1100)
    with pytest.raises(InputError, match="--size"):
        read_events(files / name)
    assert_same(read_events(files / name, SIZE), events)


def test_a_size_that_contradicts_the_file_is_refused(files):
    with pytest.raises(InputError, match="346x260 sensor, not 640x480"):
        read_events(files / "dv.aedat4", (640, 480))


def test_three_et_has_its_datasets_size(tmp_path, events):
    write_h5(tmp_path / "1_1.h5", events=records(events, "<u8"))
    found = read_events(tmp_path / "1_1.h5")
    assert (found.width, found.height, found.t_us.tolist()) == (640, 480, events.t_us.tolist())


def test_two_cameras_are_chosen_by_name(tmp_path, events, assert_same):
    config = dv.io.MonoCameraWriter.EventOnlyConfig
    path = tmp_path / "both.aedat4"
    writer = dv.io.StereoCameraWriter(str(path), config("Left_1", SIZE), config("Right_2", SIZE))
    writer.left.writeEvents(store(events[:1000]))
    writer.right.writeEvents(store(events[1000:]))
    del writer
    with pytest.raises(InputError, match=r"Left_1, Right_2.*--camera"):
        read_events(path)
    assert_same(read_events(path, camera="right"), events[1000:])
    assert_same(read_events(path, camera="Left_1"), events[:1000])
    assert stream_events(path, camera="right").camera == "Right_2"


def test_an_aedat4_gives_each_camera_its_own_triggers_and_frames(tmp_path, events):
    configs = [dv.io.MonoCameraWriter.DAVISConfig(name, SIZE) for name in ("Left_1", "Right_2")]
    path = tmp_path / "both.aedat4"
    writer = dv.io.StereoCameraWriter(str(path), *configs)
    grey = np.random.default_rng(0).integers(0, 256, SIZE[::-1], np.uint8)
    kinds = dv.TriggerType
    for camera in (writer.left, writer.right):
        camera.writeEvents(store(events))
    writer.left.writeTrigger(dv.Trigger(1500, kinds.EXTERNAL_SIGNAL_RISING_EDGE))
    for t_us, kind in [(2000, kinds.APS_FRAME_START), (3000, kinds.EXTERNAL_SIGNAL_FALLING_EDGE)]:
        writer.right.writeTrigger(dv.Trigger(t_us, kind))
    for t_us, image in [(4000, grey), (44_000, np.dstack([255 - grey] * 3))]:
        frame = dv.Frame(t_us, image)
        frame.exposure = datetime.timedelta(milliseconds=5)
        writer.right.writeFrame(frame)
    del writer, camera
    for name, expected in [("left", [(1500, 0, 1)]), ("right", [(3000, 0, 0)])]:
        stream = stream_events(path, camera=name)
        assert (sum(map(len, stream)), stream.triggers.tolist()) == (len(events), expected)
    frames = Aedat4Frames(path, "right")
    assert (frames.t_us.tolist(), frames.exposure_us.tolist()) == ([4000, 44_000], [5000, 5000])
    np.testing.assert_array_equal(list(frames), [grey, 255 - grey])
    assert len(Aedat4Frames(path, "left")) == 0


@pytest.mark.parametrize(
    "name", ["dv.aedat4", "evt2.raw", "evt3.raw", "cd.dat", "events.aerdat", "rows.npy"]
)
def test_a_cut_off_file_gives_what_is_whole(tmp_path, files, events, assert_same, name):
    data = (files / name).read_bytes()
    (tmp_path / name).write_bytes(data[: -(len(data) // 144 * 72 + 1)])
    stream = stream_events(tmp_path / name, SIZE)
    found = Events.concatenate(list(stream))
    assert stream.faults.cut_off
    assert 1000 <= len(found) <= 1600
    assert_same(found, events[: len(found)])


@pytest.mark.parametrize("name", ["ours.parquet", "columns.npz", "group.h5", "fortran.npy"])
def test_formats_that_cannot_be_read_in_part_say_that_they_are_cut_off(tmp_path, files, name):
    data = (files / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="cut off"):
        read_events(tmp_path / name, SIZE)


@pytest.mark.parametrize(
    "shift", [lambda b: b[1:], lambda b: b"\0" + b, lambda b: b[:9000] + b[9001:]]
)
def test_a_shifted_aerdat_is_refused(tmp_path, files, shift):
    (tmp_path / "a.aerdat").write_bytes(shift((files / "events.aerdat").read_bytes()))
    with pytest.raises(InputError, match="shifted"):
        read_events(tmp_path / "a.aerdat")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("old.aedat4", b"#!AER-DAT2.0\r\n" + bytes(80), "is an AEDAT 2 file"),
        ("photo.raw", bytes(range(256)), "not a Prophesee recording"),
        ("movie.mp4", b"x", "not a kind of file"),
        ("empty.aerdat", b"", "no events"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_events(tmp_path / name)


def test_an_aedat4_cut_within_its_index_loses_nothing(tmp_path, files, events, assert_same):
    (tmp_path / "a.aedat4").write_bytes((files / "dv.aedat4").read_bytes()[:-20])
    assert_same(read_events(tmp_path / "a.aedat4"), events)


@pytest.mark.parametrize(
    ("name", "t_type"), [("plain.aedat4", "<i8"), ("cd.dat", "<u4"), ("events.aerdat", "<u4")]
)
def test_binary_formats_get_the_same_repairs(tmp_path, files, events, assert_same, name, t_type):
    true = events.t_us[1500:1501]
    old, wild = (t.astype(t_type).tobytes() for t in (true, true + 2**31))
    data = (files / name).read_bytes().replace(old, wild, 1)
    (tmp_path / name).write_bytes(data.replace(b">260<", b">259<").replace(b" 260\n", b" 259\n"))
    stream = stream_events(tmp_path / name, (346, 259))
    expected = Events(*events[events.y < 259].columns, 346, 259)
    assert_same(Events.concatenate(list(stream)), expected)
    assert stream.faults == Faults(out_of_range=len(events) - len(expected), clock_outliers=1)


def test_pickles_are_never_loaded(tmp_path, events):
    np.save(tmp_path / "a.npy", table(events).astype(object))
    with pytest.raises(InputError, match="pickled"):
        read_events(tmp_path / "a.npy", SIZE)


@pytest.mark.parametrize("name", SIZED)
@given(data=st.data())
def test_a_damaged_file_gives_ordered_events_or_an_input_error(files, name, data):
    content = bytearray((files / name).read_bytes())
    position = data.draw(st.integers(0, 300) | st.integers(0, len(content) - 1))
    content[position : position + data.draw(st.integers(0, 9))] = data.draw(st.binary(max_size=9))
    path = files / f"damaged-{name}"
    path.write_bytes(content)
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(InputError):
        assert (np.diff(read_events(path, SIZE).t_us) >= 0).all()


REAL = {
    "cameras/davis.aedat4": (346, 260, 117_667, 1_633_953_690_975_950),
    "cameras/evt2.raw": (640, 480, 521_252, 913_716_224),
    "3et-plus/train/5_1/5_1.h5": (640, 480, 595_863, 0),
    "3et-plus/train/7_3/7_3.h5": (640, 480, 510_944, 0),
    "angelopoulos/eye_data/user9/0/events.aerdat": (346, 260, 416_087, 314_281_024),
    "ev-eye/raw_data/Data_davis/user5/left/session_1_0_2/events/events.txt": (
        346, 260, 61_052, 1_657_782_829_153_979,
    ),
}  # fmt: skip


@pytest.mark.parametrize(("name", "expected"), REAL.items())
def test_real_files(real, name, expected):
    found = Events.concatenate(list(stream_events(real / name)))
    assert (found.width, found.height, len(found), found.t_us[0]) == expected


def test_a_real_aedat4_reads_as_inivations_own_library_reads_it(real, assert_same):
    recording = dv.io.MonoCameraRecording(str(real / "cameras/davis.aedat4"))
    batches = [batch.numpy().copy() for batch in iter(recording.getNextEventBatch, None)]
    theirs = np.concatenate(batches)
    expected = Events(*(theirs[name] for name in theirs.dtype.names), *SIZE)
    assert_same(read_events(real / "cameras/davis.aedat4"), expected)
    frames = Aedat4Frames(real / "cameras/davis.aedat4")
    theirs = list(iter(recording.getNextFrame, None))
    assert frames.t_us.tolist() == [frame.timestamp for frame in theirs]
    np.testing.assert_array_equal(list(frames), [frame.image for frame in theirs])
