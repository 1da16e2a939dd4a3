import io
import shutil

import pandas as pd

from evpupil.io import read_track, write_track


def test_each_track_gets_a_list_and_a_bad_one_is_named(evpupil, drawn_track, tmp_path):
    shutil.copy(drawn_track, "second.csv")
    (tmp_path / "bad.csv").write_text("nothing\n")
    tracks = "drawn.csv", "bad.csv", "second.csv"
    assert "give a folder" in evpupil("movements", *tracks, "-o", "all.csv").err
    result = evpupil("movements", *tracks, "-o", "lists", "-j", 1)
    assert result.code == 1
    assert "error: bad.csv" in result.err
    for name in ("drawn", "second"):
        assert "blink" in set(pd.read_csv(f"lists/{name}_movements.csv")["kind"])


def test_two_eyes_are_listed_together_or_one_alone(evpupil, drawn_track):
    one = read_track(drawn_track).set_index("t_us")
    both = pd.concat([one.add_prefix("left_"), one.add_prefix("right_")], axis=1).reset_index()
    write_track("both.parquet", both, {"rate_hz": 1000})
    table = pd.read_csv(io.StringIO(evpupil("movements", "both.parquet").out))
    assert table.query("kind == 'blink'")["eye"].tolist() == ["left", "right"]
    alone = evpupil("movements", "both.parquet", "--eye", "right").out
    assert alone == evpupil("movements", "drawn.csv").out
