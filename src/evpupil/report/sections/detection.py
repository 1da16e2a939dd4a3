"""The annotator's and the detectors' accuracy, with their best and worst cases."""

from typing import Any

import pandas as pd

from evpupil.evaluation.detector import SAMPLE
from evpupil.evaluation.ellipse_scores import FOUND, REFERENCE
from evpupil.report import charts, pictures
from evpupil.report.sources import Results
from evpupil.report.tables import CENTRE_COLUMNS, groups, headline_rows, score_table

_COLUMNS = CENTRE_COLUMNS | {"dice": "Dice", "iou": "IoU"}
_TIMED = _COLUMNS | {"latency_ms": "Time (ms)", "n:p5": "n"}


def build(results: Results) -> dict[str, Any]:
    detections = headline_rows(results.detail("detections"))
    keys = ["dataset", "reference", "protocol", "method"]
    users = results.by_user(task="detector")
    return {
        "annotator": score_table(
            results.pooled(task="annotator"), ["dataset", "reference"], _COLUMNS | {"n:p5": "n"}
        ),
        "detectors": score_table(results.pooled(task="detector"), keys, _TIMED),
        "users": score_table(users, [*keys[:3], "user", "method"], _TIMED),
        "user_dots": charts.user_dots(users),
        "curves": charts.by_dataset(detections.assign(n=1), charts.error_curves, "reference"),
        "galleries": [
            (labels, _extremes(results, rows))
            for labels, rows in groups(detections, "dataset", "reference", "protocol", "method")
        ],
    }


def _extremes(results: Results, detections: pd.DataFrame) -> list[pictures.Tile]:
    """The best and the median case, the two worst, and the first miss if there is one."""
    found = detections.dropna(subset="error_px").sort_values("error_px", kind="stable")
    middle = len(found) // 2
    cases = {
        "best": found[:1],
        "median": found[middle : middle + 1],
        "2nd worst": found[-2:-1],
        "worst": found[-1:],
        "a miss": detections[detections["error_px"].isna()][:1],
    }
    tiles = []
    for name, case in cases.items():
        for _, row in case.iterrows():
            image = pictures.surface(case.filter(SAMPLE).merge(results.index), results.run.config)
            error = "" if pd.isna(row["error_px"]) else f", {row['error_px']:.2f} px"
            caption = f"{name}{error}, user {row['user']}"
            tiles.append(pictures.tile(image, caption, reference=row[REFERENCE], found=row[FOUND]))
    return tiles
