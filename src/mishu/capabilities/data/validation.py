"""Checking a dictionary: within itself when it is loaded, and against its database before the first query."""

import difflib
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from sqlglot import exp

from mishu.capabilities.data.compiler import Compiler, formula_of
from mishu.capabilities.data.database import Dialect, Statement, TableSchema
from mishu.capabilities.data.dictionary import Dictionary, Table, column_of, table_of
from mishu.capabilities.data.joins import Lineage
from mishu.capabilities.data.sql import Views, guard, parse_expression, parse_query
from mishu.capabilities.data.templates import slots_of
from mishu.capabilities.data.types import MetricQuery, QueryPeriod, QueryRefused
from mishu.core import Principal, SettingsError

_ANY_PERIOD = QueryPeriod.model_validate({"start": "2000-01-01", "end": "2001-01-01"})


def check_names(dictionary: Dictionary, dialect: Dialect) -> None:
    for place, path in _columns(dictionary):
        if not table_of(path):
            raise SettingsError(f"`{place}` must name its column as table.column.")
        _require(place, table_of(path), dictionary.tables, "table")
    for at, denial in enumerate(dictionary.deny):
        for name in denial.tables:
            _require(f"deny.{at}.tables", name, dictionary.tables, "table")
    keys = [end[0] for join in dictionary.joins for end in (join.from_, join.to)]
    for name, dimension in dictionary.dimensions.items():
        if name in dictionary.metrics:
            raise SettingsError(f"`{name}` is both a metric and a dimension. Rename one.")
        for key in dimension.via:
            _require(f"dimensions.{name}.via", key, keys, "join with the key")
    try:
        for name, table in dictionary.tables.items():
            for role, rule in (table.rows or {}).items():
                place = f"tables.{name}.rows.{role}"
                parse_expression(rule, dialect)
        for name, metric in dictionary.metrics.items():
            place = f"metrics.{name}"
            if metric.table:
                _require(place, metric.table, dictionary.tables, "table")
            for column in formula_of(metric).find_all(exp.Column) if metric.formula else ():
                plain = [other for other, one in dictionary.metrics.items() if not one.formula]
                _require(place, column.name, plain, "metric without a formula")
        for name, template in dictionary.templates.items():
            place = f"templates.{name}"
            for node in parse_query(template.sql, dialect).find_all(exp.Placeholder):
                _require(place, node.name, slots_of(template), "parameter")
    except QueryRefused as error:
        raise SettingsError(f"`{place}`: {error}") from None


def check_against(dictionary: Dictionary, shapes: Mapping[str, TableSchema]) -> None:
    for name in dictionary.tables:
        if name not in shapes:
            raise SettingsError(f"`tables.{name}`: the database has no such table.")
    for place, path in _columns(dictionary):
        _require(place, column_of(path).casefold(), [c.casefold() for c in shapes[table_of(path)].columns], "column")


def trials(
    dictionary: Dictionary, shapes: Mapping[str, TableSchema], dialect: Dialect, zone: ZoneInfo
) -> Iterator[tuple[str, Callable[[], Statement]]]:
    """Each piece of SQL in the dictionary, as a statement for the database to explain."""

    def views(**rules: Any) -> Views:
        tables = {name: Table(rows=rules.get(name), key=table.key) for name, table in dictionary.tables.items()}
        opened = dictionary.model_copy(update={"tables": tables, "deny": []})
        return Views(opened, shapes, Lineage(opened, shapes), dialect, Principal(user_id="0"))

    def of_rule(name: str, rule: str) -> Statement:
        tree = parse_expression(rule, dialect).transform(lambda n: exp.null() if isinstance(n, exp.Placeholder) else n)
        text = (
            exp.select("1").from_(exp.table_(name.rpartition(".")[2], table_of(name) or None, quoted=True)).sql(dialect)
        )
        return guard(text, {}, views(**{name: {"*": tree.sql(dialect)}})).statement

    def of_metric(name: str) -> Statement:
        metric, compiler = dictionary.metrics[name], Compiler(dictionary, views(), zone)
        text = compiler.sql(MetricQuery(metrics=[name], period=_ANY_PERIOD if metric.time else None))
        return guard(text, compiler.parameters, views(), compiled=True).statement

    def of_template(name: str) -> Statement:
        template = dictionary.templates[name]
        examples = {
            slot: "2000-01-01" if kind in ("date", "period") else 1 for slot, kind in slots_of(template).items()
        }
        texts = {slot: "1" for slot, kind in slots_of(template).items() if kind == "string"}
        return guard(template.sql, examples | texts, views()).statement

    for name, table in dictionary.tables.items():
        for role, rule in (table.rows or {}).items():
            yield f"tables.{name}.rows.{role}", partial(of_rule, name, rule)
    yield from ((f"metrics.{name}", partial(of_metric, name)) for name in dictionary.metrics)
    yield from ((f"templates.{name}", partial(of_template, name)) for name in dictionary.templates)


def _columns(dictionary: Dictionary) -> Iterator[tuple[str, str]]:
    for name, table in dictionary.tables.items():
        for part in ("columns", "key", "record"):
            yield from ((f"tables.{name}.{part}", f"{name}.{column}") for column in getattr(table, part))
    for at, join in enumerate(dictionary.joins):
        yield from ((f"joins.{at}", path) for path in (*join.from_, *join.to))
    for name, dimension in dictionary.dimensions.items():
        yield f"dimensions.{name}.column", dimension.column
    for name, metric in dictionary.metrics.items():
        if metric.time:
            yield f"metrics.{name}.time", str(dictionary.time_of(metric))
    for at, denial in enumerate(dictionary.deny):
        yield from ((f"deny.{at}.columns", path) for path in denial.columns)


def _require(place: str, name: str, known: Collection[str], kind: str) -> None:
    if name not in known:
        nearest = "".join(f" Did you mean `{one}`?" for one in difflib.get_close_matches(name, list(known), 1))
        raise SettingsError(f"`{place}`: there is no {kind} `{name}`.{nearest}")
