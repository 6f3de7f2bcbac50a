"""Tools for dates, in the workspace's time zone."""

from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo
from typing import Annotated, Any

from pydantic import Field

from mishu import text
from mishu.core import now
from mishu.tools.calculator import calculate
from mishu.tools.functions import from_function
from mishu.tools.values import Tool, ToolError


def exact_tools(zone: tzinfo) -> list[Tool]:
    """For what a model should not work out in its head."""
    return [from_function(one, effect="read", tenants=None, trusted=True) for one in (calculate, *date_tools(zone))]


def date_tools(zone: tzinfo) -> list[Callable[..., Any]]:
    def date_resolve(phrase: str = "") -> dict[str, Any]:
        """Give the time now, and the exact times that a phrase such as "next Monday at 9" or 上个月 names."""
        moment = now().astimezone(zone)
        spans = text.parse_times(phrase, moment)
        if phrase.strip() and not spans:
            raise ToolError(f"No time was recognised in the phrase. It is now {_shown(moment)}.")
        times = [{"text": span.text, "start": _shown(span.start), "until": _shown(span.end)} for span in spans]
        return {"now": _shown(moment), "times": times}

    return [date_resolve, date_add, date_difference]


def date_add(start: date, days: Annotated[int, Field(ge=-36500, le=36500)], weekdays_only: bool = False) -> str:
    """Give the date some days after another, or before it if `days` is negative. Public holidays are not known."""
    step, left = timedelta(1 if days > 0 else -1), abs(days)
    while left:
        start += step
        left -= not weekdays_only or start.weekday() < 5
    return f"{start} {start:%A}"


def date_difference(start: date, end: date) -> dict[str, int]:
    """Count the days and the weekdays from `start` up to, but not including, `end`."""
    weeks, rest = divmod((end - start).days, 7)
    return {
        "days": (end - start).days,
        "weekdays": 5 * weeks + sum((start.weekday() + n) % 7 < 5 for n in range(rest)),
    }


def _shown(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M %A}"
