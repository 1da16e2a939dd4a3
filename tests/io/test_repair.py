import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Events, InputError
from evpupil.io.events.repair import repair
from evpupil.io.events.source import Faults

HOUR = 3_600_000_000


def repaired(t, y=None, cuts=()):
    t = np.array(t, np.int64)
    zeros = np.zeros_like(t)
    columns = (t, zeros, zeros if y is None else np.array(y), zeros)
    blocks = zip(*(np.split(column, sorted(cuts)) for column in columns), strict=True)
    faults = Faults()
    return Events.concatenate(list(repair(blocks, (346, 260), faults))).t_us.tolist(), faults


CASES = {
    "late": ([100, 200, 150, 300], [100, 200, 200, 300], Faults(late=1)),
    "equal": ([7, 7, 7, 7], [7, 7, 7, 7], Faults()),
    "one": ([7], [7], Faults()),
    "gap": ([1, 2, HOUR, HOUR + 1], [1, 2, HOUR, HOUR + 1], Faults(dropouts=1)),
    "wild last": ([1, 2, 3, HOUR], [1, 2, 3, 3], Faults(clock_outliers=1)),
    "wild first": ([1, HOUR, HOUR + 1], [HOUR, HOUR, HOUR + 1], Faults(clock_outliers=1)),
    "sparse": ([n * 2_000_000 for n in range(5)], [n * 2_000_000 for n in range(5)], Faults()),
    "gap of 2^31": ([1, 2, 2**31, 2**31 + 1], [1, 2, 2**31, 2**31 + 1], Faults(dropouts=1)),
    "wrap": (
        [2**32 - 2, 2**32 - 1, 3, 4],
        [2**32 + n for n in (-2, -1, 3, 4)],
        Faults(clock_wraps=1),
    ),
    "signed wrap": ([2**31 - 1, 1 - 2**31], [2**31 - 1, 2**31 + 1], Faults(clock_wraps=1)),
    "disorder at a wrap": (
        [2**32 - 3, 1, 2**32 - 2, 2, 3],
        [2**32 + n for n in (-3, 1, 1, 2, 3)],
        Faults(late=1, clock_wraps=1, clock_outliers=1),
    ),
    "a whole wrap off": ([1, 2, 3 - 2**32, 4, 5], [1, 2, 3, 4, 5], Faults(clock_outliers=1)),
    "wild": ([1, 2, 10**12, 4], [1, 2, 2, 4], Faults(clock_outliers=1)),
}


@pytest.mark.parametrize(("t", "expected", "faults"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("cuts", [(), (1, 2, 3, 4)], ids=["whole", "one by one"])
def test_each_fault_has_its_rule(t, expected, faults, cuts):
    assert repaired(t, cuts=cuts) == (expected, faults)


@pytest.mark.parametrize("position", range(5))
@pytest.mark.parametrize("error", [-(2**31), 2**31])
def test_an_event_stamped_half_a_wrap_off_gets_its_true_time_back(position, error):
    true = [1_657_711_084_000_000 + 10 * i for i in range(5)]
    stamped = [t + error * (i == position) for i, t in enumerate(true)]
    assert repaired(stamped) == (true, Faults(clock_outliers=1))


def test_an_event_off_the_sensor_is_dropped():
    assert repaired([1, 2, 3, 4], y=[259, 306, -1, 0]) == ([1, 4], Faults(out_of_range=2))


def test_many_events_off_the_sensor_mean_the_size_is_wrong():
    with pytest.raises(InputError, match=r"y=306.*--size"):
        repaired(range(1000), y=[306, 0] * 500)


@pytest.mark.parametrize("at_us", [400_000, 5_000_000, 55 * 60_000_000, HOUR * 24])
def test_a_restart_is_neither_flattened_nor_taken_for_a_wrap(at_us):
    with pytest.raises(InputError, match=f"from {at_us} to 0 us.*restarted"):
        repaired([*range(at_us - 2000, at_us + 1, 10), *range(0, 2000, 10)])


def test_a_dropout_is_counted_and_left_as_it_is():
    t = [*range(0, 20_000, 20), *range(340_000, 360_000, 20)]
    assert repaired(t, cuts=[1000, 1001, 1100]) == (t, Faults(dropouts=1))


@pytest.mark.parametrize("position", [0, 1, 40, 1000, 1990, 1997])
@pytest.mark.parametrize("error", [900_000, -900_000, 2**31, -(2**31), 10**12, -(10**15)])
def test_wild_stamps_in_a_row_cost_only_themselves(position, error):
    true = 10**15 + 20 * np.arange(2000)
    stamped, wild = true.copy(), slice(position, position + 3)
    stamped[wild] += error
    found, faults = repaired(stamped, cuts=[position + 1])
    assert faults == Faults(clock_outliers=3)
    assert np.abs(found - true).max() <= 60
    np.testing.assert_array_equal(np.delete(found, wild), np.delete(true, wild))


@given(st.data())
def test_wild_stamps_of_any_size_leave_all_others_alone(data):
    true = 2**32 - data.draw(st.integers(5000, 60_000)) + 40 * np.arange(1000)
    stamped, sound = true % 2**32, np.ones(len(true), bool)
    size = st.integers(2000, 200_000) | st.integers(2000, 2**40)
    for position in data.draw(st.lists(st.integers(70, 960), max_size=3)):
        for at in range(position, position + data.draw(st.integers(1, 6))):
            stamped[at] = true[at] % 2**32 + data.draw(size) * data.draw(st.sampled_from([-1, 1]))
            sound[at] = False
    found, _ = repaired(stamped, cuts=data.draw(st.lists(st.integers(0, 1000), max_size=6)))
    np.testing.assert_array_equal(np.array(found)[sound], true[sound])


@given(st.data())
def test_any_times_are_repaired_alike_however_the_stream_is_cut(data):
    t = data.draw(st.sampled_from([30, 3000, 40_000])) * np.arange(1500)
    step = st.integers(-200_000, 200_000) | st.sampled_from([2**31, -(2**31), 2**32, -(2**32)])
    position = st.integers(0, 80) | st.integers(0, 1500) | st.integers(1460, 1500)
    for _ in range(data.draw(st.integers(1, 5))):
        at = data.draw(position)
        t[at : at + data.draw(st.sampled_from([1, 2, 5, 50, 2000]))] += data.draw(step)

    def outcome(cuts):
        try:
            return repaired(t, cuts=cuts)
        except InputError as error:
            return str(error)

    assert outcome(data.draw(st.lists(position, min_size=1, max_size=9))) == outcome(())


def test_sound_packets_are_not_held_back():
    blocks = ([np.arange(n, n + 100) * 10, *np.zeros((3, 100), int)] for n in range(0, 500, 100))
    assert [len(packet) for packet in repair(blocks, (346, 260), Faults())] == [100] * 5


def test_events_in_reverse_are_refused():
    with pytest.raises(InputError, match="not in order"):
        repaired(range(5000, 0, -1))


@given(
    st.lists(st.integers(0, 4000), min_size=8, max_size=40),
    st.integers(0, 30_000),
    st.data(),
)
def test_a_wrap_and_an_outlier_are_undone_however_the_stream_is_cut(steps, before_wrap, data):
    true = 2**32 - 1 - before_wrap + np.cumsum([0, *steps])
    stamped = true % 2**32
    position = data.draw(st.integers(3, len(true) - 3))
    if np.ptp(true[position - 2 : position + 3] >> 32) == 0:
        stamped[position] ^= 2**31
    cuts = data.draw(st.lists(st.integers(0, len(true)), max_size=6))
    assert repaired(stamped, cuts=cuts)[0] == true.tolist()


@pytest.mark.parametrize("per_s", [100, 300, 1500])
def test_a_quiet_live_stream_is_held_back_for_well_under_a_second(per_s):
    steps = np.random.default_rng(0).exponential(1e6 / per_s, 1500).astype(int)
    steps[700] = 300_000
    t, sent = np.cumsum(steps), []

    def blocks():
        for at in range(len(t)):
            sent.append(t[at])
            yield [t[at : at + 1], *np.zeros((3, 1), int)]

    waits_us = [sent[-1] - p.t_us[0] for p in repair(blocks(), (346, 260), Faults())]
    assert max(waits_us) < 700_000


def test_a_block_of_random_stamps_costs_only_itself():
    true = 10**9 + 20 * np.arange(3000)
    stamped, wild = true.copy(), slice(1000, 1200)
    stamped[wild] = np.random.default_rng(0).integers(0, 2**32, 200)
    found, _ = repaired(stamped, cuts=range(990, 1300, 7))
    np.testing.assert_array_equal(np.delete(found, wild), np.delete(true, wild))
