"""Dated values in a person's own files, such as a laboratory's report."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal

from pydantic import Field

from mishu.core import Value
from mishu.search import Passage
from mishu.text import normalise, parse_times

_NUMBER = r"\d{1,9}(?:\.\d{1,6})?"
_UNIT = r"(?:[x×*]?10[\^*]?\d+/[lL]|[a-zA-Zµμ]{1,5}/[a-zA-Z]{1,3}\d?|%|kg|lbs?|cm|mmHg|bpm|fL|pg|°C|次/分)"
_RANGE = rf"(?:{_NUMBER} ?(?:-{{1,2}}|[–—~]) ?{_NUMBER}|[<>≤≥] ?{_NUMBER})"
_LINE = re.compile(
    rf"(?:\d{{1,2}}[.、 ] ?)?(?P<name>[^\W\d][^:<>≤≥]{{0,40}}?)(?:[: ]+|(?<=[^\x00-\x7f]))"
    rf"(?P<value>[<>≤≥]? ?{_NUMBER}) ?[↑↓HL]? *"
    rf"(?:(?P<before>{_RANGE}) +)?(?P<unit>{_UNIT})(?![a-zA-Z])(?:\D{{0,24}}?(?P<after>{_RANGE}))?"
)
_CELL = re.compile(r"(?:^|; )([^:;]{1,40}): ([^;]+)")
_COLUMNS = {
    "earlier": r"上次|前次|历史|previous|prior|last",
    "date": r"日期|时间|date",
    "range": r"参考|正常|reference|range|normal",
    "unit": r"单位|units?\b",
    "value": r"结果|数值|测定值|检测值|result|value",
    "name": r"项目|指标|名称|test|item|indicator|analyte|name|component",
}
_DATED = re.compile(r"采[样集血]|检[查验测]|体检|报告|collect|sampl|report|exam|test")
_BIRTH = re.compile(r"出生|生日|birth|\bdob\b|打印|print|[上下前]次|previous|last|next")
_ADVICE = re.compile(
    r"[高低大小]于|超过|如果|若|建议|目标|控制|参考|上次"
    r"|\b(?:if|when|above|below|over|under|than|exceeds?|target|goal|should|previous(?:ly)?|reference|normal)\b",
    re.IGNORECASE,
)
_PERSON = re.compile(r"(?:姓 *名|受检人|patient(?: name)?|^name) ?: *([^\W\d]+(?: [A-Z][a-z]+\b(?!:))*)", re.I | re.M)
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


class Reading(Value):
    indicator: str
    value: Decimal
    unit: str
    reference: str | None
    date: date
    page: int | None
    quote: str
    bound: str = Field(default="", description="`<` or `>`, if the value is only a limit of the measurement.")
    section: str = ""
    person: str = Field(default="", description="Whose report it says it is.")


def readings_in(passages: Sequence[Passage]) -> list[Reading]:
    """One that has no date, or whose digits OCR doubted, is left out."""
    opening = "\n".join(f"{passage.heading}\n{passage.text}" for passage in passages)[:20_000]
    found, day, person = [], _date_of(opening), _PERSON.search(unicodedata.normalize("NFKC", opening))
    for passage in passages:
        section, doubts = str(passage.details["section"] or ""), str(passage.details.get("doubts", ""))
        place = {"page": passage.details["page"], "section": section, "person": person[1] if person else ""}
        headed = _date_of(section.rpartition(" > ")[2]) or _date_of(section)
        for line in (line.strip() for line in passage.text.split("\n") if len(line) < 400):
            for name, written, unit, reference, own_day in _values(unicodedata.normalize("NFKC", line)):
                value = written.lstrip("<>≤≥ ")
                if (when := own_day or headed or day) and value not in doubts:
                    fields = {"indicator": name, "value": value, "unit": unit, "reference": reference, "date": when}
                    bound = written.removesuffix(value).strip()
                    found.append(Reading.model_validate({**fields, **place, "bound": bound, "quote": line}))
    return found


def _values(line: str) -> Iterator[tuple[str, str, str, str | None, date | None]]:
    cells: dict[str, str] = {}
    for header, text in _CELL.findall(line):
        column = next((name for name, pattern in _COLUMNS.items() if re.search(pattern, header, re.IGNORECASE)), "")
        cells.setdefault(column, text.strip())
    day = _date_of(cells["date"]) if "date" in cells else None
    value = re.match(rf"([<>≤≥]? ?{_NUMBER})(?![\d,/]) ?[↑↓HL]? *({_UNIT})?", cells.get("value", ""))
    if "name" in cells and value:
        yield cells["name"], value[1], cells.get("unit") or value[2] or "", cells.get("range"), day
        return
    for header, text in _CELL.findall(line) if day else ():  # a log, with a column for each indicator
        if (named := re.fullmatch(rf"(.+?) ?\(({_UNIT})\)", header)) and re.fullmatch(_NUMBER, text.strip()):
            yield named[1], text.strip(), named[2], None, day
    # A comma before any figure is part of a name, as in "Glucose, fasting".
    for part in re.split(r"[;。]|,(?!\d)", re.sub(r"^([A-Za-z ]+), ", r"\1 ", line)):
        if (found := _LINE.match(part.strip(" -*|"))) and not _ADVICE.search(found["name"]):
            yield found["name"].strip(), found["value"], found["unit"], found["before"] or found["after"], day


def _date_of(text: str) -> date | None:
    """The day of the sample or the report if one is labelled, or else the first that is nobody's birthday."""
    days = [
        span for span in parse_times(text, _ANY_TIME) if not span.relative and span.grain in ("day", "hour", "minute")
    ]
    labels = [(span, normalise(text[max(0, span.span[0] - 18) : span.span[0]].rpartition("\n")[2])) for span in days]
    usable = sorted(
        ((span, label) for span, label in labels if not _BIRTH.search(label)), key=lambda one: not _DATED.search(one[1])
    )
    return usable[0][0].start.date() if usable else None
