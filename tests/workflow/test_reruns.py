"""What an edit reruns, asked of Snakemake itself in a finished project."""

import ast
import os
import shutil
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest
import yaml

from evpupil.cli.init import init
from evpupil.typed_settings import merged
from evpupil.workflow.config import resolve
from evpupil.workflow.fingerprints import PACKAGE

TINY = Path(__file__).with_name("tiny.yaml")

# Each of these is a stage with all that must follow it.
REPORT = {"report"}
SCORES = REPORT | {"join_metrics"}
TRACKS = SCORES | {"track_recording", "test_tracker"}
MODEL = TRACKS | {"test_detector"}
DETECTOR = MODEL | {"train_detector"}
FILTER = MODEL | {"fit_filter"}
RETRAINED = FILTER | {"retrain_default"}
E_TRACK = DETECTOR | RETRAINED | {"e_track_samples"}
SAMPLES = DETECTOR | RETRAINED | {"ev_eye_samples"}
DONUTS = SAMPLES | {"donuts"}
ANNOTATIONS = DONUTS | {"annotate"}
CHOICE = ANNOTATIONS | {"choose_frames"}
ANNOTATOR = ANNOTATIONS | {"train_annotator", "test_annotator"}
CNN_LSTM = SCORES | {"train_cnn_lstm", "score_gaze"}
EVENT_FRAMES = CNN_LSTM | {"frame_events", "score_blinks"}
EXTRACTION = REPORT | {"extract_recording", "check_recordings"}
EV_EYE = EXTRACTION | CHOICE | ANNOTATOR | {"score_tobii"}
ANGELOPOULOS = EXTRACTION | EVENT_FRAMES | {"track_recording", "score_saccades"}

# What each setting reruns. A longer key overrides a shorter.
RERUNS = {
    "seed": EV_EYE | E_TRACK | ANGELOPOULOS | {"simulate_ev_eye", "simulate_angelopoulos"},
    "users.ev_eye": CHOICE,
    "users.angelopoulos": E_TRACK,
    "labels": SAMPLES | {"score_blinks"},
    "checks": REPORT | {"check_recordings"},
    "simulated_users.ev_eye": EV_EYE - {"score_tobii"} | {"simulate_ev_eye"},
    "simulated_users.angelopoulos": EXTRACTION | {"simulate_angelopoulos"},
    "simulation": EV_EYE | {"simulate_ev_eye"},
    "annotator": ANNOTATOR,
    "annotation": ANNOTATIONS,
    "samples": CHOICE,
    "split": CHOICE | E_TRACK,
    "donut": DONUTS | E_TRACK,
    "sits.window_events": SAMPLES | E_TRACK,
    "sits.decay": DETECTOR,
    "detector": DETECTOR,
    "detector.pretrained": DETECTOR | {"fetch_encoder"},
    "thesis_detector": MODEL,
    "thesis_tracker": TRACKS,
    "clips": RETRAINED | {"simulate_clips"},
    "default_model": RETRAINED,
    "default_filter": FILTER,
    "adaptation": REPORT,  # Which only lists it among the settings.
    "gaze_simulation": ANGELOPOULOS | {"simulate_angelopoulos"},
    **dict.fromkeys(["event_frames", "blink_box", "gaze_targets"], EVENT_FRAMES),
    **dict.fromkeys(["cnn_lstm", "across_users", "within_user"], CNN_LSTM),
    "comparison.max_recordings": TRACKS | {"score_tobii"},
    "comparison.retrain_default": MODEL - {"track_recording"},
}
OTHER_VALUES = {
    "simulation.eyes": ["right"],
    "simulation.sessions": ["1_0_2"],
    "encoder": "resnet34",
    "decoder_channels": [8, 8, 16],
    "crop_px": 64,
    "adam": "adamw",
    "adamw": "adam",
    "muon": "adam",
    "constant": "cosine",
    "plateau": "cosine",
    "cosine": "constant",
}


def leaves(values, prefix=""):
    for key, value in values.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        elif not (prefix and key in ("seed", "start_from", "traces")):
            yield prefix + key, value


def tiny_config():
    defaults = yaml.safe_load((TINY.parents[2] / "config.yaml").read_text())
    return merged(defaults, yaml.safe_load(TINY.read_text()))


def edits_by_entry():
    """An edit of each setting, under its entry in `RERUNS`."""
    edits = {entry: [] for entry in RERUNS}
    for key, value in leaves(resolve(tiny_config())):
        if "." in key or key == "seed":  # The folders and the scale have tests of their own.
            entry = max((name for name in RERUNS if f"{key}.".startswith(f"{name}.")), key=len)
            edits[entry].append(edited(key, value))
    return edits


def edited(key, value):
    """The overlay that changes one setting to another valid value."""
    known = [name for name in (key, key.split(".")[-1], str(value)) if name in OTHER_VALUES]
    if known:
        value = OTHER_VALUES[known[0]]
    elif isinstance(value, bool):
        value = not value
    elif isinstance(value, list):
        value = [*value, 98 if key.endswith("unseen") else 99]
    elif isinstance(value, float):
        value = value * 0.99 or 0.01
    else:
        value += 1
    return reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), value)


def test_a_second_run_does_nothing(finished):
    outcome = finished.run("results/report.html")
    assert outcome.code == 0 and "Nothing to be done" in outcome.text


@pytest.mark.parametrize(("entry", "edits"), edits_by_entry().items(), ids=RERUNS)
def test_settings_rerun_what_takes_them_and_what_follows(finished, entry, edits):
    """Rules take an entry whole, so one plan serves all its keys, if each changes what they get."""
    config, section = tiny_config(), entry.partition(".")[0]
    before = resolve(config)[section]
    for edit in edits:
        assert resolve(merged(config, edit))[section] != before, edit
    assert set(finished.run("-n", **reduce(merged, edits)).jobs) == RERUNS[entry]


def test_the_costly_stages_are_kept(finished):
    def planned(**config):
        return finished.run("-n", **config).jobs

    tracker = planned(thesis_tracker={"min_score": 0.9})
    assert tracker == {"track_recording": 1, "test_tracker": 1, "join_metrics": 1, "report": 1}
    more = planned(simulated_users={"ev_eye": [1, 2, 44]})
    assert more["simulate_ev_eye"] == more["extract_recording"] == 1


def test_other_data_is_never_answered_with_old_results(finished, tmp_path):
    simulated = finished.folder / "results/simulated/ev_eye"
    same_names = shutil.copytree(simulated, tmp_path / "ev-eye")
    planned = finished.run("-n", ev_eye=str(same_names)).jobs
    assert set(planned) == EV_EYE
    moved = shutil.copytree(finished.config["e_track"], tmp_path / "e-track")
    planned = finished.run("-n", e_track=str(moved)).jobs
    assert set(planned) == E_TRACK
    assert "train_detector" in finished.run("-n", e_track=None).jobs


def test_results_without_snakemakes_record_are_not_trusted(finished, project):
    project.config = finished.config | {"results": str(finished.folder / "results")}
    assert project.run("-n").code == 0
    outcome = project.run("-n", sits={"decay": 0.002})
    assert outcome.code == 1 and "no telling what in it is stale" in outcome.text


def reword(path):
    """Other docstrings, no comments, and another layout."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = "Reworded."
    path.write_text(ast.unparse(tree))


def change(path):
    """Another statement in every function, and another form of every constant at the top."""
    if path.suffix != ".py":
        path.write_text(path.read_text() + "\n")
        return
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body.append(ast.Pass())
    for node in tree.body:
        if isinstance(node, ast.Assign):
            node.value = ast.IfExp(ast.Constant(True), node.value, ast.Constant(None))
    path.write_text(ast.unparse(tree))


GAZE_SCORES = {"score_blinks", "score_gaze", "score_saccades", "score_tobii"}
UNUSED = (
    "cli/*.py plots/*.py io/events/live.py io/tracks/lsl.py "
    "io/events/aedat4.py io/events/evt.py io/events/hdf5.py datasets/ini30.py datasets/three_et.py"
)


@pytest.mark.parametrize(
    ("edit", "files", "rules"),
    [
        (reword, "**/*.py", set()),
        (change, UNUSED, set()),
        (change, "report/templates/page.html report/charts.py", REPORT),
        (change, "datasets/e_track.py", E_TRACK | {"score_blinks"}),
        (change, "learning/thesis/pupil_unet.py", DETECTOR),
        (change, "tracking/thesis/updater.py", MODEL | {"score_blinks"}),
        (change, "tracking/default/tracker.py", FILTER | GAZE_SCORES),
        (change, "io/events/text.py", EV_EYE | {"simulate_ev_eye"}),  # Loaded by name.
        (change, "io/events/aerdat.py", ANGELOPOULOS | {"simulate_angelopoulos"}),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_code_counts_by_what_a_script_can_reach(finished, tmp_path, edit, files, rules):
    """In a fresh copy of the package and the workflow, as after installing again."""
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(PACKAGE, tmp_path / "lib/evpupil", ignore=ignore)
    for path in package.rglob("*"):
        path.touch()
    init(tmp_path / "workflow")
    for pattern in files.split():
        assert [edit(path) for path in package.glob(pattern)]
    summary = subprocess.run(
        [
            *(sys.executable, "-m", "snakemake", "-j8", "--summary", "--configfile", TINY),
            *("-s", tmp_path / "workflow/Snakefile", "--config"),
            f"e_track={finished.config['e_track']}",
        ],
        cwd=finished.folder,
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        text=True,
        check=True,
    )
    rows = [line.split("\t") for line in summary.stdout.splitlines() if line.count("\t") >= 5]
    pending = {row[2] for row in rows if row[-1] == "update pending"}
    assert len(rows) > 10
    assert pending == rules
