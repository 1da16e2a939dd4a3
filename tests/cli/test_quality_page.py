import shutil

import pandas as pd

from evpupil.io import read_track, write_track


def test_every_track_has_a_row_and_names_stay_text(evpupil, drawn_track, tmp_path):
    odd = "=<b>{x}.parquet"
    write_track(odd, read_track(drawn_track).assign(confidence=0.2), {"rate_hz": 1000})
    (tmp_path / "bad.csv").write_text("nothing\n")
    result = evpupil("quality", "drawn.csv", odd, "bad.csv", "-j", 1)
    assert result.code == 1
    assert "2 of 3 tracks need a second look" in result.err
    table = pd.read_csv("quality.csv")
    assert table["track"].tolist() == ["drawn.csv", f"'{odd}", "bad.csv"]
    assert table["flags"].isna().tolist() == [True, False, False]
    page = (tmp_path / "quality.html").read_text()
    assert page.index("=&lt;b&gt;{x}") < page.index("cannot be read") < page.index("drawn.csv")


def test_only_an_earlier_result_is_replaced(evpupil, drawn_track, tmp_path):
    assert [evpupil("quality", "drawn.csv").code for _ in range(2)] == [0, 0]
    shutil.copy(drawn_track, "other.csv")
    assert "another source" in evpupil("quality", "other.csv").err
    assert evpupil("quality", "other.csv", "-o", "quality.html").code == 0
    assert "not a quality table" in evpupil("quality", "other.csv", "-o", "drawn.html").err
    assert not (tmp_path / "drawn.html").exists()
