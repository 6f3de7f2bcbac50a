"""Whether a text says a phrase, a passage is from a source, and a table has the expected rows."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import PurePosixPath

from pydantic import JsonValue

from mishu.evals.results import Passage
from mishu.text import normalise, sentences, stated_numbers

_MARKER = re.compile(r"\[\d{1,3}\]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_SPACE_BY_CHINESE = re.compile(r"(?<=[^\x00-\x7f]) | (?=[^\x00-\x7f])")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_LAYOUT = re.compile(r"[\s|*#>`]+|-{3,}")


def _plain(text: str) -> str:
    text = " ".join(normalise(_MARKER.sub("", text)).split())
    return _SPACE_BY_CHINESE.sub("", _THOUSANDS.sub("", text))


def says(text: str, phrase: str) -> bool:
    """Any of the phrase's alternatives, as whole words and numbers: 15 days does not say 5 days."""
    plain = _plain(text)
    for one in map(_plain, phrase.split("|")):
        start = r"(?<!\d)(?<!\d\.)" if one[:1].isdigit() else "(?<![a-z])" if one[:1].isascii() else ""
        end = r"(?!\.?\d)" if one[-1:].isdigit() else "(?![a-z])" if one[-1:].isascii() else ""
        if re.search(start + re.escape(one) + end, plain):
            return True
        if _NUMBER.fullmatch(one) and Decimal(one) in stated_numbers(_MARKER.sub("", text)):
            return True
    return False


def is_same(text: str, other: str) -> bool:
    return _plain(text).replace(" ", "").rstrip(".。") == _plain(other).replace(" ", "").rstrip(".。")


def is_copied(text: str, evidence: Sequence[str]) -> bool:
    """Whether every sentence stands word for word in the evidence."""
    whole = [_LAYOUT.sub("", _plain(one)) for one in evidence]
    pieces = [_LAYOUT.sub("", _plain(one)) for part in re.split("[…\n]", text) for one in sentences(part)]
    return all(any(piece in one for one in whole) for piece in pieces if piece)


def is_from(passage: Passage, source: str) -> bool:
    """A source is a document's name, or `name#heading`."""
    headings = [_plain(one) for one in (passage.section or "").split(" > ")]
    names = (passage.document, PurePosixPath(passage.document or "").name)
    for one in map(str.strip, source.split("|")):
        document, _, heading = one.rpartition("#")
        if one in names or (document and document in names and _plain(heading) in headings):
            return True
    return False


def rows_lacking(expected: Sequence[Sequence[str | None]], rows: Sequence[Sequence[JsonValue]]) -> list[str]:
    """The order of rows is free, and each row of the table serves once."""
    left, lacking = list(rows), []
    for wanted in expected:
        match = next((row for row in left if len(row) == len(wanted) and all(map(_is_cell, wanted, row))), None)
        if match is None:
            lacking.append(", ".join(map(str, wanted)))
        else:
            left.remove(match)
    return lacking


def _is_cell(wanted: str | None, cell: JsonValue) -> bool:
    if wanted is None or cell is None:
        return wanted is cell
    if isinstance(cell, int | float):
        try:
            return math.isclose(float(wanted), cell, rel_tol=0, abs_tol=0.005)
        except ValueError:
            return False
    return _plain(str(cell)) in map(_plain, wanted.split("|"))
