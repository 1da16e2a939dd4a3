import json

import numpy as np
import pandas as pd
import pytest

from evpupil import InputError
from evpupil.io import TrackWriter, read_table, read_timed_table, read_track, write_track
from evpupil.io.tracks.eyes import BINOCULAR_ROW
from evpupil.io.tracks.reading import track_batches
from evpupil.tracks import make_rows

COLUMNS = {"x_px": ("x_px", "x")}


def read(tmp_path, text, **options):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    return read_timed_table(tmp_path / "labels.csv", COLUMNS, {"closed": ("closed",)}, **options)


@pytest.mark.parametrize(
    "text",
    [
        "t_us,x\n500000,1.5\n2000000,\n",
        "\ufeffTime (s);X\r\n0,5;1,5\r\n;\r\n2;n/a\r\n",
        "Labels, left eye\n\n# note\nname\tx_px\ttime_ms\na b\t1.5\t500\nc\t\t2000",
        '"t [s]" , "x"\r0.5,"1,5"\r2.0\r'.replace('" ,', '",'),
        "# t_s   x\n 0.5  1.5\n 2    nan\n",
    ],
)
def test_ways_of_saving_give_the_same_table(tmp_path, text):
    expected = pd.DataFrame({"t_us": [500_000, 2_000_000], "x_px": [1.5, np.nan]})
    pd.testing.assert_frame_equal(read(tmp_path, text), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t_us,y\n1,2\n", "columns too: x_px"),
        ("t_us,x\n1,2\n2,left\n", "line 3: x is 'left'"),
        ("t_us,x\n1,2,5\n", "line 2 has more fields"),
        ("t_us,x,X\n1,2,3\n", "more than one column named x"),
        ('t_us,x\n1,"1,500"\n', "decimals or thousands"),
        ("t_us,x\n1,2\n#VALUE!,2\n", "line 3: t_us is '#VALUE!'"),
        ("t_us,x\n,2\n", "line 2: t_us is empty"),
        ("t_us,x\n1,960\n2,1.720\n", "decimals or thousands"),
        ("t_us,x\n", "no rows"),
        ("time,x\n0,1\n1500,2\n", "--time-unit"),
    ],
)
def test_doubtful_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("settled", [{"time_unit": "ms"}, {"span_us": 2_000_000}])
def test_a_bare_time_takes_its_unit_from_an_option_or_the_recording(tmp_path, settled):
    assert read(tmp_path, "time,x\n0,1\n1500,2\n", **settled)["t_us"].tolist() == [0, 1_500_000]


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_come_back_however_they_are_saved_and_chunked(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr("evpupil.io.rows.CHUNK_CHARACTERS", int(rng.integers(30, 2000)))
    x = np.where(rng.random(50) < 0.2, np.nan, rng.normal(0, 100, 50).round(2))
    table = pd.DataFrame({"note": rng.choice(['{"a":[1,2]}', "b; c", "trial #3", ""], 50), "x": x})
    separator, decimal = rng.choice([",.", ";,", ";.", "\t,", "|.", ",,"])
    text = table.assign(n=1).to_csv(
        sep=separator, decimal=decimal, na_rep=rng.choice(["", "NaN", "n/a"]), index=False
    )
    ends = rng.choice(["\n", "\r\n", "\n\n", "\n# note\n", f"\n{separator * 2}\n"], 51)
    (tmp_path / "a.csv").write_text("".join(np.strings.add(text.splitlines(), ends)))
    found = read_table(tmp_path / "a.csv", {"note": ["note"], "x": ["x"]}, text=["note"])
    pd.testing.assert_frame_equal(found, table)


def test_a_table_without_a_header_may_hold_tuples(tmp_path):
    (path := tmp_path / "a.txt").write_text("(475, 218)\r\n476.5, 219\n\n")
    options = {"columns": {"x": ["x"], "y": ["y"]}, "header": ["x", "y"], "filled": True}
    assert read_table(path, **options).to_numpy().tolist() == [[475, 218], [476.5, 219]]
    path.write_text("(475, 218)\n(476")
    with pytest.raises(InputError, match=r"line 2: .*cut off"):
        read_table(path, **options)


@pytest.fixture
def rows():
    values = np.array([[1.25, 2, 30, 20, 45, 0.5], [np.nan] * 5 + [0], [3, 4, 30, 20, 170, 1]])
    return make_rows(1_657_711_084_000_001 + np.arange(3), values, np.array([0, 2, 1]))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("count", [0, 3])
def test_a_track_comes_back_with_its_record_and_extra_columns(tmp_path, rows, name, count):
    track = pd.DataFrame(rows).assign(gaze_x_deg=0.5)[:count]
    write_track(tmp_path / name, track, {"method": "default"})
    found = read_track(tmp_path / name)
    pd.testing.assert_frame_equal(found, track, check_dtype=bool(count))
    assert found.attrs["method"] == "default"
    assert {"format_version", "evpupil_version"} < found.attrs.keys()


def test_an_angle_never_rounds_up_to_180(tmp_path, rows):
    rows["angle_deg"] = 179.99999
    write_track(tmp_path / "a.csv", rows)
    assert pd.read_csv(tmp_path / "a.csv")["angle_deg"].tolist() == [0, 0, 0]


def test_a_track_saved_again_by_a_spreadsheet_is_the_same(tmp_path, rows):
    pd.DataFrame(rows).to_csv(
        tmp_path / "a.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig"
    )
    pd.testing.assert_frame_equal(read_track(tmp_path / "a.csv"), pd.DataFrame(rows))


def test_a_failed_write_leaves_the_old_track(tmp_path, rows):
    write_track(tmp_path / "a.csv", rows)
    with pytest.raises(KeyboardInterrupt), TrackWriter(tmp_path / "a.csv") as writer:
        writer.write(rows[:1])
        raise KeyboardInterrupt
    assert len(read_track(tmp_path / "a.csv")) == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.csv.json"]


def test_other_versions_cut_off_tracks_and_other_tables_are_refused(tmp_path, rows):
    path = tmp_path / "a.csv"
    write_track(path, rows)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match=r"row 3 .*cut off"):
        read_track(path)
    path.write_text("t_us,x,y,p\n1,2,3,1\n")
    with pytest.raises(InputError, match="columns too: x_px"):
        read_track(path)
    (tmp_path / "a.csv.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format 99"):
        read_track(path)


def test_a_damaged_record_and_a_wrong_state_are_named(tmp_path, rows):
    path = tmp_path / "a.csv"
    write_track(path, rows)
    path.write_text(path.read_text().replace("blink", "shut"))
    with pytest.raises(InputError, match=r"row 2 has the state 'shut'.*lost$"):
        read_track(path)
    (tmp_path / "a.csv.json").write_text("{")
    with pytest.raises(InputError, match=r"a\.csv\.json, is damaged"):
        read_track(path)


def test_an_added_column_of_words_is_refused_by_name(tmp_path, rows):
    with pytest.raises(InputError, match="unlike trial"):
        write_track(tmp_path / "a.csv", pd.DataFrame(rows).assign(trial="first"))


def test_info_is_added_to_a_tables_own_record(tmp_path, rows):
    track = pd.DataFrame(rows)
    track.attrs = {"calibration": {"error_deg": 1}, "method": "old"}
    write_track(tmp_path / "a.csv", track, {"method": "new"})
    record = read_track(tmp_path / "a.csv").attrs
    assert (record["calibration"], record["method"]) == ({"error_deg": 1}, "new")


def test_a_writer_refuses_rows_with_other_columns(tmp_path, rows):
    with pytest.raises(InputError, match="rows' dtype"), TrackWriter(tmp_path / "a.csv") as writer:
        writer.write(rows[["t_us", "x_px"]])


def test_a_typographic_minus_is_read_and_any_other_bad_cell_is_named(tmp_path, rows):
    text = pd.DataFrame(rows).assign(gaze_x_deg=-0.5).to_csv(index=False)
    (path := tmp_path / "a.csv").write_bytes(text.replace("-", "\u2212").upper().encode())
    assert read_track(path)["gaze_x_deg"].tolist() == [-0.5] * 3
    path.write_text(text.replace("-", "~"))
    with pytest.raises(InputError, match=r"line 2: gaze_x_deg is '~0\.5', not a number"):
        read_track(path)


def test_a_users_own_columns_keep_their_kinds(tmp_path, rows):
    track = pd.DataFrame(rows).assign(trial=1, score=0.5, good=True, note=["", "", "looked away"])
    track.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    pd.testing.assert_frame_equal(read_track(tmp_path / "a.csv"), track)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_chosen_columns_of_two_eyes(tmp_path, name):
    both = np.zeros(2, BINOCULAR_ROW)
    both["left_state"], both["right_state"], both["right_x_px"] = "lost", "tracked", 3
    getattr(pd.DataFrame(both), "to_" + name[2:])(tmp_path / name, index=False)
    found = read_track(tmp_path / name, ["x_px", "gaze_x_deg"])
    assert list(found) == ["t_us", "left_x_px", "left_state", "right_x_px", "right_state"]
    assert found.iloc[1].tolist() == [0, 0, "lost", 3, "tracked"]


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        (slice(500), r"ends before its record does, after 0\.499 of 1\.000 s"),
        (slice(0), "ends before its record does"),
        (slice(300, None), r"starts 0\.300 s after"),
    ],
)
def test_a_cut_track_is_named(tmp_path, kept, message):
    rows = make_rows(1000 * np.arange(1000), np.ones((1, 6)), np.ones(1, int))
    record = {"rate_hz": 1000, "first_t_us": 0, "last_t_us": 999_999}
    write_track(tmp_path / "whole.csv", rows, record)
    assert len(read_track(tmp_path / "whole.csv")) == 1000
    write_track(tmp_path / "cut.csv", rows[kept], record)
    with pytest.warns(UserWarning, match=message):
        read_track(tmp_path / "cut.csv")


def test_a_track_that_was_never_closed_opens_without_its_torn_line(tmp_path, rows):
    (path := tmp_path / "a.csv").write_text(pd.DataFrame(rows).to_csv(index=False)[:-12])
    (tmp_path / "a.csv.json").write_text(json.dumps({"format_version": 1, "unfinished": True}))
    with pytest.warns(UserWarning, match="never closed"):
        pd.testing.assert_frame_equal(read_track(path), pd.DataFrame(rows[:2]))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize("count", [0, 140_000])
def test_batches_make_up_the_track(tmp_path, monkeypatch, name, count):
    monkeypatch.setattr("evpupil.io.rows.CHUNK_CHARACTERS", 2**17)
    rows = make_rows(np.arange(count), np.ones((1, 6)), np.ones(1, int))
    write_track(tmp_path / name, rows, {"method": "default"})
    batches = list(track_batches(tmp_path / name))
    assert len(batches) == (2 if count else 1)
    assert batches[-1].attrs["method"] == "default"
    pd.testing.assert_frame_equal(
        pd.concat(batches, ignore_index=True), read_track(tmp_path / name)
    )
