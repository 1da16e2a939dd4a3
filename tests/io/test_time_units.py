import numpy as np
import pytest

from evpupil import InputError, read_events
from evpupil.io.labels import read_labels
from evpupil.io.time_units import UNITS_US, event_unit, to_microseconds

EPOCH_US = 1_657_711_084_000_000

FORMS = {
    "us": ("us", lambda t: t.round().astype(np.int64)),
    "Unix us": ("us", lambda t: t.round().astype(np.int64) + EPOCH_US),
    "Unix ns": ("ns", lambda t: (t.round().astype(np.int64) + EPOCH_US) * 1000),
    "s": ("s", lambda t: t.round() * 1e-6),
    "Unix s": ("s", lambda t: (t.round() + EPOCH_US) / 1e6),
    "ms": ("ms", lambda t: t.round() * 1e-3),
    "whole ms": ("ms", lambda t: (t // 1000).astype(np.int64)),
    "ms with four decimals": ("ms", lambda t: (t / 1000).round(4)),
    "float32 ms as float64": ("ms", lambda t: (t / 1000).astype(np.float32).astype(float)),
    "s with three decimals": ("s", lambda t: (t / 1e6).round(3)),
    "us with decimals": ("us", lambda t: t),
    "ns": ("ns", lambda t: (t * 1000).astype(np.int64)),
    "ns in thousands": ("ns", lambda t: t.round().astype(np.int64) * 1000),
}


def times_us(per_s, count=20_000):
    return np.cumsum(np.random.default_rng(0).exponential(1e6 / per_s, count))


@pytest.mark.parametrize(("unit", "form"), FORMS.values(), ids=FORMS)
def test_a_unit_is_right_or_asked_for_at_every_rate(unit, form):
    for per_s in np.geomspace(1300, 8e6, 15):
        for count in (300, 20_000):
            t = form(times_us(per_s, count))
            try:
                found = event_unit(t)
            except InputError as error:
                found = unit if "--time-unit" in str(error) else None
            assert found == unit, (per_s, count)


@pytest.mark.parametrize("name", ["us", "Unix us", "Unix ns", "s", "Unix s"])
@pytest.mark.parametrize("per_s", [12_000, 150_000, 900_000])
def test_ordinary_times_need_no_option_even_with_wild_stamps(name, per_s):
    unit, form = FORMS[name]
    t = form(times_us(per_s, max(20_000, per_s // 5)))
    t[[0, 7, 5000, -1]] = [2**62, 0, -(2**40), 2**31]
    assert event_unit(t) == unit


def test_a_camera_that_stamps_in_batches_is_in_microseconds():
    assert event_unit(times_us(3e6) // 200 * 200) == "us"


@pytest.mark.parametrize(("name", "per_s"), [("ns", 85_000), ("whole ms", 11_000)])
def test_doubtful_files_open_once_the_unit_is_given(tmp_path, name, per_s):
    (unit, form), t_us = FORMS[name], times_us(per_s)
    ones = np.ones(len(t_us), int)
    np.savez(path := tmp_path / "a.npz", t=form(t_us), x=ones, y=ones, p=ones)
    with pytest.raises(InputError, match="--time-unit"):
        read_events(path, (346, 260))
    found = read_events(path, (346, 260), time_unit=unit)
    assert np.abs(found.t_us - t_us).max() <= max(1, UNITS_US[unit])


@pytest.mark.parametrize("start_ms", [0, EPOCH_US // 1000])
@pytest.mark.parametrize("per_s", [250, 800])
def test_sparse_whole_milliseconds_are_asked_for(start_ms, per_s):
    with pytest.raises(InputError, match="--time-unit"):
        event_unit(start_ms + times_us(per_s, 5000) // 1000)


def test_dense_microseconds_are_told_by_pixels_that_rest():
    t, rng = times_us(3e6).round(), np.random.default_rng(0)
    resting = np.tile(rng.permutation(2000), 10)
    assert event_unit(t, resting) == "us"
    with pytest.raises(InputError, match="--time-unit"):
        event_unit(t, rng.permutation(resting))


def test_a_few_times_with_decimals_need_a_unit():
    with pytest.raises(InputError, match="--time-unit"):
        event_unit(np.array([0.125, 0.25]))


def test_an_impossible_stamp_costs_only_itself():
    found = to_microseconds(np.array([1.5, np.nan, 1e300, 2.5]), "s")
    assert found[[0, 3]].tolist() == [1_500_000, 2_500_000]
    with pytest.raises(InputError, match="cannot be in s"):
        to_microseconds(np.full(9, EPOCH_US), "s")


def label_times(tmp_path, t, span_s):
    (path := tmp_path / "labels.csv").write_text("t,x,y\n" + "".join(f"{i},1,2\n" for i in t))
    return read_labels(path, int(span_s * 1e6))["t_us"].to_numpy()


@pytest.mark.parametrize("span_s", [189, 490])
def test_brief_labels_in_a_long_recording_need_a_unit(tmp_path, span_s):
    with pytest.raises(InputError, match="--time-unit"):
        label_times(tmp_path, 10_000 * np.arange(1, 51), span_s)


@pytest.mark.parametrize("scale", UNITS_US.values())
def test_labels_that_fit_in_only_one_unit_take_it_despite_a_wild_one(tmp_path, scale):
    t_us = 10_000 * np.arange(800)
    found = label_times(tmp_path, np.append(t_us, 1e12) / scale, 8)
    np.testing.assert_array_equal(found[:-1], t_us)
