"""From metrics and dimensions to SQL. Each row of a metric's table counts once in a group, and none is lost."""

from typing import Any, cast
from zoneinfo import ZoneInfo

from sqlglot import exp

from mishu.capabilities.data import periods
from mishu.capabilities.data.dictionary import Aggregate, Dictionary, Metric, column_of, table_of
from mishu.capabilities.data.joins import Path, paths
from mishu.capabilities.data.sql import Views, parse_expression
from mishu.capabilities.data.types import Filter, Grain, MetricQuery, QueryPeriod, Unanswerable

PERIOD = "period"
_OPERATORS = {">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE}
_FUNCTIONS = {"sum": exp.Sum, "avg": exp.Avg, "min": exp.Min, "max": exp.Max, "count": exp.Count}
_WIDTHS = {"year": 4, "month": 7, "day": 10}


def formula_of(metric: Metric) -> exp.Expr:
    return parse_expression(str(metric.formula), "postgres")


def parts_of(dictionary: Dictionary, name: str) -> list[str]:
    """The metrics with a table that this one is made of."""
    metric = dictionary.metrics[name]
    return (
        list(dict.fromkeys(one.name for one in formula_of(metric).find_all(exp.Column))) if metric.formula else [name]
    )


def is_cut_from_text(dictionary: Dictionary, path: str, grain: Grain) -> bool:
    """Other times are grouped by comparing them with each bucket's end, which needs a period."""
    column = dictionary.column(path)
    return grain in _WIDTHS and column.time in (None, "iso") and not column.zone


class _From:
    """A table, and the joins that its query turns out to need. All are outer joins, so an unmatched row stays."""

    def __init__(self, dictionary: Dictionary, views: Views, table: str) -> None:
        self.table = table
        self._dictionary = dictionary
        self._views = views
        self._aliases: dict[Path, str] = {}
        self.select = exp.Select().from_(self._entry((), table))

    @property
    def fans_out(self) -> bool:
        return any(step.fans_out for path in self._aliases for step in path)

    def column(self, path: str, via: list[str] | None = None, name: str = "") -> exp.Column:
        ways = paths(self._dictionary, self.table, table_of(path), via or ())
        if len(ways) != 1:
            key = "data_two_ways" if ways else "data_no_way"
            raise Unanswerable(key, field=name or path, table=self.table)
        for length, step in enumerate(ways[0], 1):
            if (way := ways[0][:length]) not in self._aliases:
                entry = self._entry(way, step.table)
                pairs = [self._at(way[:-1], a).eq(self._at(way, b)) for a, b in zip(step.here, step.there, strict=True)]
                self.select.join(entry, on=exp.and_(*pairs), join_type="left", copy=False)
        return self._at(ways[0], path)

    def expression(self, text: str) -> exp.Expr:
        """A bare name is a column of this table. Subqueries are left as they were written."""

        def placed(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column) or node.find_ancestor(exp.Select):
                return node
            return self.column(f"{node.table or self.table}.{node.name}")

        if text in self._views.require(self.table).shape.columns:
            return self.column(f"{self.table}.{text}")
        return parse_expression(text, self._views.dialect).transform(placed)

    def _entry(self, way: Path, table: str) -> exp.Table:
        own = table.rpartition(".")[2]
        self._aliases[way] = f"{own}_{len(self._aliases)}" if own in self._aliases.values() else own
        alias = None if self._aliases[way] == own else exp.to_identifier(self._aliases[way], quoted=True)
        return exp.table_(own, table_of(table) or None, quoted=True, alias=alias)

    def _at(self, way: Path, path: str) -> exp.Column:
        name = self._views.require(table_of(path)).shape.column(column_of(path))
        return exp.column(name, self._aliases[way], quoted=True)


class Compiler:
    def __init__(self, dictionary: Dictionary, views: Views, zone: ZoneInfo) -> None:
        self.parameters: dict[str, Any] = {}
        self.overlaps = False
        self._dictionary = dictionary
        self._views = views
        self._zone = zone

    def sql(self, query: MetricQuery) -> str:
        """Its columns are the period if there is a grain, the dimensions, then the metrics."""
        totals = [one for one in query.filters if one.on == "totals"]
        wanted = [*query.metrics, *(one.field for one in totals)]
        parts = list(dict.fromkeys(part for name in wanted for part in parts_of(self._dictionary, name)))
        groups = [PERIOD] * bool(query.grain) + query.dimensions
        if len(parts) == 1 and parts == query.metrics:
            select, value = self._grouped(parts[0], query, groups)
            values = {parts[0]: value}
        else:
            select, values = self._side_by_side(parts, query, groups)
        select.select(*(_named(self._value(name, values), name) for name in query.metrics), copy=False)
        for one in totals:
            select.having(self._condition(self._value(one.field, values), one), copy=False)
        places = [exp.Literal.number(at + 1) for at in range(len(groups))]
        if groups:
            select.group_by(*places, copy=False)
            first = exp.Literal.number(len(groups) + 1)
            by_value: list[exp.Expr] = [exp.Ordered(this=first, desc=query.order != "lowest", nulls_first=False)]
            # MySQL has no NULLS LAST, and cannot emulate it on a column's number.
            if self._views.dialect == "mysql":
                by_value = [
                    self._value(query.metrics[0], values).is_(exp.null()),
                    _plainly(first, query.order != "lowest"),
                ]
            rest = [_plainly(place.copy(), False, self._views.dialect) for place in places]
            select.order_by(*by_value if query.order or not query.grain else (), *rest, copy=False)
        return (select.limit(query.limit) if query.limit else select).sql(self._views.dialect)

    def time_range(self, name: str) -> str:
        """The first and last time of a metric's rows."""
        metric = self._dictionary.metrics[name]
        rows = _From(self._dictionary, self._views, str(metric.table))
        time = rows.column(self.time_of(name))
        return rows.select.select(exp.Min(this=time), exp.Max(this=time.copy())).sql(self._views.dialect)

    def time_of(self, name: str) -> str:
        if not (path := self._dictionary.time_of(self._dictionary.metrics[name])):
            raise Unanswerable("data_no_time", field=name)
        return path

    def _grouped(self, name: str, query: MetricQuery, groups: list[str]) -> tuple[exp.Select, exp.Expr]:
        """One metric's query with only its groups selected, and its aggregate."""
        metric = self._dictionary.metrics[name]
        rows = _From(self._dictionary, self._views, str(metric.table))
        keys = [self._bucket(rows, name, query.grain, query.period)] if query.grain else []
        keys += [self._field(rows, dimension) for dimension in query.dimensions]
        self.overlaps |= rows.fans_out
        conditions = [rows.expression(metric.where)] if metric.where else []
        if query.period:
            time, column = rows.column(path := self.time_of(name)), self._dictionary.column(path)
            start, end = (
                self._bound(periods.stored(t, column, self._zone)) for t in (query.period.start, query.period.end)
            )
            conditions += [time >= start, time < end]
        conditions += [self._condition(self._field(rows, one.field), one) for one in query.filters if one.on == "rows"]
        value = rows.expression(metric.value) if metric.value else None
        aggregate = query.aggregate if query.aggregate and name in query.metrics else metric.aggregate
        if not value and aggregate != "count":
            raise Unanswerable("data_only_counted", field=name)
        select, named = rows.select.where(*conditions, copy=False), list(map(_named, keys, groups))
        if not rows.fans_out:
            return select.select(*named, copy=False), _aggregated(aggregate, value)
        # A join that fans out repeats rows, so each is first made distinct by its key.
        shape = self._views.require(rows.table).shape
        if not (key := self._dictionary.tables[rows.table].key or [*shape.unique, []][0]):
            raise Unanswerable("data_needs_key", table=rows.table)
        own = [_named(rows.column(f"{rows.table}.{column}"), f"_key{at}") for at, column in enumerate(key)]
        once = select.select(*own, *named, *[_named(value, "_value")] if value else (), copy=False).distinct()
        outer = exp.Select(expressions=list(map(_column, groups))).from_(once.subquery("each_once"))
        return outer, _aggregated(aggregate, _column("_value") if value else None)

    def _side_by_side(
        self, parts: list[str], query: MetricQuery, groups: list[str]
    ) -> tuple[exp.Select, dict[str, exp.Expr]]:
        """Each metric is aggregated alone, so that none is multiplied by another's rows."""
        selects, values = [], dict[str, exp.Expr]()
        for name in parts:
            select, value = self._grouped(name, query, groups)
            absent = exp.cast(exp.null(), "DECIMAL")
            select.select(*(_named(value if other == name else absent.copy(), other) for other in parts), copy=False)
            selects.append(select.group_by(*(exp.Literal.number(at + 1) for at in range(len(groups)))))
            values[name] = exp.Max(this=exp.column(name, "each_metric", quoted=True))
            if isinstance(value, exp.Count):
                values[name] = exp.Coalesce(this=values[name], expressions=[exp.Literal.number(0)])
        stacked = exp.union(*selects, distinct=False) if len(selects) > 1 else selects[0]
        source = stacked.subquery(exp.to_identifier("each_metric", quoted=True))
        return exp.Select(expressions=list(map(_column, groups))).from_(source), values

    def _value(self, name: str, values: dict[str, exp.Expr]) -> exp.Expr:
        if not (metric := self._dictionary.metrics[name]).formula:
            return values[name].copy()
        zero = exp.Literal.number(0)
        tree = exp.paren(formula_of(metric))
        for column in list(tree.find_all(exp.Column)):  # a sum of no rows is 0 here, as in a rate of arrears
            is_sum = self._dictionary.metrics[column.name].aggregate == "sum"
            value = values[column.name].copy()
            column.replace(exp.Coalesce(this=value, expressions=[zero.copy()]) if is_sum else value)
        for division in list(tree.find_all(exp.Div)):
            division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.000000")))
            division.set("expression", exp.Nullif(this=division.expression, expression=zero.copy()))
            division.set("typed", self._views.dialect != "mysql")
        return cast(exp.Expr, tree.this)

    def _field(self, rows: _From, name: str) -> exp.Expr:
        if dimension := self._dictionary.dimensions.get(name):
            return rows.column(dimension.column, dimension.via, name)
        metric = self._dictionary.metrics[name]
        if metric.table != rows.table or not metric.value:
            raise Unanswerable("data_no_way", field=name, table=rows.table)
        return exp.paren(value) if isinstance(value := rows.expression(metric.value), exp.Binary) else value

    def _bucket(self, rows: _From, name: str, grain: Grain, period: QueryPeriod | None) -> exp.Expr:
        time, column = rows.column(path := self.time_of(name)), self._dictionary.column(path)
        if is_cut_from_text(self._dictionary, path, grain):
            one, width = exp.Literal.number(1), exp.Literal.number(_WIDTHS[grain])
            return exp.Substring(this=exp.cast(time, "TEXT"), start=one, length=width)
        if not period:
            raise Unanswerable("data_needs_period")
        case = exp.Case()
        for label, end in periods.buckets(period, grain):
            case.when(time < exp.convert(periods.stored(end, column, self._zone)), exp.convert(label), copy=False)
        return case

    def _condition(self, field: exp.Expr, wanted: Filter) -> exp.Expr:
        values = [self._bound(value) for value in wanted.values]
        if wanted.op in _OPERATORS:
            return _OPERATORS[wanted.op](this=field, expression=values[0])
        among = field.eq(values[0]) if len(values) == 1 else field.isin(*values)
        return among if wanted.op == "in" else exp.or_(exp.not_(among), field.is_(exp.null()))

    def _bound(self, value: object) -> exp.Placeholder:
        self.parameters[name := f"v{len(self.parameters) + 1}"] = value
        return exp.Placeholder(this=name)


def _aggregated(aggregate: Aggregate, value: exp.Expr | None) -> exp.Expr:
    if aggregate == "count_distinct":
        return exp.Count(this=exp.Distinct(expressions=[value]))
    return _FUNCTIONS[aggregate](this=value or exp.Star())


def _plainly(place: exp.Expr, descending: bool, dialect: str = "mysql") -> exp.Ordered:
    """With nulls wherever the database puts them."""
    return exp.Ordered(this=place, desc=descending or None, nulls_first=descending == (dialect == "postgres"))


def _named(value: exp.Expr, name: str) -> exp.Expr:
    return exp.alias_(value, name, quoted=True)


def _column(name: str) -> exp.Column:
    return exp.column(name, quoted=True)
