import numpy as np
import pytest

from evpupil import Events, InputError, read_events, stream_events
from evpupil.io import Faults
from evpupil.io.events import text

SIZE = (346, 260)
EPOCH_US = 1_657_711_084_000_000


def lines(events, row, offset_us=0):
    """A line for each event, from a template over t (us), s, ms, x, y, p, sign and flag."""
    return [
        row.format(
            t=t, s=f"{t // 10**6}.{t % 10**6:06}", ms=t / 1000, x=x, y=y, p=p, sign=2 * p - 1,
            flag=bool(p), i=i,
        )
        for i, (t, x, y, p) in enumerate(np.column_stack(events.columns).tolist())
        for t in [t + offset_us]
    ]  # fmt: skip


def write(tmp_path, rows, name="eye.csv", end="\n"):
    path = tmp_path / name
    path.write_bytes("".join(row + end for row in rows).encode())
    return path


@pytest.fixture(params=[2**22, 20_000], ids=["one chunk", "many chunks"])
def chunking(request, monkeypatch):
    monkeypatch.setattr("evpupil.io.rows.CHUNK_CHARACTERS", request.param)


VARIANTS = {
    "spaces": ("", "{t} {x} {y} {p}"),
    "runs of spaces": ("", "  {t:>12}  {x:>4} {y:<4} {p}  "),
    "tabs": ("", "{t}\t{x}\t{y}\t{p}"),
    "aligned by tabs": ("t\t\tx\ty\tp\n", "{t}\t\t{x} {y}\t{p}"),
    "semicolons": ("t;x;y;p\n", "{t};{x};{y};{p}"),
    "padded commas": ("t, x, y, p\n", "{t}, {x}, {y}, {flag}"),
    "signs": ("", "{t},{x},{y},{sign:+}"),
    "booleans": ("", "{t},{x},{y},{flag}"),
    "header in another order": ("Polarity,Y,X,TimeStamp\n", "{p},{y},{x},{t}"),
    "header in a comment": ("# y x p t\n", "{y} {x} {p} {t}"),
    "header with spaced units": ("time (µs) x y p\n", "{t} {x} {y} {p}"),
    "titles": ("Recording of the left eye, day 1\n# DAVIS\n\n346 260\n", "{t} {x} {y} {p}"),
    "title and header": ("Session 2,,,\n,,,\nt,x,y,p\n\n", "{t},{x},{y},{p}"),
    "byte-order mark": ("\ufeff", "{t},{x},{y},{p}"),
    "byte-order mark and header": ("\ufeffx,y,p,t\n", "{x},{y},{p},{t}"),
    "seconds": ("", "{s} {x} {y} {p}"),
    "milliseconds": ("Time [ms],x,y,p\n", "{ms},{x},{y},{p}"),
    "unnamed milliseconds": ("", "{ms},{x},{y},{p}"),
    "quotes": ('"t","x","y","p"\n', '"{t}","{x}","{y}","{p}"'),
    "pandas index and a word": (",t,x,y,p,eye\n", "{i},{t},{x},{y},{p},left"),
    "trailing separator": ("t;x;y;p;\n", "{t};{x};{y};{p};"),
    "savetxt": ("", "{t:.18e} {x:.18e} {y:.18e} {p:.18e}"),
    "empty rows": ("", "{t},{x},{y},{p}\n,,,\n"),
    "comments": ("", "{t} {x} {y} {p}\n# note"),
}


@pytest.mark.parametrize(("head", "row"), VARIANTS.values(), ids=VARIANTS)
def test_ways_of_saving_give_the_same_events(tmp_path, events, assert_same, chunking, head, row):
    rows = lines(events, row)
    stream = stream_events(write(tmp_path, [head + rows[0], *rows[1:]]), SIZE)
    assert_same(Events.concatenate(list(stream)), events)
    assert stream.faults == Faults()


@pytest.mark.parametrize("end", ["\r\n", "\r", " \r\n"])
def test_line_ends(tmp_path, events, assert_same, chunking, end):
    path = write(tmp_path, lines(events, "{t} {x} {y} {p}"), end=end)
    assert_same(read_events(path, SIZE), events)


@pytest.mark.parametrize("time", ["{t}", "{s}", "{t}000"])
def test_unix_times_keep_every_microsecond(tmp_path, events, assert_same, time):
    path = write(tmp_path, lines(events, time + " {x} {y} {p}", EPOCH_US))
    assert_same(read_events(path, SIZE), events, EPOCH_US)


def test_decimal_commas(tmp_path, events, assert_same):
    rows = [row.replace(".", ",") for row in lines(events, "{s};{x};{y};{p}")]
    assert_same(read_events(write(tmp_path, rows), SIZE), events)


@pytest.mark.parametrize("order", ["x,y,p,t", "x,y,t,p", "i,t,x,y,p"])
def test_an_unnamed_order_must_be_given(tmp_path, events, assert_same, order):
    path = write(tmp_path, lines(events, ",".join(f"{{{name}}}" for name in order.split(","))))
    with pytest.raises(InputError, match="--columns"):
        read_events(path, SIZE)
    assert_same(read_events(path, SIZE, columns=order.replace("i", "_").split(",")), events)


def test_a_half_known_header_is_not_taken_for_a_title(tmp_path, events):
    path = write(tmp_path, ["t,y,x,value", *lines(events, "{t},{y},{x},{p}")])
    with pytest.raises(InputError, match=r"t, y, x, value.*--columns"):
        read_events(path, SIZE)


@pytest.mark.parametrize(
    ("head", "row", "size"),
    [
        ("%geometry:640,480", "{x},{y},{p},{t}", (640, 480)),
        ("t,x@346,y@260,on", "{t},{x},{y},{p}", SIZE),
    ],
    ids=["Metavision", "faery"],
)
def test_a_stated_size_and_unit_are_taken(tmp_path, events, head, row, size):
    dense = Events(events.t_us // 100, *events.columns[1:], *size)
    found = read_events(write(tmp_path, [head, *lines(dense, row)]))
    assert (found.width, found.height) == size
    np.testing.assert_array_equal(found.columns, dense.columns)


def test_only_ev_eyes_own_files_imply_a_size(tmp_path, events, assert_same):
    text.write_events_txt(tmp_path / "events.txt", events)
    assert_same(read_events(tmp_path / "events.txt"), events)
    narrow = lines(events[events.x < 240], "{s} {x} {y} {p}")
    for path in (write(tmp_path, narrow, "events.txt"), write(tmp_path, ["1 345 2 1"])):
        with pytest.raises(InputError, match="--size"):
            read_events(path)


@pytest.mark.parametrize(("cut", "whole"), [(1, 3000), (2, 2999), (6, 2999)])
def test_a_cut_off_file_gives_its_whole_rows(tmp_path, events, assert_same, cut, whole):
    path = write(tmp_path, lines(events, "{t} {x} {y} {p}"))
    path.write_bytes(path.read_bytes()[:-cut])
    stream = stream_events(path, SIZE)
    assert_same(Events.concatenate(list(stream)), events[:whole])
    assert stream.faults == Faults(cut_off=whole < 3000)


def test_one_event_under_a_header_needs_no_line_end(tmp_path):
    assert read_events(write(tmp_path, ["t,x,y,p\n7,2,3,1"], end=""), SIZE).t_us.tolist() == [7]


def test_a_stray_line_is_skipped_and_reported(tmp_path, events, assert_same, chunking):
    rows = lines(events, "{t} {x} {y} {p}")
    path = write(tmp_path, [*rows[:2000], "buffer overflow", "1 2 3", *rows[2000:]])
    with pytest.warns(UserWarning, match="unreadable rows, skipped: 2"):
        assert_same(read_events(path, SIZE), events)


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "#VALUE!"])
@pytest.mark.parametrize("head", [[], ["t,x,y,p"]])
def test_a_bad_first_row_is_counted_and_not_taken_for_a_title(tmp_path, head, cell):
    with pytest.warns(UserWarning, match="unreadable rows, skipped: 1"):
        found = read_events(write(tmp_path, [*head, f"{cell},1,2,1", "5,1,2,1"]), SIZE)
    assert found.t_us.tolist() == [5]


def test_many_stray_lines_are_refused_by_the_first(tmp_path, events, chunking):
    path = write(tmp_path, [*lines(events, "{t} {x} {y} {p}"), *["oops"] * 100], end="\r\n")
    with pytest.raises(InputError, match=r"line 3001: .*oops"):
        read_events(path, SIZE)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["# a letter", "Dear Sir", "or Madam"], r"eye.csv: line 2 .*Dear Sir"),
        (["t,x,y,p", "a,b,c,d"], "line 2"),
        (["t,x,y,p"], "holds no events"),
        ([], "holds no events"),
        (["1 2.5 3 1"], "whole numbers"),
    ],
)
def test_text_without_events_says_where(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_events(write(tmp_path, rows), SIZE)


def test_a_few_rows_that_all_misfit_their_header_name_the_first(tmp_path):
    with pytest.raises(InputError, match="line 2 "):
        read_events(write(tmp_path, ["t x y p", "1 100 2 3 1", "2 200 2 3 0"]), SIZE)


def test_columns_may_be_one_string_as_on_the_command_line(tmp_path):
    events = read_events(write(tmp_path, ["2,3,1,100"]), SIZE, columns="x,y,p,t")
    assert np.concatenate(events.columns).tolist() == [100, 2, 3, 1]
