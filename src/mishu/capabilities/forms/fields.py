"""One field's value: read from a person's words or a front end's JSON, and checked."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from pydantic import JsonValue

from mishu.capabilities.forms.definition import FormField
from mishu.core import storable
from mishu.core.types import plain_number
from mishu.text import Span, TimeSpan, find_amounts, folded, normalise, parse_times

_YES = re.compile(r"true|yes|y|是的?|对|有|需?要")
_NO = re.compile(r"false|no|n|不是?|否|没有|不需?要")
_A_DAY = re.compile(
    r"[今明后昨天日号周月期]|day|tomorrow|tonight|\d[-/]\d|\b(mon|tue|wed|thu|fri|sat|sun)|\d(st|nd|rd|th)\b"
)
UNITS = {
    "days": r"个?(?:工作日|天)|(?:working |business )?days?",
    "hours": r"个?(?:小时|钟头)|hours?|hrs?",
    "money": r"元|块钱?|人民币|yuan|rmb|cny|dollars?|usd|euros?",
    "people": r"个?人|位|people|persons?|guests?",
}


class BadValue(Exception):
    """`key` names the sentence that says what is wrong."""

    def __init__(self, key: str, **values: object) -> None:
        self.key = key
        self.values = values


def quantities(text: str, unit: str) -> list[tuple[Span, Decimal]]:
    """Amounts of one unit in a folded text: 三天半, half a day, two and a half days, ¥1,200."""
    word, found = f"(?:{UNITS[unit]})(?![a-z])", []
    articles = [(article.span(), Decimal(1)) for article in re.finditer(rf"(?<!half )\ban?(?= {word})", text)]
    for (start, end), value in [*find_amounts(text), *articles]:
        after = re.match(
            rf"( and a half|个半)?[ -]?{word}(半| and a half)?(?![后前内]| ago| later| from now)", text[end:]
        )
        is_a_time = unit in ("days", "hours") and re.search(r"\bin $|[第周期]$", text[:start])
        if unit == "money" and (dimes := re.match(r"块(\d)(?!\d)毛?", text[end:])):
            found.append(((start, end + dimes.end()), value + Decimal(dimes[1]) / 10))
        elif after and not is_a_time:
            found.append(((start, end + after.end()), value + Decimal("0.5") * bool(after[1] or after[2])))
        elif unit == "money" and re.search("[$¥€£] ?$", text[:start]):
            found.append(((start, end), value))
    halves = (
        [half.span() for half in re.finditer(f"(?<!个)半{word}|half(?: an?|-)? ?{word}", text)]
        if unit != "money"
        else []
    )
    return sorted(
        found + [(span, Decimal("0.5")) for span in halves if not any(a <= span[0] < b for (a, b), _ in found)]
    )


def time_text(field: FormField, span: TimeSpan, old: JsonValue) -> str:
    """A day alone keeps the hour that the form had, and an hour alone keeps its day."""
    time, has_hour = span.start, span.grain in ("hour", "minute") or bool(span.start.hour)
    if field.type == "date":
        return time.date().isoformat()
    if not has_hour:
        return f"{time:%Y-%m-%d} {str(old)[11:] if old else f'{field.hour:02}:00'}"
    day = str(old)[:10] if old and not _A_DAY.search(normalise(span.text)) else f"{time:%Y-%m-%d}"
    return f"{day} {time:%H:%M}"


def as_field(field: FormField, value: JsonValue, now: datetime) -> JsonValue:
    if field.is_time:
        return _time(field, value, now)
    if field.is_number:
        return _number(field, value)
    if isinstance(value, list | dict):
        raise BadValue("process_not_text")
    text = storable(str(value)).strip()
    if field.type == "boolean":
        if not _YES.fullmatch(plain := normalise(text)) and not _NO.fullmatch(plain):
            raise BadValue("process_not_yes_or_no")
        return bool(_YES.fullmatch(plain))
    if field.enum:
        named = [own for own, synonyms in field.enum.items() if normalise(text) in map(normalise, (own, *synonyms))]
        if not named:
            raise BadValue("process_not_a_choice", choices=" / ".join(field.enum))
        return named[0]
    if len(text) > field.max_length:
        raise BadValue("process_too_long", most=field.max_length)
    if not text or (field.pattern and not re.search(field.pattern, text)):
        raise BadValue("process_not_the_form", description=field.description)
    return text


def _time(field: FormField, value: Any, now: datetime) -> str:
    spans = parse_times(value[:200], now, prefer=field.prefer) if isinstance(value, str) else []
    if len(spans) != 1 or (spans[0].end - spans[0].start).days > 1 or not 1900 < spans[0].start.year < 2200:
        raise BadValue("process_not_a_time")
    return time_text(field, spans[0], None)


def _number(field: FormField, value: Any) -> int | float:
    if isinstance(value, str):
        text = folded(value[:100])
        found = [own for unit in UNITS for own in quantities(text, unit)] or find_amounts(text)
        value = found[0][1] * (-1 if re.search("[-−负]$", text[: found[0][0][0]]) else 1) if len(found) == 1 else None
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal) or not -1e15 < value < 1e15:
        raise BadValue("process_not_a_number")
    if field.type == "integer" and value != int(value):
        raise BadValue("process_not_whole")
    if field.min is not None and value < field.min:
        raise BadValue("process_too_small", least=plain_number(field.min))
    if field.max is not None and value > field.max:
        raise BadValue("process_too_large", most=plain_number(field.max))
    return plain_number(value)


_WORKING_HOURS = 8
_MOST_DAYS = 3660


def _works(country: str | None) -> Callable[[date], bool]:
    """A country's calendar also knows the weekends that are worked in place of a holiday."""
    if not country:
        return lambda day: day.weekday() < 5
    import holidays

    return holidays.country_holidays(country).is_working_day


def has_calendar(country: str) -> bool:
    try:
        _works(country)
    except NotImplementedError:
        return False
    return True


def days_later(start: datetime, days: float, working: bool, country: str | None) -> datetime:
    """A part of a working day is a part of eight hours."""
    if not 0 <= days <= _MOST_DAYS:
        raise ValueError
    if not working:
        return start + timedelta(days=days)
    works, time = _works(country), start
    for step in (0, *[1] * int(days)):
        time += timedelta(days=step)
        while not works(time.date()):
            time += timedelta(days=1)
    return time + timedelta(hours=days % 1 * _WORKING_HOURS)


def days_between(start: date, end: date, working: bool, country: str | None) -> int:
    works = _works(country) if working else lambda _: True
    return sum(works(start + timedelta(days=n)) for n in range(min((end - start).days, _MOST_DAYS)))
