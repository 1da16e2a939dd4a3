import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evpupil
from evpupil.io.events import text
from evpupil.io.events.plain_rows import plain_rows


def read(content):
    return plain_rows(np.frombuffer(content.encode(), np.uint8), ord(" "), 4)


@given(
    st.lists(st.tuples(*[st.integers(0, 10**18 - 1)] * 4), min_size=1, max_size=9),
    st.sampled_from(["\n", "\r\n"]),
)
def test_plain_rows_are_read_exactly(rows, end):
    content = "".join(" ".join(map(str, row)) + end for row in rows)
    assert list(map(tuple, read(content).T)) == rows


@pytest.mark.parametrize(
    "row",
    [
        "1 2 3\n",
        "1 2 3 4 5\n",
        "1 2 3 -1\n",
        "1.5 2 3 4\n",
        "1  2 3\n",
        "\n",
        "1 2 3 4",
        "1 2 3 4\r5\n",
        "9" * 19 + " 2 3 4\n",
    ],
)
def test_anything_else_is_left_to_the_general_reader(row):
    assert read("1 2 3 4\n" + row) is None


def test_a_file_reads_the_same_either_way(tmp_path, monkeypatch):
    rows = [f"{i % 346},{i % 260},{i % 2},{1000 + 7 * i}\n" for i in range(3000)]
    rows[1500:1500] = ["# a pause\n", "\n"]
    (path := tmp_path / "eye.csv").write_text("x,y,p,t_us\n" + "".join(rows))
    general = evpupil.read_events(path, (346, 260))
    monkeypatch.setattr(text, "CHUNK_BYTES", 4096)
    monkeypatch.setattr(text, "COMPILED_AFTER_EVENTS", 0)
    compiled = evpupil.read_events(path, (346, 260))
    np.testing.assert_array_equal(compiled.columns, general.columns)
    assert len(compiled) == 3000
