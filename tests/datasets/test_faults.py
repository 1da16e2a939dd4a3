"""Parts that do not fit each other, and downloads that are not whole."""

import shutil

import h5py
import numpy as np
import pytest
from raw_datasets import ring_events

from evpupil import Ellipse, InputError
from evpupil.datasets.discovery import discover
from evpupil.datasets.extract import extract


@pytest.mark.parametrize(
    ("lines", "fault"),
    [(120, ""), (119, ""), (60, "cover only"), (24, "cover only"), (240, "labels lie outside")],
)
def test_labels_without_times_must_last_as_long_as_the_events(tmp_path, lines, fault):
    (folder := tmp_path / "train/1_1").mkdir(parents=True)
    events = ring_events(lambda _: Ellipse(300, 200, 50, 40, 0), (640, 480), start_us=0)
    with h5py.File(folder / "1_1.h5", "w") as file:
        file["events"] = np.rec.fromarrays(events.columns, [(name, "<u8") for name in "txyp"])
    (folder / "label.txt").write_text("(300, 200, 0)\n" * lines)
    notes = extract(discover("three_et", tmp_path)[0], tmp_path / "out").notes
    assert [fault in note for note in notes] == [True] * bool(fault)


@pytest.mark.parametrize(("shift_s", "side"), [(600, "after"), (-30, "before")])
def test_frames_outside_the_events_are_named(clean_tree, tmp_path, caplog, shift_s, side):
    assert not extract(discover("ev_eye", clean_tree)[0], tmp_path / "sound").notes
    (source,) = discover("ev_eye", shutil.copytree(clean_tree, tmp_path / "raw"))
    for frame in list(source.frames.glob("*.png")):
        frame.rename(frame.with_stem(f"{frame.stem[:7]}{int(frame.stem[7:]) + shift_s * 10**6}"))
    with caplog.at_level("WARNING", "evpupil"):
        (note,) = extract(source, tmp_path / "out").notes
    assert note.startswith("15 of 15 frames lie outside") and note.endswith(f"s {side} them")
    assert note in caplog.text


def events_of(*users):
    return [f"Data_davis/user{user}/left/session_1_0_2/events/events.txt" for user in users]


def masks_of(*users):
    return [f"masks/left/user{user}_session_1_0_2.h5" for user in users]


@pytest.mark.parametrize(
    ("files", "whole"),
    [
        ([*events_of(1), *masks_of(1, 2, 3), "Data_davis.part2.rar"], False),
        ([*events_of(1, 2, 3), "Data_davis/User4.rar"], False),
        ([*events_of(1, 2), *masks_of(1, 2, 3), "Data_davis/user1.rar", "Data_davis.rar"], True),
        ([*events_of(1), *masks_of(1, 2, 3)], True),
    ],
    ids=["most without events", "one user unopened", "archives kept", "fragments"],
)
def test_archives_may_stay_beside_their_contents_but_not_in_their_place(tmp_path, files, whole):
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    if whole:
        assert len(discover("ev_eye", tmp_path)) == 3
    else:
        with pytest.raises(InputError, match=r"only partly unpacked.*\.rar.*unrar x"):
            discover("ev_eye", tmp_path)
