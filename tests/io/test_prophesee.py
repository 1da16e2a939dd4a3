import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prophesee_files import WORDS, encode, write_dat, write_raw, write_words

from evpupil import Events, InputError, read_events, stream_events
from evpupil.io import Faults
from evpupil.io.events import source

each_version = pytest.mark.parametrize("version", WORDS)
TYPE_SHIFT = {"2": 28, "2.1": 60, "3": 12}
HIGH_SHIFT = {"2": 0, "2.1": 32, "3": 0}
PERIOD_US = {"2": 2**34, "2.1": 2**34, "3": 2**24}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("prophesee") / "a.raw"


def read(path, size=None):
    stream = stream_events(path, size)
    return Events.concatenate(list(stream)), stream


def later(events, offset_us, slower=1):
    return Events(events.t_us * slower + offset_us, *events.columns[1:], 346, 260)


def highs_in(words, version):
    return [i for i, word in enumerate(words) if word >> TYPE_SHIFT[version] == 8]


def rows(events):
    return np.column_stack(events.columns).tolist()


@each_version
@pytest.mark.parametrize("block", [7, 1000, 2**17])
def test_events_and_triggers_cross_a_wrap(path, events, assert_same, monkeypatch, version, block):
    monkeypatch.setattr(source, "BLOCK_EVENTS", block)
    start = PERIOD_US[version] - 30_000
    triggers = [(start + 2000, 0, 1), (start + 29_999, 6, 0), (start + 40_000, 15, 1)]
    found, stream = read(write_raw(path, later(events, start), version, triggers))
    assert_same(found, events, start)
    assert (stream.triggers.tolist(), stream.faults) == (triggers, Faults())
    assert stream.triggers.dtype.names == ("t_us", "channel", "value")


def test_evt3_vectors_advance_along_their_row(path):
    words = [0x8001, 0x6005, 0x4FFF, 0x0007, 0x3800 | 64, 0x4801, 0x4002, 0x5F80, 0x4001]
    others = [0xE014, 0xFFFF, 0xFFFF, 0x7FFF, 0x8001, 0x2003, 0x1009, 0x2004]
    found, _ = read(write_words(path, "3", words + others))
    assert rows(found) == [*([4101, x, 7, 1] for x in (64, 75, 77, 95, 96)), [4101, 3, 7, 0]]


@pytest.mark.parametrize(
    ("header", "swapped"),
    [
        ("% format EVT21;endianness=little\n% system_ID 49\n", False),
        ("% format EVT21;endianness=legacy\n", True),
        ("% format EVT21\n% endianness legacy\n", True),
        ("% evt 2.1\n% system_ID 49\n", True),
        ("% evt 2.1\n% system_ID 64\n", False),
    ],
)
def test_evt21_masks_in_either_order(path, header, swapped):
    halves = [(0x8000_0002, 0), (0x1000_0000 | 5 << 22 | 64 << 11 | 9, 0x8000_0005)]
    words = [b << 32 | a if swapped else a << 32 | b for a, b in halves]
    found, _ = read(write_words(path, "2.1", words, header), (320, 320))
    assert rows(found) == [[133, x, 9, 1] for x in (64, 66, 95)]


@pytest.mark.parametrize(
    ("version", "header", "size"),
    [
        ("2", "% evt 2.0\n% geometry 346x260\n", (346, 260)),
        ("2", "% Date 2019-01-01\n% system_ID 21\n", (640, 480)),
        ("2", "% evt 2.0\r\n% plugin_name hal_plugin_gen31_fx3\r\n% end\r\n", (640, 480)),
        ("2", "% Format evt2;Width=400;Height=300\n% note Zoë\n%\n% end\n", (400, 300)),
        ("2.1", "% format EVT2.1;width=400;height=300\n% evt 2.1\n", (400, 300)),
        ("2.1", "% evt 2.1\n% sensor_name IMX636\n", (1280, 720)),
        ("3", "% system_ID 49\n", (1280, 720)),
        ("3", "% evt 3\n% Width 400\n% Height 300\n", (400, 300)),
    ],
)
def test_each_spelling_of_a_header(path, events, version, header, size):
    found, _ = read(write_raw(path, events, version, header=header))
    assert (rows(found), (found.width, found.height)) == (rows(events), size)


@pytest.mark.parametrize(
    ("header", "message"),
    [("% date 2026\n", "`% evt 3.0`"), ("% format EVT4;width=8;height=8\n", "as EVT4, not")],
)
def test_an_unknown_encoding_is_named(path, events, header, message):
    with pytest.raises(InputError, match=message):
        read(write_raw(path, events, "2", header=header))


@pytest.mark.parametrize("end", ["", "% end\n"])
def test_data_that_starts_with_a_percent_sign_is_data(path, events, assert_same, end):
    start = (int.from_bytes(b"%A\n", "little") << 6) - int(events.t_us[0])
    header = f"% evt 2.0\n% geometry 346x260\n{end}"
    assert_same(read(write_raw(path, later(events, start), "2", header=header))[0], events, start)


def test_a_header_gives_the_camera_and_an_offset(path, events, assert_same):
    more = "% T0 1657711084000000\n% serial_number 0157\n"
    raw = write_raw(path, events, "3", [(2000, 0, 1)], f"% evt 3.0\n% geometry 346x260\n{more}")
    for file in (write_dat(path.with_suffix(".dat"), events, more=more), raw):
        found, stream = read(file)
        assert_same(found, events, 1657711084000000)
        assert stream.camera == "0157"
    assert stream.triggers.tolist() == [(1657711084002000, 0, 1)]


@each_version
def test_words_before_the_first_time_high_are_skipped(path, events, assert_same, version):
    words = encode(version, later(events, 3_000_000))
    found, _ = read(write_words(path, version, words[1:]))
    assert len(events) - 300 < len(found) < len(events)
    assert_same(found, events[-len(found) :], 3_000_000)


@each_version
@pytest.mark.parametrize("bit", range(3, 12))
@pytest.mark.parametrize("start", [6_000_000, -30_000], ids=["midway", "at a wrap"])
def test_a_wild_time_high_misplaces_no_event(path, events, assert_same, version, bit, start):
    start %= PERIOD_US[version]
    words = encode(version, later(events, start))
    at = highs_in(words, version)[6]
    wild = words[at] ^ 1 << bit + HIGH_SHIFT[version] + 16 * (version != "3")
    found, stream = read(write_words(path, version, [*words[:at], wild, *words[at:]]))
    assert_same(found, events, start)
    assert stream.faults == Faults(clock_outliers=1)


@pytest.mark.parametrize("replacement", [[], [0x8ABC], [0x8000]], ids=["lost", "ahead", "behind"])
def test_events_carry_into_a_missing_time_high(path, events, assert_same, replacement):
    words = encode("3", later(events, 2**24 - 30_000))
    at = highs_in(words, "3")[4]
    found, stream = read(write_words(path, "3", [*words[:at], *replacement, *words[at + 1 :]]))
    assert_same(found, events, 2**24 - 30_000)
    assert stream.faults == Faults(clock_outliers=len(replacement))


def test_a_time_high_that_steps_back_is_no_wrap(path, events, assert_same):
    words = encode("2", events)
    at = highs_in(words, "2")[100]
    found, _ = read(write_words(path, "2", [*words[: at + 1], words[at] - 1, *words[at + 1 :]]))
    assert_same(found, events)


def test_time_highs_that_count_across_a_silence_keep_their_wraps(path, events, assert_same):
    count_up = [0x8400, 0x8800, 0x8C00, 0x8000]
    first, second = later(events, 2**24), later(events, 3 * 2**24)
    words = count_up + encode("3", first) + 2 * count_up + encode("3", second)
    found, stream = read(write_words(path, "3", words))
    assert_same(found, Events.concatenate([first, second]))
    assert stream.faults == Faults(dropouts=1)


@each_version
def test_a_restart_is_no_wrap(path, events, version):
    words = encode(version, later(events, 3_000_000, 5)) + encode(version, later(events, 0, 10))
    with pytest.raises(InputError, match="restarted"):
        read(write_words(path, version, words))


@each_version
def test_an_event_off_the_sensor_is_dropped(path, events, assert_same, version):
    stray = Events([30_000], [2000], [5], [1], 2048, 260)
    both = Events.concatenate([Events(*events.columns, 2048, 260), stray])
    found, stream = read(write_raw(path, both, version))
    assert_same(found, events)
    assert stream.faults == Faults(out_of_range=1)


def test_the_first_version_of_dat(path, events, assert_same):
    fitting = Events(*events[events.y < 240].columns, 346, 240)
    assert_same(read_events(write_dat(path.with_suffix(".dat"), fitting, version=1)), fitting)


@each_version
@given(data=st.data())
def test_any_words_read_alike_in_any_blocks(path, events, version, data):
    words = encode(version, events[:300])
    word = st.integers(0, 2 ** (TYPE_SHIFT[version] + 4) - 1)
    high = st.integers(0, 2 ** TYPE_SHIFT[version] - 1).map(lambda n: n | 8 << TYPE_SHIFT[version])
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(words)))
        words[at : at + data.draw(st.integers(0, 3))] = data.draw(st.lists(word | high, max_size=9))
    write_words(path, version, words, f"% evt {version}\n% geometry 4096x4096\n% end\n")
    results = []
    for block in (2**17, data.draw(st.integers(5, 200))):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(source, "BLOCK_EVENTS", block)
            try:
                found, stream = read(path)
            except InputError as error:
                results.append(str(error))
                assert "cannot be read" not in results[-1]
            else:
                results.append((rows(found), stream.triggers.tolist(), stream.faults))
                assert (np.diff(found.t_us) >= 0).all()
    assert results[0] == results[1]
