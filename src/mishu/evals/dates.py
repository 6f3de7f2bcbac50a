"""Dates in a conversation that move with the day on which it is run, such as {today-1} and {monday+7:en}."""

import re
from datetime import date, timedelta
from typing import Any

_SLOT = re.compile(r"\{(today|monday|month|year)([+-]\d{1,3})?(?::(en|zh))?\}")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def fill_dates(value: Any, today: date) -> Any:
    """The same, with the dates in each of its texts filled in."""
    if isinstance(value, dict):
        return {name: fill_dates(one, today) for name, one in value.items()}
    if isinstance(value, list):
        return [fill_dates(one, today) for one in value]
    return _SLOT.sub(lambda slot: _format_date(slot, today), value) if isinstance(value, str) else value


def _format_date(slot: re.Match[str], today: date) -> str:
    start, offset = slot[1], int(slot[2] or 0)
    if start == "year":
        day = date(today.year + offset, 1, 1)
    elif start == "month":
        years, month = divmod(today.month - 1 + offset, 12)
        day = date(today.year + years, month + 1, 1)
    else:
        day = today + timedelta(days=offset - (today.weekday() if start == "monday" else 0))
    return {"en": f"{_MONTHS[day.month - 1]} {day.day}", "zh": f"{day.month}月{day.day}日"}.get(slot[3], str(day))
