import json
import os
import re
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from evpupil.evaluation.detector import score_detectors
from evpupil.evaluation.tables import Scorecard, Trial
from evpupil.evaluation.tracker import score_trackers
from evpupil.metrics import Score
from evpupil.report import words
from evpupil.report.graph import lay_out
from evpupil.report.tables import Table
from evpupil.samples.shards import write_samples

AWKWARD = '<b id="user-text">$x_{1$ & "y"</b>'
CAVEAT = "no real recording with gaze targets was at hand"
EDGES = [
    ("extract", "samples"),
    ("samples", "train"),
    ("extract", "track"),
    ("fetch", "train"),
    ("train", "track"),
    ("extract", "frames"),
    ("frames", "report"),
    ("track", "report"),
]

# Opens every fold of the report, at two widths, and writes down what the browser made of it.
PROBE = """<iframe src="report.html" height="800"></iframe><pre></pre><script>
onload = () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument;
  const all = (selector) => [...page.querySelectorAll(selector)];
  all("details").forEach((fold) => (fold.open = true));
  document.querySelector("pre").textContent = JSON.stringify({
    charts: all("img").map((image) => image.naturalWidth),
    overflow: [1300, 400].map((width) => {
      frame.width = width;
      return page.documentElement.scrollWidth - page.documentElement.clientWidth;
    }),
    dead_links: all("a").filter((link) => !page.querySelector(link.hash)).length,
    requests: frame.contentWindow.performance.getEntriesByType("resource").length,
    injected: all("#user-text, script").length,
    styled: frame.contentWindow.getComputedStyle(all(".banner")[0]).color,
  });
};</script>"""


def write_gaze(folder):
    card, labels = Scorecard(), {"dataset": "ev_eye", "simulated": True, "user": 2}
    for method, mse in (("cnn_lstm", 0.0123), ("cnn_lstm_no_skip", 0.0456), ("centre", 0.1789)):
        scores = {"mse": Score(mse, 70), "error_deg": Score(3, 70), "step_ms": Score(0.1, 9)}
        card.add(Trial("ev_eye", True, "gaze", method, "within_user", "target"), scores, 2)
    card.skip("ev_eye", "gaze", f"Data_tobii/{AWKWARD}/gazedata is missing.")
    times = pd.DataFrame({"t_us": [0, 5000, 9000], **labels})
    card.write(
        folder,
        traces=times.assign(method=["target", "cnn_lstm", "calibrated"], x_px=5.0, y_px=7.0),
        saccades=times.assign(source="tracked", amplitude_deg=5.0, peak_velocity_deg_s=200.0),
        blinks=times.assign(
            recording=AWKWARD,
            box_events=[1, 9, 2],
            threshold=5,
            box_rule=[False, True, False],
            default=False,
            closed=[0, 1, np.nan],
        ),
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory, world, disguise, save_track, render):
    folder = tmp_path_factory.mktemp("report")
    faulty = {"errors": {"masks": AWKWARD}, "notes": [AWKWARD], "skipped": {"frames": AWKWARD}}
    odd = disguise(world.recordings[1], folder / "odd", name=AWKWARD, user=AWKWARD, **faulty)
    recordings, truth = [*world.folders, odd.folder], odd.truth()
    tracks = [
        save_track(folder, odd, truth.assign(x_px=truth["x_px"] + shift), method)
        for method, shift in (("default", 0.37), ("thesis", 6.54), ("a newcomer", 1.23))
    ]
    score_trackers(recordings, tracks, world.samples, None, 5000, folder / "tracker")
    score_detectors(world.samples, recordings, {"default": None}, None, folder / "detector")
    write_gaze(folder / "gaze")
    history = {"epoch": [1, 2], "train_loss": [2, 1], "validation_loss": [np.nan, 1], "seconds": 1}
    pd.DataFrame(history | {"best": [False, True]}).to_csv(folder / "history.csv")
    evaluations = [folder / name for name in ("tracker", "detector", "gaze")]
    histories = {"pupil_unet": folder / "history.csv"}
    return render(folder, recordings, world.samples, evaluations, histories, EDGES, AWKWARD)


def section(page, name):
    return re.search(f'<section id="{name}">.*?</section>', page.read_text(), re.DOTALL)[0]


def test_the_summary_has_every_tracker_registered_or_not_and_says_that_the_data_is_simulated(
    report,
):
    summary = section(report, "summary")
    assert re.search(r">default</td><td>0\.37</td><td>100\.0<", summary)
    assert re.search(r">thesis</td><td>6\.54</td><td>0\.0<", summary)
    assert re.search(r">a newcomer</td><td>1\.23<", summary)
    assert "Simulated data only" in report.read_text()
    assert "hand label" not in report.read_text()


def test_every_simulated_gaze_figure_carries_the_caveat(report):
    gaze = section(report, "gaze")
    ours = [figure for figure in gaze.split("<figure>")[1:] if "Quoted from" not in figure]
    assert len(ours) == 6 and all(CAVEAT in figure for figure in ours)
    assert "0.0123" in gaze and "gazedata is missing" in gaze


def test_the_page_is_one_file_and_users_text_stays_text(report):
    page = report.read_text()
    addresses = re.findall(r'(?:src|href)="([^"]*)"|url\(([^)]*)\)', page)
    assert addresses and all("".join(a).startswith(("data:", "#")) for a in addresses)
    assert "<b id=" not in page and "&lt;b id=" in section(report, "checks")


def test_the_page_in_a_browser(report, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    (probe := report.with_name("probe.html")).write_text(PROBE)
    offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [chromium, "--headless", "--disable-background-networking", *offline]
    command += ["--no-sandbox"] * (os.geteuid() == 0)  # Its sandbox refuses to run as root.
    command += [f"--user-data-dir={tmp_path}", "--allow-file-access-from-files", "--dump-dom"]
    dom = subprocess.run([*command, probe.as_uri()], capture_output=True, check=True, timeout=120)
    seen = json.loads(re.search(rb"<pre>(.*?)</pre>", dom.stdout)[1])

    charts = seen.pop("charts")
    assert len(charts) >= 10 and min(charts) > 0
    white = "rgb(255, 255, 255)"
    assert seen == {
        "overflow": [0, 0],
        "dead_links": 0,
        "requests": 0,
        "injected": 0,
        "styled": white,
    }


def test_388_real_recordings_with_nothing_to_score_give_a_short_page(
    tmp_path, world, disguise, render
):
    facts = {"simulated": False, "skipped": {"labels": "no label file"}}
    recordings = [
        disguise(
            world.recordings[0], tmp_path / str(n), ["*.parquet", "*.npz"], name=f"r{n}", **facts
        )
        for n in range(388)
    ]
    card = Scorecard()
    for recording in recordings:
        card.skip("ev_eye", "gaze", f"{recording.name} has no gazedata.")
    card.write(tmp_path / "gaze")
    write_samples(tmp_path / "samples", [])
    folders = [recording.folder for recording in recordings]
    page = render(tmp_path, folders, [tmp_path / "samples"], [tmp_path / "gaze"]).read_text()

    unfolded = re.sub(r"</summary>.*?</details>", "", page, flags=re.DOTALL)
    assert "r387 has no gazedata" in page and "r387" not in unfolded
    assert "Nothing was scored on unseen users" in page
    assert 'class="badge"' not in page and CAVEAT not in page


def test_rules_never_overlap_and_implied_edges_are_left_out():
    drawing = lay_out(EDGES)
    boxes = {box.name: box for box in drawing.boxes}
    assert len(drawing.paths) == len(EDGES) - 1
    assert all(boxes[start].y < boxes[end].y for start, end in EDGES)
    for a, b in combinations(drawing.boxes, 2):
        assert a.y != b.y or abs(a.x - b.x) > (a.width + b.width) / 2


def test_a_label_spans_only_rows_of_its_own_group():
    rows = [["a", "x", "m", 1], ["a", "x", "m", 1], ["a", "y", "m", 1], ["b", "y", "m", 1]]
    heights = [[height for _, height in row] for row in Table([], rows, labels=3).merged()]
    assert heights == [[3, 2, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1], [1, 1, 1, 1]]


def test_a_share_with_a_failure_never_reads_100():
    assert [words.number("p5", value) for value in (99.99, 100, 50)] == ["99.9", "100.0", "50.0"]
