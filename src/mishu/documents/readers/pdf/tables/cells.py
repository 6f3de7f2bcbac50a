"""A table on one page, and what its cells hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mishu.documents.headers import Grid
from mishu.documents.readers.pdf.lines import Placed, Text
from mishu.documents.spacing import unwrap

LEADER = re.compile(r"(?: ?[.·…]){4,}| \.{2,}$")
_GROUPED_NUMBER = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+\.\d+%")
_VALUE = re.compile(
    r"[-+−–—±<>≤≥~(（\[$¥￥€£#*†‡ ]*(?:\.?\d[-−–—+~\d,.:/%‰*†‡±()（）\]$ ]*[a-zA-Z万亿元天人次个]{0,2})?"
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-–/]\d{2,4})?")


@dataclass(frozen=True, slots=True)
class Table(Placed):
    rows: Grid
    column_edges: list[float]
    starts_bold: bool
    is_ruled: bool


def is_value(text: str) -> bool:
    """Whether a cell holds a number, a range or a date, or the dash that stands for none."""
    return 0 < len(text) < 40 and bool(_VALUE.fullmatch(text))


def is_quantity(text: str) -> bool:
    """Years do not count, because they so often head columns."""
    return is_value(text) and any(map(str.isdigit, text)) and not _YEAR.fullmatch(text)


def cell_text(lines: Sequence[Text]) -> str:
    texts = [LEADER.sub("", line.text) for line in lines]
    return "".join(texts) if is_wrapped_number(lines) else unwrap(texts, hyphenated=True)


def is_wrapped_number(lines: Sequence[Text]) -> bool:
    return (
        len(lines) == 2
        and len(lines[1].text) < len(lines[0].text)
        and bool(_GROUPED_NUMBER.fullmatch(lines[0].text + lines[1].text))
    )
