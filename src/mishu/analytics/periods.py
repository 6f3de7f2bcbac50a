"""Periods: moving them, cutting them into days or months, and writing their ends as a column stores them."""

import calendar
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from mishu.analytics.dictionary import Column
from mishu.analytics.errors import Unanswerable
from mishu.analytics.values import Comparison, Grain, Period

MAX_BUCKETS = 200
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAYS = {"day": 1, "week": 7}
_EPOCHS = {"epoch_s": 1, "epoch_ms": 1000}


def stored(time: datetime, column: Column, zone: ZoneInfo) -> str | int:
    """Midnight is written as a bare date, which sorts before that day's times whatever separates them."""
    aware = time.replace(tzinfo=zone)
    if column.time in _EPOCHS:
        return int(aware.timestamp()) * _EPOCHS[column.time]
    local = aware.astimezone(ZoneInfo(column.zone)) if column.zone else aware
    if column.time in (None, "iso"):
        return f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
    return local.strftime(str(column.time))


def restored(value: object, column: Column, zone: ZoneInfo) -> datetime:
    try:
        if column.time in _EPOCHS:
            time = datetime.fromtimestamp(float(str(value)) / _EPOCHS[column.time], zone)
        elif column.time in (None, "iso"):
            time = datetime.fromisoformat(str(value))
        else:
            time = datetime.strptime(str(value), str(column.time))  # noqa: DTZ007
        own = time.tzinfo or (ZoneInfo(column.zone) if column.zone else zone)
        return time.replace(tzinfo=own).astimezone(zone).replace(tzinfo=None)
    except (ValueError, OverflowError, OSError):
        raise Unanswerable("data_needs_period") from None


def moved(time: datetime, grain: Grain, count: int) -> datetime:
    if grain in _DAYS:
        return time + timedelta(days=count * _DAYS[grain])
    year, month = divmod(time.year * 12 + time.month - 1 + count * _MONTHS[grain], 12)
    return time.replace(year=year, month=month + 1, day=min(time.day, calendar.monthrange(year, month + 1)[1]))


def earlier(period: Period, compare: Comparison, grain: Grain | None) -> Period:
    """The period before is one `grain` back, or with none, as many months or days back as it is long."""
    start, end = period.start, period.end
    if compare == "year_before":
        if grain == "week":
            return Period(start=moved(start, "week", -52), end=moved(end, "week", -52))
        last = moved(end, "year", -1)
        return Period(
            start=moved(start, "year", -1), end=max(last, moved(start, "year", -1) + min(end - start, timedelta(1)))
        )
    if grain:
        return Period(
            start=moved(start, grain, -1),
            end=max(moved(end, grain, -1), moved(start, grain, -1) + min(end - start, timedelta(1))),
        )
    if start == _floor(start, "month") and end == _floor(end, "month"):
        return Period(start=moved(start, "month", (start.year - end.year) * 12 + start.month - end.month), end=start)
    return Period(start=start - (end - start), end=start)


def buckets(period: Period, grain: Grain) -> list[tuple[str, datetime]]:
    """Each one's label and end."""
    found, start = list[tuple[str, datetime]](), _floor(period.start, grain)
    while start < period.end:
        if len(found) == MAX_BUCKETS:
            raise Unanswerable("data_too_many_periods", most=MAX_BUCKETS)
        found.append((_label(start, grain), start := moved(start, grain, 1)))
    return found


def label_before(label: str, compare: Comparison, grain: Grain) -> str | None:
    """None for a 29 February, which has no year before."""
    year, _, rest = label.partition("-")
    month = f"{int(rest[1]) * 3 - 2:02}" if grain == "quarter" else rest[:2] or "01"
    start = datetime.fromisoformat(f"{year}-{month}-{rest[3:] or '01'}")
    if compare == "period_before" or grain == "week":
        return _label(moved(start, grain, -1 if compare == "period_before" else -52), grain)
    return None if rest == "02-29" else _label(moved(start, "year", -1), grain)


def _floor(time: datetime, grain: Grain) -> datetime:
    day = time.replace(hour=0, minute=0, second=0, microsecond=0)
    if grain in _DAYS:
        return day - timedelta(days=day.weekday() if grain == "week" else 0)
    return day.replace(day=1, month=day.month - (day.month - 1) % _MONTHS[grain])


def _label(start: datetime, grain: Grain) -> str:
    if grain == "quarter":
        return f"{start.year}-Q{start.month // 3 + 1}"
    return start.date().isoformat()[: {"year": 4, "month": 7}.get(grain, 10)]
