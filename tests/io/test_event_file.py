import pytest
from hypothesis import given
from hypothesis import strategies as st

from evpupil import Events, InputError, read_events
from evpupil.io import EventFile, write_events
from evpupil.io.events import parquet
from evpupil.io.events.packets import in_periods, no_longer_than
from evpupil.io.events.survey import survey

TIMES = st.integers(0, 65_000)


@pytest.fixture(scope="module")
def file(tmp_path_factory, events):
    path = tmp_path_factory.mktemp("parquet") / "events.parquet"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet, "BLOCK_EVENTS", 256)
        assert write_events(path, [events[:10], events[10:700], events[700:]]) == len(events)
    return EventFile(path)


def test_it_holds_every_event(file, events, assert_same):
    assert (len(file), file.first_t_us, file.last_t_us) == (3000, *events.t_us[[0, -1]])
    assert [len(group) for group in file] == [256] * 11 + [184]
    assert_same(Events.concatenate(list(file)), events)


@given(TIMES, st.integers(0, 1000))
def test_windows_are_those_of_the_whole(file, events, assert_same, t_us, count):
    assert_same(file.window(t_us, count), events.window(t_us, count))


@given(TIMES, TIMES)
def test_between_is_half_open(file, events, assert_same, start, stop):
    assert_same(file.between(start, stop), events[(events.t_us >= start) & (events.t_us < stop)])


def test_another_format_version_is_refused(tmp_path, events, monkeypatch):
    write_events(tmp_path / "a.parquet", events)
    monkeypatch.setattr(parquet, "FORMAT_VERSION", 2)
    with pytest.raises(InputError, match="format 1"):
        read_events(tmp_path / "a.parquet")


@given(st.integers(50, 30_000), st.integers(50, 30_000))
def test_periods_do_not_depend_on_packets(events, assert_same, span_us, period_us):
    packets = list(no_longer_than([events], span_us))
    assert all(packet.t_us[-1] - packet.t_us[0] < span_us for packet in packets)
    ends, periods = zip(*in_periods(packets, period_us), strict=True)
    assert_same(Events.concatenate(periods), events)
    for end, period in zip(ends, periods, strict=True):
        assert (end - events.t_us[0]) % period_us == 0
        assert end - period_us <= period.t_us[0] <= period.t_us[-1] < end


def test_survey_finds_the_peak_the_gap_and_the_hot_pixel():
    t_us = [*range(100), 5_000_000, 5_000_001]
    events = Events(t_us, [7] * 100 + [8, 9], [3] * 102, [1] * 51 + [0] * 51, 20, 10)
    found = survey([events[:40], events[40:100], events[100:]], 20, 10)
    assert (found.events, found.brighter, found.peak_per_s) == (102, 51, 10_000)
    assert (found.longest_gap_us, found.hot_pixels) == (4_999_901, [(7, 3, 100)])
