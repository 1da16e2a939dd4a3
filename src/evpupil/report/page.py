"""The stage that writes the report."""

from pathlib import Path

import jinja2
import matplotlib.style

from evpupil.files import write_text
from evpupil.report import charts
from evpupil.report.sections import (
    blinks,
    checks,
    detection,
    gaze,
    provenance,
    samples,
    summary,
    tracking,
    training,
)
from evpupil.report.sources import Results, Run, Sources
from evpupil.report.words import Origin

_SECTIONS = (summary, checks, samples, training, detection, tracking, blinks, gaze, provenance)


def write_report(sources: Sources, run: Run, output: Path) -> None:
    """Write one HTML file that needs no other, no network and no script."""
    results = Results(sources, run)
    with matplotlib.style.context(["default", charts.STYLE]):
        content = {part.__name__.rpartition(".")[2]: part.build(results) for part in _SECTIONS}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evpupil.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["origin"] = lambda value: isinstance(value, Origin)
    page = environment.get_template("page.html").render(content, config=run.config)
    write_text(output, page)
