"""From a folder to labelled excerpts and samples, and what is refused on the way."""

import logging
from pathlib import Path

import numpy as np
import pytest
from raw_datasets import write_davis

from evpupil import Events
from evpupil.adaptation import excerpts, samples, scoring
from evpupil.adaptation.adapt import as_far_as_pays, hold_out
from evpupil.adaptation.checks import check_labels
from evpupil.adaptation.dark_pupil import find_pupil, find_pupils
from evpupil.datasets.discovery import discover_any
from evpupil.datasets.ev_eye import read_masks
from evpupil.errors import InputError
from evpupil.metrics import Score
from evpupil.samples.shards import Windows, read_index
from evpupil.tracking.api import SHIPPED_MODEL
from evpupil.tracking.default.crop import History, Roi, count_events
from evpupil.tracking.default.parameters import INITIAL, from_vector, to_vector
from evpupil.tracking.models import Model

MODEL = Model(SHIPPED_MODEL, "default")


def gather(folder):
    return excerpts.gather(discover_any(folder), folder.with_name("scratch"))


def check(folder):
    found = gather(folder)
    check_labels(found, [scoring.track(excerpt, MODEL) for excerpt in found])


def test_rough_labels_pass(rig, centres):
    noise = np.random.default_rng(0).normal(0, 2, (len(centres), 2))
    check(rig(centres + np.c_[np.zeros(len(centres), int), noise]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: c[::8], "too few labels: 10"),
        (lambda c: c.assign(t_us=c["t_us"] + 10**9), "another clock, or in another unit"),
        (lambda c: c.assign(t_us=c["t_us"] // 1000), "another clock, or in another unit"),
        (lambda c: c.assign(t_us=c["t_us"] - 300_000), r"another clock: with \+3\d0 ms"),
        (lambda c: c / [1, 4, 4], "another scale: multiplied by 4"),
        (lambda c: c.assign(x_px=c["x_px"] / 9, y_px=250), "hardly any events"),
    ],
)
def test_wrong_labels_are_refused_with_their_cause(rig, centres, spoil, cause):
    with pytest.raises(InputError, match=cause):
        check(rig(spoil(centres)))


def test_a_recording_that_cannot_be_used_costs_only_itself(rig, centres, caplog):
    rig(centres.assign(t_us=centres["t_us"] + 10**9), "Bo")
    assert {excerpt.source.participant for excerpt in gather(rig(centres))} == {"Ada"}
    assert "left out Bo/eye: the labels are on another clock" in caplog.text


def test_frames_give_labels_and_doubtful_ones_are_counted(recorded, tmp_path, caplog):
    frames, t_us = recorded.frames[10:40].copy(), recorded.frame_t_us[10:40] + 5000
    frames[:3] = 90
    write_davis(
        tmp_path / "rig/Ada/eye.aedat4", recorded.events[::2], zip(t_us, frames, strict=True)
    )
    with caplog.at_level(logging.INFO):
        (excerpt,) = gather(tmp_path / "rig")
    assert "a pupil in 27 frames; 3 doubtful" in caplog.text
    found, columns = excerpt.labels[3:].set_index("t_us"), ["x_px", "y_px", "major_px"]
    errors = found[columns] - recorded.truth.set_index("t_us").loc[found.index, columns]
    assert errors.abs().mean().max() < 1 and excerpt.labels["closed"][:3].isna().all()


def test_frames_without_a_pupil_are_refused(recorded, tmp_path):
    grey = np.random.default_rng(0).integers(60, 120, (8, 260, 346), np.uint8)
    frames = zip(recorded.frame_t_us[10:], grey, strict=False)
    write_davis(tmp_path / "rig/Ada/eye.aedat4", recorded.events[::8], frames)
    with pytest.raises(InputError, match="only 0 of 8 frames show a clear, dark pupil"):
        gather(tmp_path / "rig")


def test_a_spot_that_never_moves_is_no_pupil(recorded):
    assert find_pupil(frame := recorded.frames[20]) and not any(find_pupils([frame] * 3))


def test_real_pupils_are_found_where_their_masks_are(real):
    errors = []
    for path in real.glob("ev-eye/raw_data/*_with_mask/right/*.h5"):
        frames, masks = read_masks(path)
        for pupil, mask in zip(map(find_pupil, frames), masks, strict=True):
            errors.append(np.hypot(*(np.argwhere(mask).mean(0)[::-1] - pupil[:2])))
    assert len(errors) == 7 and np.median(errors) < 1.5


def test_a_dataset_of_slices_gives_an_excerpt_for_each(real, tmp_path):
    found = excerpts.gather(discover_any(real / "e-track")[:1], tmp_path)
    assert len(found) == 100
    compared = scoring.at_labels(found[:20], [scoring.track(e, MODEL) for e in found[:20]])
    assert compared["error_px"].median() < 5


def test_of_too_many_labels_a_spread_is_taken(rig, centres, monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_LABELS", 30)
    monkeypatch.setattr(excerpts, "_CELL_US", 100_000)
    t_us = np.concatenate([excerpt.labels["t_us"] for excerpt in gather(rig(centres))])
    assert 25 < len(t_us) <= 30 and np.histogram(t_us, 4, (0.5e6, 2.5e6))[0].min() >= 4


def test_participants_are_held_out_or_else_stretches_of_time(rig, centres):
    held, words = hold_out(gather(rig(centres)), 0.25)
    assert words == "2 stretches of time" and held.sum() == len(centres) // 4
    assert np.count_nonzero(np.diff(held)) == 3
    held, words = hold_out(gather(rig(centres[:30], "Bo")), 0.25)
    assert words == "participant Bo and 2 stretches of time"
    assert held[-30:].all() and held[:-30].sum() == len(centres) // 4
    rig(centres[:30], "Cy")
    held, words = hold_out(gather(rig(centres[:30], "Di")), 0.25)
    assert words == "participant Di" and held[-30:].all() and not held[:-30].any()


def test_samples_show_what_the_tracker_sees_of_a_turned_camera(rig, centres, monkeypatch):
    roi, folder = Roi(0, 0, 2.01, np.pi / 2, True), rig(centres)
    monkeypatch.setattr(samples, "usual_roi", lambda *_: roi)
    (excerpt,) = gather(folder)
    samples.write_rig(Path(folder, "samples"), [excerpt], [scoring.track(excerpt, MODEL)], MODEL)
    index = read_index([folder / "samples"])

    def crop(events: Events, row, mounting):
        history = History(*events.columns[1:], len(events), len(events))
        return count_events(*history, row["x_px"], row["y_px"], roi.cell_px, *mounting)

    label = excerpt.labels.iloc[40]
    seen = crop(excerpt.events.window(label["t_us"], 10**6), label, roi[3:])
    assert seen.any() and (seen == crop(Windows(index)[40], index.iloc[40], (0.0, False))).all()


def test_a_model_is_worse_by_any_of_its_scores():
    def setbacks(labels=200, **changes):
        before = {"error_px": 5, "found": 100, "false_blinks": 0, "blinks_found": 100}
        both = before, before | {"error_px": 4} | changes
        return scoring.setbacks(*({k: Score(v, labels) for k, v in s.items()} for s in both))

    assert setbacks() == setbacks(found=99) == setbacks(10, found=90) == []
    assert setbacks(error_px=5.2) == ["error went from 5.00 to 5.20 px"]
    assert len(setbacks(found=95, false_blinks=5, blinks_found=50)) == 3


@pytest.mark.parametrize(("gain", "share"), [(0.05, 0), (0.4, 0.5), (2, 1)])
def test_the_filter_moves_only_as_far_as_the_rig_gains(gain, share):
    start = to_vector(INITIAL)

    class Replay(list):
        def loss(self, vector):
            return -gain * (vector - start).mean()

    moved = as_far_as_pays(INITIAL, from_vector(start + 1), [Replay([0])])
    assert to_vector(moved) == pytest.approx(start + share, abs=1e-3)
