"""The table of `evpupil.quality` as a page that needs no network and runs no script."""

import os
from html import escape
from typing import Any

import pandas as pd

from evpupil.files import atomic_path
from evpupil.gaze.quality import concerns
from evpupil.plots import MARK

_MEASURES = {
    "duration_s": ("Duration", "s", ",.0f"),
    "data_loss": ("Data loss", "with blinks", ".1%"),
    "blinks_per_min": ("Blinks", "a minute", ".1f"),
    "confidence": ("Confidence", "median", ".2f"),
    "rms_px": ("Precision", "RMS, px", ".3f"),
    "sd_px": ("Precision", "SD, px", ".3f"),
    "rms_deg": ("Precision", "RMS, &deg;", ".3f"),
    "sd_deg": ("Precision", "SD, &deg;", ".3f"),
    "calibration_error_deg": ("Calibration", "error, &deg;", ".2f"),
    "pupil_px": ("Pupil", "px", ".1f"),
    "pupil_mm": ("Pupil", "mm", ".1f"),
    "size_doubt": ("Size in doubt", "of the time", ".0%"),
}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><!-- {mark} -->
<meta name="viewport" content="width=device-width"><title>Track quality</title>
<style>
body {{ font: 14px/1.4 system-ui, sans-serif; margin: 2em; color: #222; background: #fff }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .4em .6em; text-align: right; border-top: 1px solid #ddd }}
thead th {{ position: sticky; top: 0; background: #fff; border: 0; white-space: nowrap }}
small {{ display: block; font-weight: normal; color: #666 }}
.text {{ text-align: left }}
tbody th {{ max-width: 22em; min-width: 9em; overflow-wrap: anywhere }}
.bar {{ height: 3px; margin-left: auto; background: #7aa6c8 }}
.bad {{ background: #fde8e4; font-weight: bold }}
.bad .bar {{ background: #b3261e }}
.why {{ text-align: left; border: 0; padding-top: 0; color: #b3261e }}
p {{ max-width: 60em }}
</style>
<h1>Track quality</h1>
<p>{flagged} of {count} tracks need a second look{order}.</p>
<table><thead><tr><th class="text">Track<th class="text">Eye{header}</thead>
<tbody>
{rows}
</tbody></table>
<p><small>Bars compare the rows within a column. Precision is that of the steadier spells. The size
is in doubt while the tracker is unsure, and within a second of a jump that no pupil can make.
Degrees and millimetres need a calibration.</small></p>
</html>
"""


def write_quality_page(path: str | os.PathLike[str], table: pd.DataFrame, source: str = "") -> None:
    """Flagged rows come first. Columns that no track has are left out.

    Args:
        source: Stored with `MARK`, to recognise the page by.
    """
    flagged = table["flags"].fillna("") != ""
    largest = table[list(_MEASURES)].max().dropna()
    rows = pd.concat([table[flagged], table[~flagged]]).fillna({"eye": "", "flags": ""})
    page = _PAGE.format(
        mark=escape(MARK + source),
        flagged=table.loc[flagged, "track"].nunique(),
        count=table["track"].nunique(),
        order=", and come first" if flagged.any() else "",
        header="".join("<th>{}<small>{}</small>".format(*_MEASURES[c]) for c in largest.index),
        rows="\n".join(_row(row, largest) for row in rows.to_dict("records")),
    )
    with atomic_path(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def _row(row: dict[Any, Any], largest: pd.Series) -> str:
    bad = concerns(row)
    html = f'<tr><th class="text">{escape(str(row["track"]))}<td class="text">{escape(row["eye"])}'
    for name in largest.index:
        html += '<td class="bad">' if name in bad else "<td>"
        if pd.notna(value := row[name]):
            bar = f'<div class="bar" style="width: {value / (largest[name] or 1):.0%}"></div>'
            html += format(value, _MEASURES[name][2]) + bar
    if row["flags"]:
        html += f'<tr><td class="why" colspan="{len(largest) + 2}">{escape(row["flags"])}'
    return html
