"""The models, and how their training went."""

from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

from evpupil.report import charts, words
from evpupil.report.sources import Results
from evpupil.report.tables import Table
from evpupil.tracking.methods import METHODS, find_method
from evpupil.tracking.models import Model


def build(results: Results) -> dict[str, Any]:
    histories = {kind: pd.read_csv(path) for kind, path in results.sources.histories.items()}
    histories = {kind: history for kind, history in histories.items() if len(history)}
    rows = [
        _describe(f"{name.capitalize()} model, as shipped", Model(m.model, m.model_kind), None)
        for name in METHODS
        if (m := find_method(name)).model
    ]
    for kind, path in results.sources.models.items():
        rows.append(_describe(words.name("model", kind), Model(path, kind), histories.get(kind)))
    head = ["Model", "Parameters", "File (MB)", "Epochs", "Kept", "Training", "SHA-256"]
    return {"models": Table(head, rows), "curves": _curves(histories) if histories else None}


def _describe(name: str, model: Model, history: pd.DataFrame | None) -> list[str]:
    course = [words.NOTHING] * 3
    if history is not None:
        kept = history.loc[history["best"], "epoch"].max()
        course = [str(len(history)), words.count(kept), words.duration(history["seconds"].sum())]
    size = f"{model.path.stat().st_size / 1e6:.2f}"
    return [name, words.count(model.metadata["parameters"]), size, *course, model.digest[:12]]


def _curves(histories: dict[str, pd.DataFrame]) -> str:
    figure, all_axes = charts.panels(len(histories), height=2.4)
    colour = charts.TEAL
    for axes, (kind, history) in zip(all_axes, histories.items(), strict=True):
        checks, kept = history.dropna(subset="validation_loss"), history[history["best"]]
        axes.plot(history["epoch"], history["train_loss"], ".-", c=charts.GREY, label="training")
        axes.plot(checks["epoch"], checks["validation_loss"], ".-", c=colour, label="validation")
        axes.plot(
            kept["epoch"], kept["validation_loss"], "o", c=colour, ms=9, mfc="none", label="kept"
        )
        axes.set(title=words.name("model", kind), xlabel="Epoch", ylabel="Loss")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return charts.finish(figure)
