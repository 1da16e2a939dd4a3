"""The shipped tracker as a measuring instrument, on simulated subjects that it never saw."""

import json

import numpy as np
import onnx
import pytest

import evpupil
from evpupil import Events, InputError
from evpupil.simulation.movements import Reflex
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.simulation.targets import Targets, saccade_targets
from evpupil.tracking.api import SHIPPED_MODEL
from evpupil.tracks import rows_at

CENTRE = ["x_px", "y_px"]
SUBJECT = Subject.draw(31)


def record(subject, seconds=2.5):
    targets = saccade_targets(np.random.default_rng(subject.seed), seconds, dwell_s=0.5)
    return simulate(subject, targets, seconds, 0, frames=False)


def errors_px(events, truth, **options):
    """From the first second on. A miss is infinite."""
    offsets = rows_at(evpupil.track(events, **options), truth["t_us"])[CENTRE] - truth[CENTRE]
    errors = np.hypot(offsets["x_px"], offsets["y_px"]).fillna(np.inf)
    return errors[~truth["blink"]][1000:]


@pytest.fixture(scope="module")
def usual():
    return record(SUBJECT)


@pytest.mark.parametrize(
    "subject",
    [
        SUBJECT.but(inverted=True),
        SUBJECT.but(roll_deg=90),
        SUBJECT.but(roll_deg=-160),
        SUBJECT.but(repeats=8),
        SUBJECT.flickering(0.7),
    ],
    ids=["inverted", "sideways", "upside down", "repeats", "flicker"],
)
def test_other_cameras_need_no_setting(usual, subject):
    events, _, _, truth = record(subject)
    assert errors_px(events, truth).mean() < 1.4 * errors_px(usual.events, usual.truth).mean()


def test_steep_pupils_are_found():
    events, _, _, truth = record(SUBJECT.but(yaw_deg=45, pitch_deg=-52, blinks_per_s=0))
    steep = (truth["minor_px"] / truth["major_px"]).between(0.33, 0.55) & (truth["visible"] > 0.9)
    errors = errors_px(events, truth)[steep]
    assert len(errors) > 300 and (errors < 2).mean() > 0.97


def test_with_two_eyes_in_view_it_stays_on_one(usual):
    other = record(Subject.draw(32, "right"))
    t_us, x, y, polarity = map(np.append, usual.events.columns, other.events.columns, strict=True)
    x[len(usual.events) :] += 346
    both = Events(t_us, x, y, polarity, 692, 260)[np.argsort(t_us, kind="stable")]
    truths = usual.truth, other.truth.assign(x_px=other.truth["x_px"] + 346)
    assert max((errors_px(both, truth) < 2).mean() for truth in truths) > 0.97


def reflex_errors(seed, offline):
    """Of a 30% reflex: in its amplitude, and in the milliseconds to half of that."""
    dot = Targets(np.array([0, 1]), np.array([8.0, 0]), np.zeros(2), np.zeros(2, bool))
    subject = Subject.draw(seed).steady()
    events, _, _, truth = simulate(subject, dot, 3, 0, frames=False, reflexes=[Reflex(1, 0.3)])
    rows = rows_at(evpupil.track(events, offline=offline), truth["t_us"])
    found, true = (1 - t["major_px"][700:] / t["major_px"][700:1000].mean() for t in (rows, truth))
    lag_ms = (found > found.max() / 2).idxmax() - (true > true.max() / 2).idxmax()
    return abs(found.max() - true.max()), abs(lag_ms)


@pytest.mark.parametrize("offline", [False, True])
def test_a_light_reflex_is_followed_in_amplitude_and_time(offline):
    amplitude, lag_ms = np.median([reflex_errors(seed, offline) for seed in range(31, 36)], axis=0)
    assert amplitude < 0.03 and lag_ms <= 40


@pytest.mark.parametrize(("offline", "largest_px"), [(False, 0.3), (True, 0.1)])
def test_a_fixation_has_no_steps(usual, offline, largest_px):
    events, _, _, truth = usual
    busy = (truth["saccade"] | (truth["closure"] > 0)).rolling(101, 1, center=True).max() > 0
    offsets = rows_at(evpupil.track(events, offline=offline), truth["t_us"])[CENTRE] - truth[CENTRE]
    steps = np.hypot(*offsets.diff()[~busy][500:].to_numpy().T)
    assert len(steps) > 500 and steps.max() < largest_px


def edited_model(path, outputs=None, **facts):
    model = onnx.load(SHIPPED_MODEL)
    stored = json.loads(model.metadata_props[0].value) | facts
    model.metadata_props[0].value = json.dumps({k: v for k, v in stored.items() if v is not None})
    if outputs:
        first = onnx.numpy_helper.from_array(np.arange(outputs), "first")
        model.graph.initializer.append(first)
        whole = model.graph.output.pop().name
        model.graph.node.append(onnx.helper.make_node("Gather", [whole, "first"], ["part"], axis=1))
        model.graph.output.append(onnx.helper.make_tensor_value_info("part", 1, [1, outputs]))
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("offline", [False, True])
def test_a_model_of_format_1_still_runs(usual, tmp_path, offline):
    model = edited_model(tmp_path / "old.onnx", outputs=11, format=1, filter=None)
    assert errors_px(usual.events, usual.truth, model=model, offline=offline).median() < 1


def test_a_damaged_filter_is_named(usual, tmp_path):
    with pytest.raises(InputError, match="filter parameters are damaged"):
        evpupil.track(usual.events, model=edited_model(tmp_path / "bad.onnx", filter={"widest": 1}))
