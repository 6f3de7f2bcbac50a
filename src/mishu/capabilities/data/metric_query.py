"""Running a metric query, with its earlier period beside it if one was asked for."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from pydantic import JsonValue

from mishu.capabilities.data import periods
from mishu.capabilities.data.compiler import Compiler, is_cut_from_text, parts_of
from mishu.capabilities.data.exports import cell, is_number
from mishu.capabilities.data.source import DataSource
from mishu.capabilities.data.sql import Views
from mishu.capabilities.data.types import MetricQuery, QueryPeriod, Unanswerable
from mishu.core import Rows


@dataclass(frozen=True)
class Measured:
    """The first `groups` columns name a row. With `earlier`, each metric is followed by its old value and change."""

    rows: Rows
    groups: int
    sql: str
    restricted: bool
    overlaps: bool = False
    earlier: QueryPeriod | None = None


async def measure(source: DataSource, views: Views, query: MetricQuery) -> Measured:
    if query.compare and not query.period:
        raise Unanswerable("data_needs_period")
    query = query.model_copy(update={"period": query.period or await _whole_period(source, views, query)})
    now = await _run(source, views, query)
    if not query.compare or not query.period:
        return now
    period = periods.earlier(query.period, query.compare, query.grain)
    on_rows = [one for one in query.filters if one.on == "rows"]
    then = await _run(source, views, query.model_copy(update={"period": period, "limit": None, "filters": on_rows}))
    if then.rows.truncated:
        raise Unanswerable("data_too_many_to_compare")
    before = {tuple(map(str, row[: now.groups])): row for row in then.rows.rows}
    rows, width = [], len(now.rows.columns)
    for row in now.rows.rows:
        key = list(map(str, row[: now.groups]))
        if query.grain:
            key[0] = str(periods.label_before(key[0], query.compare, query.grain))
        rows.append(_beside(row, before.pop(tuple(key), [None] * width), now.groups))
    if not (query.grain or query.limit or now.rows.truncated or on_rows != query.filters):
        # A group that has dropped to nothing is part of the comparison.
        rows += [
            _beside([*row[: now.groups], *[None] * (width - now.groups)], row, now.groups) for row in before.values()
        ]
    columns = now.rows.columns[: now.groups] + [
        f"{name}{end}" for name in query.metrics for end in ("", "_before", "_change")
    ]
    table = Rows(columns=columns, rows=rows, truncated=now.rows.truncated)
    return Measured(table, now.groups, f"{now.sql};\n{then.sql}", now.restricted, now.overlaps, period)


def total(values: list[JsonValue]) -> JsonValue:
    return cell(sum((Decimal(str(value)) for value in values if is_number(value)), Decimal(0)))


async def _run(source: DataSource, views: Views, query: MetricQuery) -> Measured:
    compiler = Compiler(source.dictionary, views, source.zone)
    result = await source.run(views, compiler.sql(query), compiler.parameters, compiled=True)
    groups = len(result.rows.columns) - len(query.metrics)
    rows = [[*row[:groups], *map(_rounded, row[groups:])] for row in result.rows.rows]
    table = result.rows.model_copy(update={"rows": rows})
    return Measured(table, groups, result.guarded.shown, result.guarded.restricted, compiler.overlaps)


async def _whole_period(source: DataSource, views: Views, query: MetricQuery) -> QueryPeriod | None:
    """From the first row to the last, where grouping by time needs to know that."""
    compiler, times = Compiler(source.dictionary, views, source.zone), []
    for name in (
        {part for metric in query.metrics for part in parts_of(source.dictionary, metric)} if query.grain else ()
    ):
        if query.grain and not is_cut_from_text(source.dictionary, path := compiler.time_of(name), query.grain):
            [ends] = (await source.run(views, compiler.time_range(name), compiled=True)).rows.rows
            times += [
                periods.restored(end, source.dictionary.column(path), source.zone) for end in ends if end is not None
            ]
    # The last time may be stored only to the day or the month.
    reach = timedelta(days=1 if query.grain in ("day", "week") else 32)
    return QueryPeriod(start=min(times).replace(microsecond=0), end=max(times) + reach) if times else None


def _beside(now: list[JsonValue], then: list[JsonValue], groups: int) -> list[JsonValue]:
    row = now[:groups]
    for value, before in zip(now[groups:], then[groups:], strict=True):
        change = (
            round((value - before) / abs(before) * 100, 2)
            if is_number(value) and is_number(before) and before
            else None
        )
        row += [value, before, change]
    return row


def _rounded(value: JsonValue) -> JsonValue:
    """SQLite adds in binary fractions, which leaves noise in the last digits."""
    return (
        cell(Decimal(f"{value:.15g}").quantize(Decimal("1e-6")))
        if isinstance(value, float) and abs(value) < 1e20
        else value
    )
