"""Real runs of the workflow, or of its first stages."""

import os
import shutil

import pandas as pd
import pytest
from raw_datasets import write_defective_tree

from evpupil import open_samples, read_events
from evpupil.datasets import three_et
from evpupil.datasets.recording import Recording
from evpupil.io import write_events
from evpupil.tracking.models import Model


@pytest.fixture
def simulated(finished):
    return finished.folder / "results/simulated/ev_eye"


def refusal(outcome):
    assert outcome.code == 1 and "Traceback" not in outcome.text, outcome.text
    return outcome.text


def test_every_stage_reaches_the_metrics_and_the_report(finished):
    results = finished.folder / "results"
    metrics = pd.read_csv(results / "metrics.csv")
    pooled = metrics[metrics["user"] == "all"]
    scored = set(pooled[["dataset", "task", "method"]].itertuples(index=False, name=None))
    assert scored >= {
        ("ev_eye", "annotator", "unet"),
        *(("ev_eye", "tracker", method) for method in ("default", "retrained", "thesis")),
        *((dataset, "detector", "thesis") for dataset in ("ev_eye", "e_track")),
    }
    assert (metrics["simulated"] == (metrics["dataset"] != "e_track")).all()
    assert "train_annotator" in (results / "report.html").read_text("utf-8")
    assert not list(results.glob("checkpoints/*")) + list(results.rglob(".partial*"))


def test_samples_are_the_same_at_any_j(finished, project):
    shutil.copytree(finished.folder, project.folder)
    project.config = finished.config
    assert "annotate" in project.run("samples", "-j1", "--forcerun", "choose_frames").jobs
    first, second = (run.folder / "results/samples/ev_eye" for run in (finished, project))
    index = pd.read_parquet(first / "index.parquet")
    assert len(index) and index.equals(pd.read_parquet(second / "index.parquet"))
    for shard in first.glob("*.npy"):
        assert shard.read_bytes() == (second / shard.name).read_bytes()


def test_a_plain_folder_goes_to_samples_models_and_the_report(finished, project, real, tmp_path):
    for clip, stem in {"7_3": "Zoë K./take 1.5", "5_1": "李-2/{a}"}.items():
        source, stem = real / "3et-plus/train" / clip, tmp_path / "my data" / stem
        stem.parent.mkdir(parents=True)
        events = read_events(source / f"{clip}.h5")
        write_events(f"{stem}.parquet", [events[: events.t_us.searchsorted(1_000_000)]])
        three_et.read_labels(source / "label.txt")[:100].to_csv(f"{stem}.labels.csv", index=False)
    shutil.copytree(finished.folder, project.folder)
    project.config = finished.config
    jobs = project.run("results/report.html", own_data=str(tmp_path / "my data")).jobs
    assert jobs["extract_recording"] == 2 and "annotate" not in jobs

    results = project.folder / "results"
    splits = open_samples(results / "samples/own_data").index.groupby("participant")["split"]
    assert splits.agg(set).to_dict() == {
        "Zoë K.": {"train", "validation", "seen"},
        "李-2": {"unseen"},
    }
    for file, kind in {"pupil_unet": "pupil_unet", "retrained": "default"}.items():
        assert Model(results / f"models/{file}.onnx", kind).metadata["trained_on"]["own_data"] > 0
    metrics = pd.read_csv(results / "metrics.csv").query("dataset == 'own_data'")
    unseen = metrics[metrics["protocol"] == "unseen"]
    assert set(unseen["user"]) == {"李-2", "all"} and {"detector", "tracker"} <= set(unseen["task"])
    assert "李-2" in (results / "report.html").read_text("utf-8")


def test_a_tree_with_every_defect_is_extracted(simulated, project, tmp_path):
    clean = shutil.copytree(simulated, tmp_path / "clean", ignore=shutil.ignore_patterns("user44*"))
    write_defective_tree(clean, root := tmp_path / "EV Eye {1}")
    project.config = {"ev_eye": str(root), "simulated_users": {"angelopoulos": []}}
    outcome = project.run("extract", results="my results")
    assert outcome.jobs["extract_recording"] == 9
    assert "without the unreadable part of ev_eye user8_left_2_0_1" in outcome.text
    table = pd.read_csv(project.folder / "my results/extracted/ev_eye.csv")
    assert table.loc[table["events"] == 0, "user"].tolist() == [8, 9]

    (events,) = root.glob("raw_data/Data_davis/user4/**/events.txt")
    events.write_text("<html>Download failed</html>\n")
    assert project.run("extract", "-n", results="my results").jobs["extract_recording"] == 1
    assert "2 of 9 recordings cannot be read" in refusal(
        project.run("extract", results="my results")
    )


def test_the_cache_serves_each_recording_its_own_result(simulated, project, tmp_path):
    root = shutil.copytree(simulated, tmp_path / "ev-eye")
    (cache := tmp_path / "cache").mkdir()
    project.config = {"ev_eye": str(root), "simulated_users": {"angelopoulos": []}}

    def extract(directory):
        """The recordings' numbers of events, and the users who were not found in the cache."""
        project.folder, results = tmp_path / directory, tmp_path / directory / directory
        environment = {"SNAKEMAKE_OUTPUT_CACHE": str(cache)}
        assert project.run("extract", "--cache", environment=environment, results=directory).jobs
        recordings = [Recording(path) for path in results.glob("extracted/ev_eye/*")]
        ran = sorted(path.stem for path in results.glob("logs/extract_recording/*/*.json"))
        return {int(r.participant): len(r.events()) for r in recordings}, ran

    counts, ran = extract("first")
    assert len(ran) == 2 and counts[1] != counts[44]
    assert extract("second") == (counts, [])
    (events,) = root.glob("raw_data/Data_davis/user44/**/events.txt")
    before = events.stat()
    events.write_text("".join(events.read_text().splitlines(keepends=True)[:100]))
    os.utime(events, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert extract("third") == ({1: counts[1], 44: 100}, ["user44_left_2_0_1"])


def test_bad_input_gets_a_message(project, tmp_path):
    (tmp_path / "download").mkdir()
    (tmp_path / "download/raw_data.rar").touch()
    assert "unopened archives" in refusal(project.run("-n", ev_eye=str(tmp_path / "download")))
    (tmp_path / "download/user1/left/session_1_0_2/frames").mkdir(parents=True)
    assert "partly unpacked" in refusal(project.run("-n", ev_eye=str(tmp_path / "download")))
    assert "does not exist" in refusal(project.run("-n", three_et="nowhere"))
    assert "Did you mean sits.decay?" in refusal(project.run("-n", sits={"decai": 1}))
    assert "needs E-Track" in refusal(project.run("weights", "-n"))


def test_the_weights_that_ship_learn_from_clips_and_e_track_alone(finished):
    outcome = finished.run("weights", "-n", "--forceall")
    assert set(outcome.jobs) == {"simulate_clips", "e_track_samples", "train_default", "weights"}
