"""Dated values in a person's own files, such as a laboratory's report, and how they compare."""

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
_ANY_UNIT = r"(?:[x×*]?10[\^*]?\d+/[lL]|[a-zA-Zµμ]{1,5}/[a-zA-Z]{1,3}\d?|%|kg|lbs?|cm|mmHg|bpm|fL|pg|°C|次/分)"
_RANGE = rf"(?:{_NUMBER} ?(?:-{{1,2}}|[–—~]) ?{_NUMBER}|[<>≤≥] ?{_NUMBER})"
_LINE = re.compile(
    rf"(?:\d{{1,2}}[.、 ] ?)?(?P<name>[^\W\d][^:<>≤≥]{{0,40}}?)(?:[: ]+|(?<=[^\x00-\x7f]))"
    rf"(?P<value>[<>≤≥]? ?{_NUMBER}) ?[↑↓HL]? *"
    rf"(?:(?P<before>{_RANGE}) +)?(?P<unit>{_ANY_UNIT})(?![a-zA-Z])(?:\D{{0,24}}?(?P<after>{_RANGE}))?"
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
    value = re.match(rf"([<>≤≥]? ?{_NUMBER})(?![\d,/]) ?[↑↓HL]? *({_ANY_UNIT})?", cells.get("value", ""))
    if "name" in cells and value:
        yield cells["name"], value[1], cells.get("unit") or value[2] or "", cells.get("range"), day
        return
    for header, text in _CELL.findall(line) if day else ():  # a log, with a column for each indicator
        if (named := re.fullmatch(rf"(.+?) ?\(({_ANY_UNIT})\)", header)) and re.fullmatch(_NUMBER, text.strip()):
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


# Comparing a person's readings. Code does the arithmetic, and draws no conclusion.

# Each substance's names, and how many mg/dL make one mmol/L.
_SUBSTANCES: list[tuple[str, str, str | None]] = [
    ("hba1c", r"糖化血红蛋白(a1c)?|hba1c|(ha?emoglobin )?\ba1c\b", None),
    ("glucose", r"血糖|葡萄糖|glucose|blood sugar|\b(?:glu|fpg|fbg)\b", "18.016"),
    ("ldl", r"低密度(脂蛋白)?(胆固醇)?|\bldl(-c| cholesterol)?\b", "38.67"),
    ("hdl", r"高密度(脂蛋白)?(胆固醇)?|\bhdl(-c| cholesterol)?\b", "38.67"),
    ("cholesterol", r"(?<!蛋白)胆固醇|cholesterol|\b(?:tc|chol)\b", "38.67"),
    ("triglycerides", r"甘油三[酯脂]|triglycerides?|\btg\b", "88.57"),
    ("uric acid", r"尿酸|uric acid", "16.81"),
    ("creatinine", r"肌酐|creatinine", "11.312"),
    ("haemoglobin", r"血红蛋白|ha?emoglobin|\bhgb\b", None),
    ("weight", r"体重(?!指数)|weight", None),
]
# The same substance, measured another way, is another indicator.
_KINDS = {
    "after a meal": r"餐后(2 ?(小时|h))?|postprandial|after (a )?meal|2[ -]?h(ou)?r?",
    "random": r"随机|random",
    "urine": r"尿(?!酸)|urin\w*",
}
# Any other word beside a substance's name makes it another indicator, as in 肌酐清除率.
_PLAIN = re.compile(r"空腹|血[清浆]?|总|测定|\b(?:fasting|serum|plasma|blood|total|body|level)\b|\W")
_NOT_ONES_OWN = re.compile(
    r"[爸妈父母儿女妻夫爷奶]|孩子|老[公婆]|朋友|同事|[仪药]|试纸|报销|多少钱"
    r"|\b(?:m[ou]m|dad|mother|father|wife|husband|son|daughter|child|friend|meter|monitor|cost|reimburs\w+)s?\b"
)
_PREFIXES = {"": 0, "k": 3, "d": -1, "m": -3, "u": -6, "μ": -6, "n": -9}
_UNIT = re.compile(r"([kmuμn]?)(mol|g)(?:/([dm]?)l)?")


class Located(Reading):
    document_id: str
    document: str


class Trend(Value):
    """`earlier_value` is in the later reading's unit, and None if the two cannot be subtracted."""

    earlier: Located | None
    later: Located
    earlier_value: Decimal | None


def trends(question: str, readings: Sequence[Located]) -> list[Trend]:
    """For each indicator that the question names, its last two readings from different days."""
    asked, series = normalise(question), dict[tuple[str, str], dict[object, list[Located]]]()
    people = {reading.person for reading in readings if reading.person}
    named = {person for person in people if normalise(person) in asked}
    if not named and _NOT_ONES_OWN.search(asked):
        return []
    names, rest = _substances(asked)
    wanted_kind = _kind(asked)
    for reading in sorted(readings, key=lambda reading: reading.date):
        name, kind = _identity(reading)
        is_named = name in names or (len(name) > 1 and re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z])", asked))
        is_other_kind = kind != wanted_kind and (wanted_kind or kind == "urine" or re.search("空腹|fasting", rest))
        if is_named and not is_other_kind and (not named or reading.person in named):
            series.setdefault((name, kind), {}).setdefault(reading.date, []).append(reading)
    found = []
    for (name, _), by_day in series.items():
        days = list(by_day.values())[-2:]
        # Two values on one day, or two people's reports: which were meant is not for code to guess.
        if any(len({one.value for one in day}) > 1 for day in days) or len({day[0].person for day in days} - {""}) > 1:
            continue
        earlier, later = days[0][0] if len(days) > 1 else None, days[-1][0]
        before = _converted(earlier, later.unit, name) if earlier and not earlier.bound and not later.bound else None
        found.append(Trend(earlier=earlier, later=later, earlier_value=before))
    return found


def _substances(text: str) -> tuple[list[str], str]:
    """Those that a text names, and the rest of it."""
    names = []
    for name, pattern, _ in _SUBSTANCES:
        text, count = re.subn(pattern, " ", text, flags=re.ASCII)
        names += [name] * bool(count)
    return names, text


def _kind(text: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, text)), "")


def _identity(reading: Reading) -> tuple[str, str]:
    plain = normalise(reading.indicator)
    bare = re.sub(r"\s*\(.*?\)", "", plain).strip()
    names, rest = _substances(bare)
    is_plain = len(names) == 1 and not _PLAIN.sub("", re.sub("|".join(_KINDS.values()), " ", rest))
    in_urine = _kind(normalise(reading.section.rpartition(" > ")[2])) == "urine"
    return names[0] if is_plain else bare, "urine" if in_urine else _kind(plain)


def _converted(reading: Reading, unit: str, name: str) -> Decimal | None:
    if normalise(reading.unit) == normalise(unit):
        return reading.value
    source, target = (_UNIT.fullmatch(normalise(one)) for one in (reading.unit, unit))
    if not source or not target or (source[3] is None) != (target[3] is None):
        return None
    power = _PREFIXES[source[1]] - _PREFIXES[source[3] or ""] - _PREFIXES[target[1]] + _PREFIXES[target[3] or ""]
    value = reading.value.scaleb(power)
    if source[2] != target[2]:
        if not (factor := next((factor for known, _, factor in _SUBSTANCES if known == name), None)):
            return None
        value = value * (Decimal(factor) * 10) ** (1 if source[2] == "mol" else -1)
    return value.quantize(Decimal("0.01"))
