"""What OCR finds in a picture. Measures are in pixels, once the picture is upright and straight."""

import re
from calendar import monthrange
from collections.abc import Sequence
from typing import NamedTuple

from mishu.documents.blocks import Box

SIDE = 2400
"""The longest side worth reading, in pixels: an A4 page at about 200 to the inch."""


class OcrLine(NamedTuple):
    text: str
    box: Box
    size: float
    bold: bool
    doubts: list[str]


class OcrScan(NamedTuple):
    width: int
    height: int
    lines: list[OcrLine]
    rules: list[Box]


# Figures that OCR may have misread. One is changed only where a rule leaves no choice, and otherwise flagged.

_SURE = 0.9
_AS_DIGITS = str.maketrans("OoIl", "0011")
# A letter beside the number would make it a code, such as AB1O2, where O may be meant.
_NUMBER = re.compile(r"(?<![A-Za-z\d])(?<![A-Za-z][-_/])\d[\dOoIl]*(?:[.,:/-][\dOoIl]+)*(?![A-Za-z\d])")
_INNER_LETTERS = re.compile(r"[OoIl](?=[OoIl.,:/-]*\d)")
_ZEROS_BEFORE_UNIT = re.compile(r"(?<![A-Za-z\d])(\d[\d.,]*)([Oo]+)(?= ?[%元万亿年月日])")
_SPLIT_DECIMAL = re.compile(
    r"(?<![\d.,])(\d{1,3}(?:[,，] ?\d{3})*\. ?\d+|\d{1,3}(?:[,，] ?\d{3})+)(?= ?(?:[%元万亿]|平方))"
)
_SPLIT_CELL = re.compile(r"-?\d{1,3}(?:, ?\d{3})+(?:\. ?\d+)?|-?\d+\. \d+%?")
_FIGURE = re.compile(r"[A-Za-z]*\d[A-Za-z\d]*(?:[.,:/-][A-Za-z]?\d[A-Za-z\d]*)*")
_MIXED = re.compile(r"(?=.*\d.*\d)(?:[OoIl][\d.,]+|[\d.,]+[OoI]+|\d[\d.,]*[SBZ][.,]?\d[\d.,]*)")
_MISGROUPED = re.compile(r"\d{1,3}(?:,\d{3})*,(?:\d{4,}(?:\.\d+)?|\d{1,2}\.\d+)|\d{1,3}\.\d{3}\.\d\d")
_DATE = re.compile(r"(?<![\dA-Za-z-])((?:19|20)\d\d) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})(?![\d-])(?: ?日)?")
_MONTH = re.compile(r"(?<!\d)(?:(?:19|20)\d\d ?年 ?(\d{1,2}) ?月|(\d{1,2}) ?月 ?(\d{1,2}) ?日)")


def repaired(text: str) -> str:
    """A letter between the digits of a number is the digit that it resembles, and a number has no spaces."""
    text = _NUMBER.sub(lambda number: _INNER_LETTERS.sub(lambda o: o[0].translate(_AS_DIGITS), number[0]), text)
    text = _ZEROS_BEFORE_UNIT.sub(lambda number: number[1] + "0" * len(number[2]), text)
    if _SPLIT_CELL.fullmatch(text):
        return text.replace(" ", "")
    return _SPLIT_DECIMAL.sub(lambda number: number[0].replace(" ", "").replace("，", ","), text)


def doubtful(text: str, confidences: Sequence[float] = ()) -> list[str]:
    """The figures that cannot be right, or that were hard to make out. A confidence is given for each non-space."""
    dates = [date for date in _DATE.finditer(text) if not _exists(*map(int, date.groups()))]
    found = [date[0] for date in dates]
    for date in _MONTH.finditer(text):
        if not _exists(2000, int(date[1] or date[2]), int(date[3] or 1)) and not any(
            date[0] in whole for whole in found
        ):
            found.append(date[0])
    for figure in _FIGURE.finditer(text):
        start = len(text[: figure.start()].replace(" ", ""))
        marks = zip(figure[0], confidences[start:], strict=False)
        if (
            any(sure < _SURE for mark, sure in marks if mark.isdigit())
            or _MIXED.fullmatch(figure[0])
            or _MISGROUPED.fullmatch(figure[0])
        ):
            found.append(figure[0])
    return list(dict.fromkeys(found))


def _exists(year: int, month: int, day: int) -> bool:
    return 1 <= month <= 12 and 1 <= day <= monthrange(year, month)[1]
