"""A plain folder, from its files to its samples."""

import numpy as np
import pandas as pd
import pytest
from raw_datasets import ring_events, write_davis

from evpupil import Ellipse, InputError, open_samples
from evpupil.datasets.discovery import discover, discover_any
from evpupil.datasets.extract import extract
from evpupil.datasets.settings import Users
from evpupil.io import write_events
from evpupil.samples.annotation import annotate
from evpupil.samples.building import Recipe, build_samples
from evpupil.samples.choice import choose_frames
from evpupil.samples.donuts import draw_donuts
from evpupil.tracking.thesis.settings import PupilLimits, SitsSettings

TIMES = 5_000_000 + 20_000 * np.arange(1, 61)
RECIPE = Recipe(Users(["Zoë K."], ["李-2"]), sits=SitsSettings(window_events=400))


def pupil(t_us):
    return Ellipse(150 + (t_us - 5e6) / 50_000, 120, 50, 35, 30)


def write_recording(stem, columns=Ellipse._fields, **changes):
    stem.parent.mkdir(parents=True, exist_ok=True)
    write_events(f"{stem}.parquet", [ring_events(pupil)])
    labels = pd.DataFrame(map(pupil, TIMES))[list(columns)].assign(t_us=TIMES).assign(**changes)
    labels.to_csv(f"{stem}.labels.csv", index=False)


def extracted(root):
    out = root.parent / "extracted"
    return [extract(source, out / source.name) for source in discover("own_data", root)]


def samples_of(root, annotations=None, donuts=None):
    folders = [recording.folder for recording in extracted(root)]
    build_samples("own_data", folders, annotations, donuts, root.parent / "samples", RECIPE)
    return open_samples(root.parent / "samples")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "my data"


def test_any_names_are_kept_and_other_files_are_passed_over(root):
    for stem in ("P10/take 1.5", "P2/{a}", "李-2/обзор"):
        write_recording(root / stem)
    (root / "P2/notes.txt").write_text("Wore glasses.\n")
    (root / "P2/._junk.h5").touch()
    (root / "P10/take 1.5.labels.csv").rename(root / "P10/Take 1.5.LABELS.csv")
    sources = discover("own_data", root)
    assert [(s.participant, s.name) for s in sources] == [
        ("P2", "P2/%7Ba%7D"),
        ("P10", "P10/take 1.5"),
        ("李-2", "李-2/обзор"),
    ]
    assert all(source.labels for source in sources) and discover_any(root) == sources
    assert discover("own_data", root, "P10") == sources[1:2]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["a.h5", "a.labels.csv"], "must lie directly in a participant's folder"),
        (["P/day 1/a.aedat4"], "must lie directly in a participant's folder"),
        (["P/a.h5", "P/a.raw"], "have one name"),
        (["P/a.avi"], "no recordings. Expected files such as PARTICIPANT/NAME"),
    ],
)
def test_another_layout_is_explained(root, files, message):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    with pytest.raises(InputError, match=message):
        discover("own_data", root)


def test_whole_ellipses_are_used_as_they_are_in_stretches_of_time(root):
    write_recording(root / "Zoë K./a", closed=np.arange(60) >= 54)
    write_recording(root / "李-2/a", major_px=35, minor_px=50, angle_deg=120)
    samples = samples_of(root)
    splits = samples.index.groupby("participant")["split"].agg(list)
    assert splits["Zoë K."] == ["train"] * 36 + ["validation"] * 9 + ["seen"] * 9
    assert splits["李-2"] == ["unseen"] * 60
    events = ring_events(pupil)
    for sample in samples:
        assert sample.ellipse == pytest.approx(pupil(sample.t_us))
        assert np.array_equal(sample.events.columns, events.window(sample.t_us, 400).columns)
    assert [recording.marks_blinks for recording in extracted(root)] == [True, False]


def test_centres_alone_get_the_donut_that_the_events_show(root):
    write_recording(root / "Zoë K./a", ["x_px", "y_px"])
    samples = samples_of(root)
    assert samples.index["major_px"].isna().all() and samples.index["confidence"].min() > 0.25
    outline = samples.index.loc[0, ["donut_major_px", "donut_minor_px", "donut_angle_deg"]]
    assert outline.tolist() == pytest.approx([50, 35, 30], abs=2)


@pytest.mark.parametrize("size", [(346, 260), (240, 180), (640, 480)])
def test_an_aedat4s_frames_go_through_the_annotator(root, size):
    times = TIMES[::10].tolist()
    images = [np.where(pupil(t).mask(*size), 10, 120).astype(np.uint8) for t in times]
    write_davis(root / "Zoë K./a.aedat4", ring_events(pupil, size), zip(times, images, strict=True))
    (recording,) = extracted(root)
    assert not (recording.skipped or recording.errors or recording.notes)

    def dark(frames):
        assert frames.shape[1:] == (260, 346)
        return frames < 65

    chosen, annotations, donuts = (root.parent / name for name in ("c.pq", "a.pq", "d.npz"))
    users = {"own_data": RECIPE.users}
    choose_frames([recording.folder], chosen, RECIPE.samples, RECIPE.split, users, seed=0)
    annotate(chosen, [recording.folder], dark, annotations, PupilLimits())
    draw_donuts(annotations, donuts, RECIPE.donut)
    samples = samples_of(root, annotations, donuts)
    assert [sample.t_us - 5000 for sample in samples] == times
    annotators_px = max(1, size[0] / 346)
    for sample, t_us in zip(samples, times, strict=True):
        assert sample.ellipse[:4] == pytest.approx(pupil(t_us)[:4], abs=0.7 * annotators_px)


def test_a_file_without_a_size_gets_the_smallest_common_sensor(root):
    write_recording(root / "P/a")
    (root / "P/a.parquet").unlink()
    events = ring_events(pupil, (600, 400))
    table = pd.DataFrame(dict(zip(["t_us", "x", "y", "p"], events.columns, strict=True)))
    table.astype(int).to_csv(root / "P/a.csv", index=False)
    (recording,) = extracted(root)
    assert (recording.width, recording.height, len(recording.events())) == (640, 480, 12_000)


def test_labels_that_do_not_belong_to_their_recording_are_named(root):
    write_recording(root / "Zoë K./clock", t_us=TIMES + 60_000_000)
    write_recording(root / "Zoë K./screen", x_px=960)
    clock, screen = extracted(root)
    assert clock.notes == ["60 of 60 labels lie outside the events, up to 60.0 s after them"]
    assert "off the 346x260 sensor" in screen.errors["labels"]
    with pytest.raises(InputError, match="own_data gives no samples"):
        samples_of(root)
