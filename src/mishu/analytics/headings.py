"""Where the columns of a query's result come from, for their labels and units."""

from contextlib import suppress
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from mishu.analytics.dictionary import Described
from mishu.analytics.errors import QueryRefused
from mishu.analytics.sql import Views, parse_query
from mishu.analytics.sql.resolved import Resolved, branches, resolve, sources
from mishu.analytics.telling import Teller
from mishu.text import language_of

_AGGREGATES: dict[type[exp.Expr], str] = {exp.Sum: "sum", exp.Avg: "avg", exp.Min: "min", exp.Max: "max"}


@dataclass(frozen=True)
class _Origin:
    table: str = ""
    column: str = ""
    aggregate: str = ""
    is_percent: bool = False


def headings(sql: str, names: list[str], views: Views, teller: Teller) -> tuple[list[str], list[str]]:
    """Each column's label and unit. One that does not plainly come from a column of the dictionary keeps its name."""
    origins = [_Origin()] * len(names)
    with suppress(sqlglot.errors.SqlglotError, QueryRefused, RecursionError):
        resolved = resolve(parse_query(sql, views.dialect), sql, views)
        # A star over USING or NATURAL has another order in each database.
        if len(branches(resolved.tree)[0].expressions) == len(names) and not _has_merged_star(sql, views):
            origins = [_origin_at(resolved.tree, at, resolved) for at in range(len(names))]
    labels = [_label(name, origin, teller) for name, origin in zip(names, origins, strict=True)]
    units = ["%" if one.is_percent else views.dictionary.unit_of(one.table, one.column) for one in origins]
    return [label if labels.count(label) == 1 else name for name, label in zip(names, labels, strict=True)], units


def _has_merged_star(sql: str, views: Views) -> bool:
    tree = parse_query(sql, views.dialect)
    merges = any(join.method or join.args.get("using") for join in tree.find_all(exp.Join))
    return merges and any(select.is_star for select in tree.find_all(exp.Select))


def _origin_at(query: exp.Expr, at: int, resolved: Resolved) -> _Origin:
    found = {
        _origin(select.expressions[at], select, resolved) if at < len(select.expressions) else _Origin()
        for select in branches(query)
    }
    return found.pop() if len(found) == 1 else _Origin()


def _origin(node: exp.Expr, select: exp.Select, resolved: Resolved) -> _Origin:
    while isinstance(node, exp.Alias | exp.Paren | exp.Round | exp.Window) or (
        isinstance(node, exp.Coalesce) and all(one.is_number for one in node.expressions)
    ):
        node = node.this
    if aggregate := _AGGREGATES.get(type(node)):
        inner = _origin(node.this, select, resolved)
        return _Origin(inner.table, inner.column, aggregate, inner.is_percent)
    if isinstance(node, exp.Column) and (source := sources(select).get(node.table)):
        if view := resolved.view(source):
            return _Origin(view.name, view.shape.column(node.name))
        if node.name in (names := branches(source)[0].named_selects):
            return _origin_at(source, names.index(node.name), resolved)
    above, below = _factors(node)
    scales = [float(one.name) for one in above if one.is_number and float(one.name) != 1]
    return _Origin(is_percent=scales == [100] and bool(below) and not any(one.is_number for one in below))


def _factors(node: exp.Expr) -> tuple[list[exp.Expr], list[exp.Expr]]:
    """What a product or a quotient multiplies by, and divides by."""
    if not isinstance(node := node.unnest(), exp.Mul | exp.Div):
        return [node], []
    (above, below), (up, down) = _factors(node.this), _factors(node.expression)
    return (above + up, below + down) if isinstance(node, exp.Mul) else (above + down, below + up)


def _label(name: str, origin: _Origin, teller: Teller) -> str:
    """An alias says more than the dictionary can, unless it merely renames a column in the other language."""
    dictionary, language, path = teller.dictionary, teller.language, f"{origin.table}.{origin.column}"
    is_alias = "(" not in name and name.casefold() not in (origin.column.casefold(), origin.aggregate)
    if not origin.column or (is_alias and (origin.aggregate or language_of(name) == language)):
        return name
    dimensions = [(own, one) for own, one in dictionary.dimensions.items() if one.column.casefold() == path.casefold()]
    things: list[tuple[str, Described]] = [(own, one) for own, one in dimensions if own == name]
    things += [(origin.column, dictionary.column(path)), *(dimensions if len(dimensions) == 1 else ())]
    for own, thing in things:
        if thing.label and language_of(label := thing.called(own, language)) == language:
            return teller.say(f"data_{origin.aggregate}", name=label) if origin.aggregate else label
    return name
