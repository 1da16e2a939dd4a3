"""What the commands may replace, what a writer takes, and how workers end."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from evpupil import InputError
from evpupil.io import TrackWriter, read_track, write_events, write_track


@pytest.fixture
def namesakes(evpupil, eye):
    write_events("a/eye.parquet", [eye[:9000]])
    write_events("b/eye.parquet", [eye[9000:18_000]])


@pytest.mark.usefixtures("namesakes")
@pytest.mark.parametrize(("command", "name"), [("track", "eye_pupil.csv"), ("video", "eye.webm")])
def test_a_chosen_name_is_kept_for_its_own_recording(evpupil, command, name):
    assert [evpupil(command, "a/eye.parquet").code for _ in range(2)] == [0, 0]
    first = Path(name).read_bytes()
    assert "from another" in evpupil(command, "b/eye.parquet").err
    assert Path(name).read_bytes() == first
    assert evpupil(command, "b/eye.parquet", "-o", name).code == 0
    assert Path(name).read_bytes() != first


def test_one_camera_does_not_replace_the_others_track(evpupil, headset):
    assert evpupil("track", headset, "--camera", "left").code == 0
    assert "another recording or camera" in evpupil("track", headset, "--camera", "right").err
    record = read_track("headset_pupil.csv").attrs
    assert (record["camera"], record["eye"]) == ("DAVIS_left", "left")


@pytest.mark.usefixtures("namesakes")
def test_labels_with_a_tracks_columns_are_not_replaced(evpupil, drawn_track):
    shutil.copy(drawn_track, "labels.csv")
    assert "not a track" in evpupil("track", "a/eye.parquet", "-o", "labels.csv").err
    assert Path("labels.csv").read_bytes() == drawn_track.read_bytes()


@pytest.mark.parametrize("name", ["figure.png", "figure.svg", "figure.pdf"])
def test_plot_replaces_only_its_own(evpupil, drawn_track, name):
    assert [evpupil("plot", drawn_track, "-o", name).code for _ in range(2)] == [0, 0]
    Path(name).write_text("a figure of the user's")
    assert "is not a plot from evpupil" in evpupil("plot", drawn_track, "-o", name).err


@pytest.mark.usefixtures("namesakes")
def test_video_and_demo_replace_no_file_of_the_users(evpupil):
    for name, command in {
        "eye.webm": ("video", "a/eye.parquet"),
        "demo_truth.csv": ("demo", "-o", "."),
    }.items():
        Path(name).write_text("the user's")
        assert f"{name} exists" in evpupil(*command).err


def test_many_tracks_get_a_plot_each(evpupil, drawn_track):
    write_track("drawn.parquet", read_track(drawn_track))
    result = evpupil("plot", "drawn.csv", "absent.csv", "drawn.parquet", "-o", "plots", "-j", 1)
    assert (result.code, result.out.split()) == (
        1,
        ["plots/drawn_csv.png", "plots/drawn_parquet.png"],
    )
    assert evpupil("plot", "drawn.csv").code == 0
    assert "from another source" in evpupil("plot", "drawn.parquet").err


def test_a_writer_says_what_is_wrong_with_its_rows(tmp_path, drawn_track):
    track, path = read_track(drawn_track), tmp_path / "new.csv"
    rows = track.to_records(index=False, column_dtypes={"state": "U8"})
    with pytest.raises(InputError, match="need the column angle_deg"):
        write_track(path, track.drop(columns="angle_deg"))
    with pytest.raises(InputError, match="not 'shut'"):
        write_track(path, track.replace("blink", "shut"))
    with TrackWriter(path) as writer:
        writer.write(rows)
        for wrong, message in [
            (track, "DataFrame"),
            (rows[["t_us"]], "columns"),
            (rows, "go back"),
        ]:
            with pytest.raises(InputError, match=message):
                writer.write(wrong)
    with pytest.raises(InputError, match="`with` block"):
        writer.write(rows[:0])
    assert len(read_track(path)) == len(track)


WORK = """
import os, time
from evpupil.cli import shared
from evpupil.files import atomic_path

def work(name):
    with atomic_path(name) as partial:
        partial.touch()
        os.write(1, b"working\\n")
        time.sleep(600)

if __name__ == "__main__":
    shared.exit_on_sigterm()
    list(shared.for_each(work, ["out/a", "out/b", "out/c"], 2))
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_the_command_and_leave_nothing(tmp_path, ending):
    (tmp_path / "work.py").write_text(WORK)
    command = [sys.executable, "work.py"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == [b"working\n"] * 2
        parent.send_signal(ending)
        # The pipe closes only when the workers, which share it, have ended too.
        assert parent.communicate(timeout=60)[0] == b""
    assert not list((tmp_path / "out").iterdir())
