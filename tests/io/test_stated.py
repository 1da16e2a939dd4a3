"""Files as other programs write them, with the size, unit and offset that they state."""

import h5py
import hdf5plugin
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evpupil import Events, InputError, read_events, stream_events

SIZE = (346, 260)
METAVISION = np.dtype([("x", "<u2"), ("y", "<u2"), ("p", "<i2"), ("t", "<i8")], align=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.h5"


def put(file, group, events, **options):
    for name, column in zip("txyp", events.columns, strict=True):
        file.create_dataset(f"{group}/{name}", data=column, **options)


def slow(events):
    """Too sparse for the unit of its times to be evident."""
    return Events(events.t_us * 20, *events.columns[1:], *SIZE)


def test_metavision(path, events, assert_same):
    events = slow(events)
    with h5py.File(path, "w") as file:
        columns = (events.x, events.y, events.polarity, events.t_us)
        file["CD/events"] = np.rec.fromarrays(columns, METAVISION)
        trigger = [("p", "<i2"), ("t", "<i8"), ("id", "<i2")]
        file["EXT_TRIGGER/events"] = np.array([(1, 5000, 3)], trigger)
        file.attrs.update(geometry=np.bytes_("346x260"), serial_number="00051234")
    stream = stream_events(path)
    assert_same(Events.concatenate(list(stream)), events)
    assert (stream.camera, stream.triggers.tolist()) == ("00051234", [(5000, 3, 1)])


def test_metavisions_own_compression_is_named(path):
    with h5py.File(path, "w") as file:
        file.create_dataset(
            "CD/events", (100,), METAVISION, compression=36559, allow_unknown_filter=True
        )
    with pytest.raises(InputError, match=r"ECF.*\.raw"):
        read_events(path)


def test_dsec(path, events, assert_same):
    events = slow(events)
    with h5py.File(path, "w") as file:
        put(file, "events", events, dtype="u4", **hdf5plugin.Blosc("zstd"))
        file.update(t_offset=49_599_300_523, ms_to_idx=np.arange(60))
    assert_same(read_events(path, SIZE), events, 49_599_300_523)


def test_m3ed(path, events, assert_same):
    with h5py.File(path, "w") as file:
        for side, part in (("left", events[:2000]), ("right", events[2000:])):
            put(file, f"prophesee/{side}", slow(part))
            file[f"prophesee/{side}/ms_map_idx"] = np.arange(9)
            file[f"prophesee/{side}/calib/resolution"] = SIZE
            file[f"prophesee/{side}/calib/T_to_prophesee_left"] = np.eye(4)
            file[f"prophesee/{side}/quaternions"] = np.ones((50, 4))
    with pytest.raises(InputError, match="from /prophesee/left, /prophesee/right; choose"):
        read_events(path)
    assert_same(read_events(path, camera="left"), slow(events[:2000]))
    assert stream_events(path, camera="left").camera == "prophesee/left"


@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
def test_columns_may_be_matrices_of_one_row_or_column(tmp_path, events, assert_same, shape):
    columns = {n: c.reshape(shape) * 1.0 for n, c in zip("txyp", events.columns, strict=True)}
    columns |= {"width": [[346.0]], "height": [[260.0]]}
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.create_group("TD").update(columns)
    np.savez(tmp_path / "a.npz", **columns)
    assert_same(read_events(tmp_path / "a.mat"), events)
    assert_same(read_events(tmp_path / "a.npz"), events)


def test_a_matlab_matrix_is_stored_transposed(path, events, assert_same):
    with h5py.File(path, "w") as file:
        file["events"] = np.stack(events.columns) * 1.0
    assert_same(read_events(path, SIZE), events)


def test_an_older_matlab_file_is_named(tmp_path):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(200))
    with pytest.raises(InputError, match=r"-v7\.3"):
        read_events(tmp_path / "a.mat")


@pytest.mark.parametrize(
    ("stated", "scale", "offset_us"),
    [
        ({"time_unit": "ms"}, 1000, 0),
        ({"units": "m", "t0": "2026-01-01 12:00"}, 1, 0),
        ({"Units": b"Nanoseconds", "t_offset": 7000}, 1e-3, 7),
        ({"unit": "µs", "T0": 10**15}, 1, 10**15),
        ({"unit": "us", "t0": 1000}, 1, 0),
        ({"time_unit": "ms", "time_offset_s": 2.5}, 1000, 2_500_000),
    ],
)
def test_a_stated_unit_and_offset_are_used(path, events, assert_same, stated, scale, offset_us):
    columns = dict(zip("txyp", (events.t_us / scale, *events.columns[1:]), strict=True))
    with h5py.File(path, "w") as file:
        file.create_group("events").update(columns)
        file.attrs.update(stated)
    np.savez(path.with_suffix(".npz"), **columns, **stated)
    assert_same(read_events(path, SIZE), events, offset_us)
    assert_same(read_events(path.with_suffix(".npz"), SIZE), events, offset_us)


def test_parquet_states_them_in_its_metadata(tmp_path, events, assert_same):
    stated = {"width": "346", "height": "260", "time_unit": "us", "t_offset": "5"}
    table = pa.table(dict(zip("txyp", slow(events).columns, strict=True)), metadata=stated)
    pq.write_table(table, tmp_path / "a.parquet")
    assert_same(read_events(tmp_path / "a.parquet"), slow(events), 5)


@pytest.mark.parametrize("chunks", [None, (1024,)])
@pytest.mark.parametrize("count", [10**9, 10**12])
def test_events_that_are_declared_but_absent_are_refused_at_once(path, chunks, count):
    with h5py.File(path, "w") as file:
        for name in "txyp":
            file.create_dataset(name, (count,), "i8", chunks=chunks)
    with pytest.raises(InputError, match=f"declares {count:,} events"):
        stream_events(path, SIZE)


def test_more_events_than_any_recording_has_are_refused_at_once(path):
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("events", h5py.VirtualLayout((10**12, 4), "i8"))
    with pytest.raises(InputError, match="the limit is"):
        stream_events(path, SIZE)
