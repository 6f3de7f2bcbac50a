"""Periods: moving them, cutting them into days or months, and writing their ends as a column stores them."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from mishu.capabilities.data.dictionary import Column
from mishu.capabilities.data.types import Comparison, Grain, QueryPeriod, Unanswerable
from mishu.text import floor, shift

MAX_BUCKETS = 200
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


def earlier(period: QueryPeriod, compare: Comparison, grain: Grain | None) -> QueryPeriod:
    """The period before is one `grain` back, or with none, as many months or days back as it is long."""
    start, end = period.start, period.end
    if compare == "year_before" and grain == "week":
        return QueryPeriod(start=shift(start, -52, "week"), end=shift(end, -52, "week"))
    if unit := "year" if compare == "year_before" else grain:
        first = shift(start, -1, unit)
        return QueryPeriod(start=first, end=max(shift(end, -1, unit), first + min(end - start, timedelta(1))))
    if start == floor(start, "month") and end == floor(end, "month"):
        return QueryPeriod(
            start=shift(start, (start.year - end.year) * 12 + start.month - end.month, "month"), end=start
        )
    return QueryPeriod(start=start - (end - start), end=start)


def buckets(period: QueryPeriod, grain: Grain) -> list[tuple[str, datetime]]:
    """Each one's label and end."""
    found, start = list[tuple[str, datetime]](), floor(period.start, grain)
    while start < period.end:
        if len(found) == MAX_BUCKETS:
            raise Unanswerable("data_too_many_periods", most=MAX_BUCKETS)
        found.append((_label(start, grain), start := shift(start, 1, grain)))
    return found


def label_before(label: str, compare: Comparison, grain: Grain) -> str | None:
    """None for a 29 February, which has no year before."""
    year, _, rest = label.partition("-")
    month = f"{int(rest[1]) * 3 - 2:02}" if grain == "quarter" else rest[:2] or "01"
    start = datetime.fromisoformat(f"{year}-{month}-{rest[3:] or '01'}")
    if compare == "period_before" or grain == "week":
        return _label(shift(start, -1 if compare == "period_before" else -52, grain), grain)
    return None if rest == "02-29" else _label(shift(start, -1, "year"), grain)


def _label(start: datetime, grain: Grain) -> str:
    if grain == "quarter":
        return f"{start.year}-Q{start.month // 3 + 1}"
    return start.date().isoformat()[: {"year": 4, "month": 7}.get(grain, 10)]
