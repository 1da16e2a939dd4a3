"""The lines of a text table as people save it, for event files and small tables alike."""

import csv
import re

COMMENT_MARKS = "#%"
COMMENT = r"(?!#N/A|#[A-Z/0]+[!?])[#%][^\r\n]*"
"""A spreadsheet's #N/A or #VALUE! is a bad cell, which must not pass for a comment."""
SPACES = " "
"""As a separator, any run of spaces and tabs."""

_BOOLEANS = {"true": 1, "false": 0}


def separator_of(line: str) -> str:
    """The comma comes last because, beside any other separator, it is a decimal mark."""
    return next((mark for mark in ";\t|," if mark in line.strip()), SPACES)


def is_remark(line: str) -> bool:
    """Whether a line is a comment, is empty, or has only separators."""
    text = line.lstrip(' \t;|,"\r\n')
    return not text or (text[0] in COMMENT_MARKS and bool(re.match(COMMENT, text)))


def split(line: str, separator: str) -> list[str]:
    """A line's fields, without quotes or padding."""
    if separator == SPACES:
        # A unit in brackets belongs to the name before it.
        line = " ".join(re.sub(r"\s+(?=[(\[])", "", line).split())
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        fields = [line]
    return [field.strip() for field in fields]


def to_number(field: str) -> int | float:
    """A whole number, a decimal with a point or a comma, or a boolean. Else `ValueError`."""
    try:
        return int(field)
    except ValueError:
        word = field.lower().replace(",", ".").replace("\u2212", "-")
        return _BOOLEANS[word] if word in _BOOLEANS else float(word)
