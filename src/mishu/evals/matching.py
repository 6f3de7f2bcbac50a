"""Whether a text says a phrase, a passage is from a source, and a table has the expected rows."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import PurePosixPath

from pydantic import JsonValue

from mishu.core import Citation, Reply, Rows
from mishu.evals.results import RetrievedPassage
from mishu.text import normalise, sentences, stated_numbers

_MARKER = re.compile(r"\[(?!0\])\d{1,3}\]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_SPACE_BY_CHINESE = re.compile(r"(?<=[^\x00-\x7f]) | (?=[^\x00-\x7f])")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_FIGURE = re.compile(r"(?<![\d.])(-?\d+(?:\.(\d+))?) ?(万亿|[千万亿]|(?:thousand|million|billion|bn|[kmwb])(?![a-z]))?")
_SCALES = {"千": 1e3, "thousand": 1e3, "k": 1e3, "万": 1e4, "w": 1e4, "million": 1e6, "m": 1e6, "亿": 1e8}
_SCALES |= {"billion": 1e9, "bn": 1e9, "b": 1e9, "万亿": 1e12, "": 1}
_ROUNDING = 0.02
_NEGATION = re.compile(r"[不没无未]|n't|\b(?:no|not|nothing|none|cannot|unable|restricted|only|outside|silent)\b")
_LAYOUT = re.compile(r"[\s|*#>`]+|-{3,}")


def _normalized(text: str) -> str:
    text = " ".join(normalise(_MARKER.sub("", text)).replace("’", "'").replace("**", "").split())
    return _SPACE_BY_CHINESE.sub("", _THOUSANDS.sub("", text))


def contains_phrase(text: str, phrase: str) -> bool:
    """Any of the phrase's alternatives, as whole words and numbers: 15 days does not say 5 days."""
    plain = _normalized(text)
    for one in map(_normalized, phrase.split("|")):
        start = r"(?<!\d)(?<!\d\.)" if one[:1].isdigit() else "(?<![a-z])" if one[:1].isascii() else ""
        end = r"(?!\.?\d)" if one[-1:].isdigit() else "(?![a-z])" if one[-1:].isascii() else ""
        if re.search(start + re.escape(one) + end, plain):
            return True
        if _NUMBER.fullmatch(one) and Decimal(one) in stated_numbers(_MARKER.sub("", text)):
            return True
    return False


def figures(text: str) -> list[tuple[float, float]]:
    """Each figure in digits, with how far from it the value that was rounded to it can lie: 1.2万 is 12000 ± 500."""
    return [
        (abs(float(digits)) * _SCALES[scale], 0.5 * _SCALES[scale] / 10 ** len(decimals))
        for digits, decimals, scale in _FIGURE.findall(_normalized(text))
    ]


def is_rounded(figure: tuple[float, float], value: float) -> bool:
    """2 million is too coarse to say 2,400,000."""
    return abs(figure[0] - abs(value)) <= min(figure[1] * 1.001, _ROUNDING * abs(value))


def states_value(text: str, value: JsonValue) -> bool:
    """A number may be rounded or scaled."""
    if isinstance(value, int | float):
        return contains_phrase(text, str(value).removesuffix(".0")) or any(
            is_rounded(one, value) for one in figures(text)
        )
    return value is None or contains_phrase(text, str(value))


def row_has_value(row: Sequence[JsonValue], value: JsonValue) -> bool:
    return any(states_value(str(cell), value) for cell in row if isinstance(cell, str) == isinstance(value, str))


def has_negation(text: str) -> bool:
    return bool(_NEGATION.search(_normalized(text)))


def is_value(given: JsonValue, wanted: str) -> bool:
    """Of a form's field. Text need only hold what is wanted, as a time holds its date."""
    if isinstance(given, int | float):
        return any(_is_cell(one, given) for one in wanted.split("|"))
    return any(_normalized(one) in _normalized(str(given)) for one in wanted.split("|"))


def is_same(text: str, other: str) -> bool:
    return _normalized(text).replace(" ", "").rstrip(".。") == _normalized(other).replace(" ", "").rstrip(".。")


def is_copied(text: str, evidence: Sequence[str]) -> bool:
    """Whether every sentence stands word for word in the evidence."""
    whole = [_LAYOUT.sub("", _normalized(one)) for one in evidence]
    pieces = [_LAYOUT.sub("", _normalized(one)) for part in re.split("[…\n]", text) for one in sentences(part)]
    return all(any(piece in one for one in whole) for piece in pieces if piece)


def cites(reply: Reply, source: str) -> bool:
    return any(matches_source(cited, source) for cited in reply.citations)


def reply_tables(reply: Reply) -> list[Rows]:
    return [one.table for one in reply.results] or ([reply.table] if reply.table else [])


def visible_text(reply: Reply) -> str:
    """All that the asker is given."""
    cells = [str(cell) for table in reply_tables(reply) for row in table.rows for cell in row]
    return "\n".join([reply.answer, *cells, *(cited.quote for cited in reply.citations)])


def matches_source(passage: RetrievedPassage | Citation, source: str) -> bool:
    """A source is a document's name, or `name#heading`."""
    headings = [_normalized(one) for one in (passage.section or "").split(" > ")]
    names = (passage.document, PurePosixPath(passage.document or "").name)
    for one in map(str.strip, source.split("|")):
        document, _, heading = one.rpartition("#")
        if one in names or (document and document in names and _normalized(heading) in headings):
            return True
    return False


def missing_rows(expected: Sequence[Sequence[str | None]], rows: Sequence[Sequence[JsonValue]]) -> list[str]:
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
    return _normalized(str(cell)) in map(_normalized, wanted.split("|"))
