"""Saying what was asked, what was found and how it is defined, in the asker's language."""

from contextlib import suppress
from dataclasses import dataclass

import sqlglot
from pydantic import JsonValue
from sqlglot import exp

from mishu.capabilities.data.compiler import parts_of
from mishu.capabilities.data.dictionary import Described, Dictionary
from mishu.capabilities.data.exports import format_cell, is_number
from mishu.capabilities.data.metric_query import Measured, total
from mishu.capabilities.data.sql import Views, parse_query
from mishu.capabilities.data.sql.names import Resolved, branches, resolve, sources
from mishu.capabilities.data.types import Filter, MetricQuery, QueryRefused
from mishu.i18n import Translations
from mishu.text import Language, language_of, normalise

_SIGNS = {">=": "≥", "<=": "≤"}


@dataclass(frozen=True)
class Summariser:
    dictionary: Dictionary
    translations: Translations
    language: Language

    def say(self, key: str, **values: object) -> str:
        return self.translations.say(key, self.language, **values)

    def listed(self, items: list[str]) -> str:
        return ("、" if self.language == "zh" else ", ").join(items)

    def called(self, name: str) -> str:
        dictionary = self.dictionary
        thing = (dictionary.tables | dictionary.templates | dictionary.dimensions | dictionary.metrics).get(name)
        return thing.called(name, self.language) if thing else name

    def asked(self, query: MetricQuery) -> str:
        groups = self._groups(query)
        terms = [str(query.period)] * bool(query.period) + list(map(self._filter, query.filters))
        terms += [self.say("data_by", groups=self.listed(groups))] * bool(groups)
        terms += [self.say(f"data_{query.order or 'first'}", count=query.limit)] * bool(query.limit and groups)
        what = self.listed([self._measure(name, query) for name in query.metrics])
        return (
            self.say("data_asked", what=what, terms=("；" if self.language == "zh" else "; ").join(terms))
            if terms
            else what
        )

    def lead(self, asked: str) -> str:
        return self.say("data_lead", asked=asked[:1].upper() + asked[1:])

    def columns(self, query: MetricQuery) -> list[str]:
        groups = self._groups(query)
        names = [self._measure(name, query) for name in query.metrics]
        keys = ("data_column_before", "data_column_change") if query.compare else ()
        return groups + [column for name in names for column in (name, *(self.say(key, name=name) for key in keys))]

    def value(self, dimension: str, value: JsonValue) -> JsonValue:
        """A code, or a name in the other language, as a synonym in the asker's."""
        synonyms = self.dictionary.values_of(dimension).get(value, []) if isinstance(value, str | int) else []
        texts = [value] * isinstance(value, str) + [*synonyms]
        return next(
            (text for text in texts if language_of(str(text)) == self.language),
            synonyms[0] if synonyms and not isinstance(value, str) else value,
        )

    def summary(self, query: MetricQuery, found: Measured) -> str:
        rows, groups = found.rows.rows, found.groups
        units, parts = self.units(query), [self.lead(self.asked(query))]
        if len(rows) == 1:
            figures = [
                self._figure(rows[0], groups + at * (3 if found.earlier else 1), unit, found)
                for at, unit in enumerate(units)
            ]
            if len(figures) > 1:
                figures = [f"{self.called(name)} {figure}" for name, figure in zip(query.metrics, figures, strict=True)]
            parts.append(
                self.say("data_one", figures=" ".join([*map(format_cell, rows[0][:groups]), self.listed(figures)]))
            )
        elif found.rows.truncated:
            parts.append(self.say("data_truncated", count=len(rows)))
        elif ranked := sorted((row for row in rows if is_number(row[groups])), key=lambda row: float(str(row[groups]))):
            if self.adds_up(query, found):
                parts.append(self.say("data_total", total=with_unit(total([row[groups] for row in rows]), units[0])))
            low, high = (
                f"{' '.join(map(format_cell, row[:groups]))} {self._figure(row, groups, units[0], found)}"
                for row in (ranked[0], ranked[-1])
            )
            parts.append(self.say("data_ends", highest=high, lowest=low))
        return self.joined(parts + [self.say("data_overlaps")] * found.overlaps)

    def units(self, query: MetricQuery) -> list[str]:
        counts = str(query.aggregate).startswith("count")
        return ["" if counts else self.dictionary.metrics[name].unit for name in query.metrics]

    def totals(self, query: MetricQuery, found: Measured) -> list[str]:
        """Of the columns that add up, besides the first, which the summary has."""
        rows, width = found.rows.rows, 3 if found.earlier else 1
        # Rows that are chosen by this period leave out a part of the earlier one.
        has_earlier = found.earlier and not query.grain and all(one.on == "rows" for one in query.filters)
        places = [
            (found.groups + at * width + more, unit)
            for at, unit in enumerate(self.units(query))
            if len(rows) > 1 and self.adds_up(query, found, at)
            for more in range(2 if has_earlier else 1)
        ]
        return [
            f"{self.lead(found.rows.columns[at])} "
            + self.say("data_total", total=with_unit(total([row[at] for row in rows]), unit))
            for at, unit in places
            if at > found.groups
        ]

    def joined(self, sentences: list[str]) -> str:
        return ("" if self.language == "zh" else " ").join(filter(None, sentences))

    def adds_up(self, query: MetricQuery, found: Measured, at: int = 0) -> bool:
        metric = self.dictionary.metrics[query.metrics[at]]
        is_whole = not (found.overlaps or found.rows.truncated or query.limit)
        return is_whole and not metric.formula and (query.aggregate or metric.aggregate) in ("sum", "count")

    def definitions(self, query: MetricQuery) -> list[str]:
        """Of each metric used, and the business rules that name one of them."""
        lines, dictionary = [], self.dictionary
        names = list(dict.fromkeys(one for name in query.metrics for one in (name, *parts_of(dictionary, name))))
        for name in names:
            metric = dictionary.metrics[name]
            aggregate = query.aggregate or metric.aggregate
            how = metric.formula or f"{aggregate.upper()}({metric.value or '*'}) FROM {metric.table}"
            how += f" WHERE {metric.where}" if metric.where else ""
            if (query.period or query.grain) and not metric.formula:
                how += f"; {self.say('data_timed_by', column=dictionary.time_of(metric))}"
            lines.append(f"{self.called(name)} = {how}" + f". {metric.description}" * bool(metric.description))
        phrases = [normalise(phrase) for name in names for phrase in dictionary.metrics[name].phrases(name)]
        return lines + [rule for rule in dictionary.rules if any(phrase in normalise(rule) for phrase in phrases)]

    def _groups(self, query: MetricQuery) -> list[str]:
        return [*([self.say(f"data_{query.grain}")] if query.grain else ()), *map(self.called, query.dimensions)]

    def _measure(self, name: str, query: MetricQuery) -> str:
        return self.say(f"data_{query.aggregate}", name=self.called(name)) if query.aggregate else self.called(name)

    def _filter(self, one: Filter) -> str:
        if one.field in self.dictionary.metrics:
            return self.say(
                f"data_on_{one.on}",
                name=self.called(one.field),
                op=_SIGNS.get(one.op, one.op),
                value=format_cell(one.values[0]),
            )
        values = self.listed([str(self.value(one.field, value)) for value in one.values])
        sign = {"in": "=", "not in": "≠", **_SIGNS}.get(one.op, one.op)
        return f"{self.called(one.field)} {sign} {values}"

    def _figure(self, row: list[JsonValue], at: int, unit: str, found: Measured) -> str:
        figure = with_unit(row[at], unit)
        if not found.earlier:
            return figure
        change = f"{row[at + 2]:+}%" if is_number(row[at + 2]) else format_cell(None)
        return self.say("data_against", figure=figure, change=change, before=with_unit(row[at + 1], unit))


def with_unit(value: JsonValue, unit: str) -> str:
    return format_cell(value) if value is None or not unit else f"{format_cell(value)}{' ' * (unit != '%')}{unit}"


_AGGREGATES: dict[type[exp.Expr], str] = {exp.Sum: "sum", exp.Avg: "avg", exp.Min: "min", exp.Max: "max"}


@dataclass(frozen=True)
class _Origin:
    table: str = ""
    column: str = ""
    aggregate: str = ""
    is_percent: bool = False


def headings(sql: str, names: list[str], views: Views, summariser: Summariser) -> tuple[list[str], list[str]]:
    """Each column's label and unit. One that does not plainly come from a column of the dictionary keeps its name."""
    origins = [_Origin()] * len(names)
    with suppress(sqlglot.errors.SqlglotError, QueryRefused, RecursionError):
        resolved = resolve(parse_query(sql, views.dialect), sql, views)
        # A star over USING or NATURAL has another order in each database.
        if len(branches(resolved.tree)[0].expressions) == len(names) and not _has_merged_star(sql, views):
            origins = [_origin_at(resolved.tree, at, resolved) for at in range(len(names))]
    labels = [_label(name, origin, summariser) for name, origin in zip(names, origins, strict=True)]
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


def _label(name: str, origin: _Origin, summariser: Summariser) -> str:
    """An alias says more than the dictionary can, unless it merely renames a column in the other language."""
    dictionary, language, path = summariser.dictionary, summariser.language, f"{origin.table}.{origin.column}"
    is_alias = "(" not in name and name.casefold() not in (origin.column.casefold(), origin.aggregate)
    if not origin.column or (is_alias and (origin.aggregate or language_of(name) == language)):
        return name
    dimensions = [(own, one) for own, one in dictionary.dimensions.items() if one.column.casefold() == path.casefold()]
    things: list[tuple[str, Described]] = [(own, one) for own, one in dimensions if own == name]
    things += [(origin.column, dictionary.column(path)), *(dimensions if len(dimensions) == 1 else ())]
    for own, thing in things:
        if thing.label and language_of(label := thing.called(own, language)) == language:
            return summariser.say(f"data_{origin.aggregate}", name=label) if origin.aggregate else label
    return name
