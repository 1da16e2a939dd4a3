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
    "gap": ([1, 2, HOUR, HOUR + 1], [1, 2, HOUR, HOUR + 1], Faults()),
    "gap at the end": ([1, 2, 3, HOUR], [1, 2, 3, HOUR], Faults()),
    "gap at the start": ([1, HOUR, HOUR + 1], [1, HOUR, HOUR + 1], Faults()),
    "gap of 2^31": ([1, 2, 2**31, 2**31 + 1], [1, 2, 2**31, 2**31 + 1], Faults()),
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


def test_a_restarted_clock_is_refused_rather_than_flattened():
    with pytest.raises(InputError, match="time goes back from 5000001 to 0"):
        repaired([5_000_000, 5_000_001, 0, 1, 2])


def test_events_in_reverse_are_refused():
    with pytest.raises(InputError, match="not in order"):
        repaired(range(5000, 0, -1))


@given(
    st.lists(st.integers(0, 400_000), min_size=8, max_size=40),
    st.integers(0, 3_000_000),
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
