import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Events, InputError
from evpupil.samples import shards
from evpupil.samples.shards import Windows, read_index, write_samples


def noise(count, seed=0):
    random = np.random.default_rng(seed)
    return Events(
        7 * np.arange(count), *(random.integers(n, size=count) for n in (346, 260, 2)), 346, 260
    )


@given(st.integers(0, 4095), st.integers(0, 4095), st.integers(0, 1))
def test_packing_keeps_any_event(x, y, polarity):
    packed = shards.pack(Events([0], [x], [y], [polarity], 4096, 4096))
    assert np.concatenate(shards.unpack(packed)).tolist() == [x, y, polarity]


def test_any_rows_of_several_folders_come_back_as_written(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_EVENTS", 8)
    windows = [noise(count, count) for count in (5, 0, 7, 1, 9, 3, 4)]
    samples = [(events, {"number": i, "x_px": np.nan}) for i, events in enumerate(windows)]
    for name, part in {"a": samples[:5], "empty": [], "b": samples[5:]}.items():
        write_samples(tmp_path / name, part)
    index = read_index(tmp_path / name for name in ("a", "empty", "b")).iloc[[6, 0, 4, 1, 2]]
    for number, found in zip(index["number"], Windows(index), strict=True):
        np.testing.assert_array_equal(found.columns, windows[number].columns)
    assert index["sequence"].tolist() == index["number"].tolist()
    for number, line in zip(index["number"], Windows(index).newest(range(5), 6), strict=True):
        expected = shards.pack(windows[number])[::-1].tolist() + [-1] * 6
        assert line.tolist() == expected[:6]


def test_overlapping_windows_are_stored_once(tmp_path):
    clip = noise(100)
    rows = [{"start": 0, "count": 80}, {"start": 30, "count": 70}]
    write_samples(tmp_path, [(noise(9), {}), (clip, rows)])
    index = read_index([tmp_path])
    assert index[["sequence", "sequence_start"]].to_numpy().tolist() == [[0, 0], [1, 9], [1, 9]]
    windows = Windows(index)
    assert len(windows.packed[0]) == len(windows.times[0]) == 109
    np.testing.assert_array_equal(windows[2].columns, clip[30:].columns)


@pytest.mark.parametrize("step_us", [1, 2**31 - 1, 2**31, 2**40])
def test_times_come_back_exactly_on_any_clock(tmp_path, step_us):
    clocks = [start + np.arange(3) * step_us for start in (-5, 1_700_000_000_000_000)]
    sequences = [noise(3), *(Events(t, *noise(3).columns[1:], 346, 260) for t in clocks)]
    write_samples(tmp_path, [(events, {}) for events in sequences])
    for found, events in zip(Windows(read_index([tmp_path])), sequences, strict=True):
        assert found.t_us.tolist() == events.t_us.tolist()


def test_a_window_outside_its_sequence_is_refused(tmp_path):
    with pytest.raises(ValueError, match="lie outside"):
        write_samples(tmp_path, [(noise(9), {"start": 5, "count": 5})])


def test_no_samples_is_a_valid_folder(tmp_path):
    write_samples(tmp_path, [])
    index = read_index([tmp_path])
    assert index.empty and "split" in index
    assert len(Windows(index)) == 0


def test_an_interrupted_rewrite_does_not_pass_as_whole(tmp_path):
    def failing():
        yield noise(3), {}
        raise OSError("No space left on device")

    write_samples(tmp_path, [(noise(5), {})])
    with pytest.raises(OSError, match="No space"):
        write_samples(tmp_path, failing())
    with pytest.raises(InputError, match="missing or damaged"):
        read_index([tmp_path])


def test_cut_shards_and_unmarked_indices_are_refused(tmp_path):
    write_samples(tmp_path, [(noise(500), {})])
    index, shard = read_index([tmp_path]), tmp_path / "shard-0000.events.npy"
    shard.write_bytes(shard.read_bytes()[:900])
    with pytest.raises(InputError, match=r"shard-0000\.events\.npy is missing or damaged"):
        Windows(index)
    pd.DataFrame({"shard": ["x"]}).to_parquet(tmp_path / "index.parquet")
    with pytest.raises(InputError, match="has format None"):
        read_index([tmp_path])
