import pickle
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Ellipse, Events, InputError, open_samples
from evpupil.samples import sequences, shards
from evpupil.samples.sequences import shared_windows
from evpupil.samples.shards import write_samples
from evpupil.tracking.sits import sits
from evpupil.tracking.thesis.settings import SitsSettings

ROOT = Path(__file__).resolve().parents[2]
EPOCH_US = 1_657_711_084_457_716


def ring(number):
    """300 events on a pupil's outline, anywhere on a 64x48 sensor, and its row."""
    random = np.random.default_rng(number)
    pupil = Ellipse(*random.uniform(12, (52, 36)), 16.0, 12.0, 30.0)
    x, y = random.permutation(pupil.outline(300)).round().T
    t_us = EPOCH_US + 10_000 * number + np.sort(random.integers(9000, size=300))
    row = {"dataset": "rig", "recording": f"take{number % 3}", "participant": f"0{number % 2}"}
    row |= {"t_us": int(t_us[-1]), "split": "train" if number % 4 else "validation"}
    events = Events(t_us, x, y, random.integers(2, size=300), 64, 48)
    return events, row | pupil._asdict() | {"confidence": 0.5}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_EVENTS", 1000)
    settings = {"sits": {"window_events": 10}, "donut": {"thickness_px": 2}}
    write_samples(tmp_path / "results/samples/ev_eye", map(ring, range(8)), settings)
    write_samples(tmp_path / "results/samples/other", map(ring, range(8, 12)), timed=False)
    write_samples(tmp_path / "results/samples/none", [])
    write_samples(tmp_path / "results/samples/clips/0", map(ring, range(2)))
    return tmp_path / "results/samples"


def test_each_sample_is_what_was_written(folder):
    samples = open_samples(folder, split="train")
    assert len(samples) == 9 and len(open_samples(str(folder / "ev_eye"))) == 8
    assert len(open_samples(folder / "clips")) == 2
    assert not list(open_samples(folder, "unseen")) and not list(open_samples(folder / "none"))
    for sample, number in zip(samples, [n for n in range(12) if n % 4], strict=True):
        events, row = ring(number)
        np.testing.assert_array_equal(sample.events.columns[1:], events.columns[1:])
        assert sample.events.t_us.tolist() == list(events.t_us if number < 8 else range(300))
        assert sample.t_us == (row["t_us"] if number < 8 else None)
        assert sample.ellipse == tuple(row[name] for name in Ellipse._fields)
        assert (sample.recording, sample.participant) == (row["recording"], row["participant"])


def test_surfaces_and_donuts_follow_each_folders_own_settings(folder):
    samples = open_samples(folder)
    own, default = samples[0], samples[-1]
    expected = np.zeros((2, 48, 64))
    for age in reversed(range(10)):
        _, x, y, polarity = (column[-1 - age] for column in own.events.columns)
        expected[polarity, y, x] = np.exp(-0.5 * age)
    surface = own.sits(decay=0.5)
    np.testing.assert_array_equal(default.sits(), sits(default.events, SitsSettings()))
    np.testing.assert_allclose(surface, expected, rtol=1e-6)
    # The outline is 44 px long, and the bands are 2 and 5 px thick.
    assert [own.donut().sum(), default.donut().sum()] == pytest.approx([88, 220], rel=0.1)
    assert own.donut()[own.events.y, own.events.x].all()


def test_subsets_and_positions(folder):
    samples = open_samples(folder)
    chosen = samples[samples.index["participant"] == "01"]
    assert [s.ellipse for s in chosen] == [s.ellipse for s in samples[1::2]]
    assert samples[[9, 2]][np.int64(0)].donut().sum() == samples[9].donut().sum()
    with pytest.raises(IndexError, match="no sample 12"):
        samples[12]


def test_a_centre_alone_has_a_donut_only_if_an_outline_was_found(tmp_path):
    events, row = ring(0)
    unknown = dict.fromkeys(["major_px", "minor_px", "angle_deg", "confidence"], np.nan)
    outline = {f"donut_{name}": row[name] for name in unknown}
    write_samples(tmp_path, [(events, [row | unknown, row | unknown | outline, row])])
    sample, outlined, whole = open_samples(tmp_path)
    assert np.isnan(outlined.ellipse.major_px) and (outlined.donut() == whole.donut()).all()
    assert sample.ellipse.x_px == row["x_px"] and sample.sits().any()
    with pytest.raises(InputError, match="no outline"):
        sample.donut()


def test_a_sample_without_events_has_a_blank_surface(tmp_path):
    events, row = ring(0)
    write_samples(tmp_path, [(events[:0], row)])
    sample = pickle.loads(pickle.dumps(open_samples(tmp_path)[0]))
    assert len(sample.events) == 0 and not sample.sits().any()


def test_format_1_opens_without_times(tmp_path):
    (first, row), (second, other) = ring(0), ring(1)
    _, x, y, polarity = np.array(Events.concatenate([first, second]).columns)
    packed = (x | y << 12 | polarity << 24).astype(np.int32)
    np.savez(tmp_path / "shard-0000.npz", events=packed, evpupil_samples=1)
    index = pd.DataFrame([row, other]).drop(columns="participant")
    index = index.assign(user=[3, 14], width=64, height=48, shard="shard-0000.npz")
    index = index.assign(start=[0, 300], count=300)
    index.attrs = {"evpupil_samples": 1}
    index.to_parquet(tmp_path / "index.parquet")
    sample = open_samples(tmp_path)[1]
    np.testing.assert_array_equal(sample.events.columns, [range(300), *second.columns[1:]])
    assert (sample.t_us, sample.participant, sample.confidence) == (None, "14", 0.5)
    assert sample.sits().max() == 1 and sample.donut().any()


def test_bad_input_is_named(folder):
    for arguments, message in [
        ((folder, "test"), "train, validation, seen, unseen"),
        ((folder / "missing",), "not a folder"),
        ((folder.parent,), "holds no samples"),
    ]:
        with pytest.raises(InputError, match=message):
            open_samples(*arguments)
    (folder / "ev_eye/shard-0001.times.npy").unlink()
    with pytest.raises(InputError, match=r"shard-0001\.times\.npy is missing"):
        open_samples(folder)
    (folder / "ev_eye/index.parquet").unlink()
    with pytest.raises(InputError, match=r"ev_eye/index\.parquet is missing"):
        open_samples(folder)


def test_a_pickle_holds_no_events_and_opens_from_anywhere(tmp_path, monkeypatch):
    events, row = ring(0)
    write_samples(tmp_path / "samples", [(Events.concatenate([events] * 1000), row)])
    monkeypatch.chdir(tmp_path)
    content = pickle.dumps(open_samples("samples"))
    monkeypatch.chdir(ROOT)
    assert len(content) < 50_000 and len(pickle.loads(content)[0].events) == 300_000


@given(st.lists(st.integers(-5, 220), max_size=12), st.integers(1, 40), st.integers(0, 60))
def test_shared_windows_are_each_labels_own(times, count, join_us):
    t_us = np.sort(np.random.default_rng(count).integers(200, size=150))
    events = Events(t_us, np.arange(150), *np.zeros((2, 150)), 150, 1)
    packets = (events[first : first + 16] for first in range(0, 150, 16))
    cut = list(shared_windows(packets, [{"t_us": t} for t in sorted(times)], count, join_us))
    found = [(row["t_us"], list(e.x[row["start"] :][: row["count"]])) for e, r in cut for row in r]
    assert found == [(t, list(events.window(t, count).x)) for t in sorted(times)]
    stored = [x for sequence, _ in cut for x in sequence.x]
    assert len(stored) == len(set(stored))
    assert all(b[1][0]["t_us"] - a[1][-1]["t_us"] > join_us for a, b in pairwise(cut))


def test_dense_labels_come_back_as_sequences_of_bounded_length(tmp_path, monkeypatch):
    monkeypatch.setattr(sequences, "SHARD_EVENTS", 1200)
    packets, rows = zip(*map(ring, range(6)), strict=True)
    write_samples(tmp_path, shared_windows(packets, rows, 300))
    found = list(open_samples(tmp_path).sequences())
    assert [list(labels["stop"]) for _, labels in found] == [[300, 600, 900, 1200], [300, 600]]
    np.testing.assert_array_equal(found[1][0].columns, Events.concatenate(packets[4:]).columns)


def test_the_manuals_code_runs_and_reads_the_files_without_evpupil(folder, monkeypatch):
    monkeypatch.chdir(folder.parents[1])
    *ours, plain = re.findall(r"```python\n(.*?)```", (ROOT / "docs/samples.md").read_text(), re.S)
    exec("".join(ours), {})
    exec(plain, names := {})
    assert "evpupil" not in plain
    found = [names[column] for column in ("t_us", "x", "y", "polarity")]
    np.testing.assert_array_equal(found, ring(0)[0].columns)


def test_a_data_loaders_workers_read_them_however_they_start(folder, tmp_path):
    (script := tmp_path / "load.py").write_text("""
import sys
import evpupil

def collate(samples):
    return [(s.t_us, float(s.sits().sum()), int(s.donut().sum())) for s in samples]

if __name__ == "__main__":
    samples = evpupil.open_samples(sys.argv[1])
    expected = collate(samples)
    assert "torch" not in sys.modules
    from torch.utils.data import DataLoader
    for start in ("fork", "forkserver", "spawn"):
        loader = DataLoader(
            samples, 5, num_workers=1, collate_fn=collate, multiprocessing_context=start
        )
        assert sum(loader, []) == expected
""")
    subprocess.run([sys.executable, script, folder], check=True)


def test_the_example_learns(tmp_path):
    write_samples(tmp_path, map(ring, range(200)))
    command = [sys.executable, ROOT / "examples/train_on_samples.py", tmp_path, "4"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    # Answering the sensor's centre would be 12 px off, and a cell is 4 px wide.
    assert float(re.findall(r"([\d.]+) px", printed)[-1]) < 2
