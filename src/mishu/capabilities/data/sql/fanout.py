"""Finding the sums, means and counts in which a join may count a row more than once.

Each aggregate is traced to the rows that its value belongs to. Where the database's keys prove that the joins cannot
repeat those rows within a group, there is no doubt. Otherwise a probe asks the database whether they do repeat: a
cardinality in the dictionary is only a claim, and many true keys are never declared.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, product

import sqlglot
from sqlglot import exp

from mishu.capabilities.data.sql.names import Resolved, aggregates, branches, is_free, resolve, rows_of, sources
from mishu.capabilities.data.sql.syntax import parse_query
from mishu.capabilities.data.sql.views import Views
from mishu.capabilities.data.types import QueryRefused


@dataclass(frozen=True)
class Grain:
    """The rows that a value belongs to, where `conditions` hold.

    `parts` has aliases of one FROM clause. A subquery comes with a grain in its `branch`, or None for its own rows.
    """

    parts: frozenset[tuple[str, "Grain | None"]] = frozenset()
    conditions: tuple[exp.Expr, ...] = ()
    branch: int = 0


class Probes:
    """Each probe gives one row if the answer is yes. It passes the guard like any query, so it sees the same rows."""

    def __init__(self, resolved: Resolved, views: Views) -> None:
        self._resolved = resolved
        self._denied = {name for denial in views.denials() for name in denial.names}

    def repeats(
        self,
        select: exp.Select,
        grain: Grain,
        keys: Sequence[exp.Expr],
        conditions: Sequence[exp.Expr],
        padded: bool = False,
    ) -> str:
        """Does a row appear twice in a group? With `padded`, a LEFT JOIN's row of nulls counts as a row too."""
        probe, numbers = rows_of(select), count()
        ids = self._ids(probe, grain, numbers)
        if padded and (anchors := _anchors(select, grain)):
            above = self._ids(probe, Grain(frozenset((alias, None) for alias in anchors)), numbers)
            ids += [exp.Case().when(ids[0].is_(exp.null()), one) for one in above]
        else:
            probe.where(exp.or_(*(one.is_(exp.null()).not_() for one in ids)), copy=False)
        probe.where(*_copies([*conditions, *grain.conditions]), copy=False).group_by(
            *_copies([*keys, *ids]), copy=False
        )
        return self._text(probe.having(exp.Count(this=exp.Star()) > 1), select)

    def share(self, select: exp.Select, grain: Grain, keys: Sequence[exp.Expr], conditions: Sequence[exp.Expr]) -> str:
        """Do two different rows have the same `keys`?"""
        probe = rows_of(select)
        several = [exp.Count(this=exp.Distinct(expressions=[one])) > 1 for one in self._ids(probe, grain, count())]
        probe.where(*_copies([*conditions, *grain.conditions]), copy=False).group_by(*_copies(keys), copy=False)
        return self._text(probe.having(exp.or_(*several)), select)

    def _text(self, probe: exp.Select, select: exp.Select) -> str:
        """A correlated subquery is asked about for each row of the queries around it."""
        around = select.parent_select
        while around and any(is_free(column, probe) for column in probe.find_all(exp.Column)):
            if {column.table for column in probe.find_all(exp.Column) if is_free(column, probe)} & {*sources(around)}:
                probe = rows_of(around).where(exp.Exists(this=probe))
            around = around.parent_select
        return self._resolved.text(probe.limit(1))

    def _ids(self, select: exp.Select, grain: Grain, numbers: Iterator[int]) -> list[exp.Expr]:
        """What tells the grain's rows apart. The FROM clause is changed to give it."""
        ids: list[exp.Expr] = []
        for alias, inner in sorted(grain.parts, key=lambda part: part[0]):
            source = sources(select)[alias]
            if not (names := self._primary_key(source)):
                rows, own = self._passed_on(source, inner, numbers) if inner else self._numbered(source)
                names = [f"_row{next(numbers)}" for _ in own]
                rows.select(*(exp.alias_(*pair) for pair in zip(own, names, strict=True)), copy=False)
                source.replace(rows.subquery(exp.to_identifier(alias, quoted=True)))
            ids += [exp.column(name, alias, quoted=True) for name in names]
        return ids

    def _primary_key(self, source: exp.Expr) -> list[str]:
        """If the asker may group by it. Numbering rows instead reads the whole table."""
        if not (view := self._resolved.view(source)):
            return []
        usable = [name for name, mask in view.columns.items() if not mask]
        is_denied = any(f"{view.name}.{name}".casefold() in self._denied for name in view.shape.primary)
        return view.shape.primary if {*view.shape.primary} <= {*usable} and not is_denied else []

    def _numbered(self, source: exp.Expr) -> tuple[exp.Select, list[exp.Expr]]:
        names = sorted(self._resolved.tables[source.name].used) if isinstance(source, exp.Table) else None
        columns = [exp.Star()] if names is None else [exp.column(name, source.alias, quoted=True) for name in names]
        return exp.Select(expressions=columns).from_(source.copy()), [exp.Window(this=exp.RowNumber(), over="OVER")]

    def _passed_on(self, source: exp.Expr, grain: Grain, numbers: Iterator[int]) -> tuple[exp.Select, list[exp.Expr]]:
        """One branch of a subquery. If it has groups, each is split into the rows that went into it."""
        rows, whole = branches(source)[grain.branch].copy(), source.unnest()
        if isinstance(whole, exp.SetOperation):
            for item, first in zip(list(rows.expressions), branches(source)[0].expressions, strict=True):
                item.replace(exp.alias_(item.unalias(), first.output_name, quoted=True))
            if whole.args.get("distinct"):
                rows.distinct(copy=False)
        ids = self._ids(rows, grain, numbers)
        if aggregates(rows):
            for part in ("having", "order", "limit", "offset"):
                rows.set(part, None)
            rows.where(*_copies(grain.conditions), copy=False).group_by(*_copies(ids), copy=False)
        elif grain.conditions:
            ids = [exp.Case().when(exp.and_(*grain.conditions), one) for one in ids]
        return rows, ids


def _anchors(select: exp.Select, grain: Grain) -> set[str]:
    """The tables that the grain's table hangs from by a LEFT JOIN."""
    [(alias, _)] = grain.parts
    found = {alias}
    for join in reversed(select.args.get("joins") or []):
        if join.side == "LEFT" and join.this.alias in found and (condition := join.args.get("on")):
            found |= {column.table for column in condition.find_all(exp.Column)}
    return (found & sources(select).keys()) - {alias}


def _copies(nodes: Sequence[exp.Expr]) -> list[exp.Expr]:
    return [node.copy() for node in nodes]


_SENSITIVE = (
    *(exp.Sum, exp.Avg, exp.Count, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop),
    *(exp.Median, exp.Corr, exp.PercentileCont, exp.PercentileDisc, exp.Mode),
)
_MOST_GRAINS = 200
_MOST_PROBES = 24
_MEND = (
    "Aggregate the many side of each join in a subquery, grouped by the join's key, before joining it; or filter with "
    "EXISTS in place of the join; or count with COUNT(DISTINCT key). SUM(DISTINCT ...) would drop equal amounts. If "
    "the value is meant once for each joined row, as a price is for each sale, read it with a correlated subquery."
)


@dataclass(frozen=True)
class FanOut:
    """`aggregate` counts some row twice if each of the probes finds a row."""

    aggregate: str
    probes: tuple[str, ...]

    def refusal(self, proven: bool) -> str:
        verb = "repeats" if proven else "may repeat"
        return f"A join {verb} the rows that `{self.aggregate}` is taken over, and so inflates it. {_MEND}"


def possible_fanouts(text: str, views: Views) -> list[FanOut]:
    """Takes a query that the guard has passed."""
    tree = parse_query(text, views.dialect)
    if not tree.find(exp.Join) or not any(map(_is_sensitive, tree.walk())):
        return []
    try:
        tracer = _Tracer(resolve(tree, text, views), views)
        doubts = {one.probes: one for one in reversed(list(tracer.doubts()))}
        if len(doubts) > _MOST_PROBES:
            raise ValueError("There are too many probes.")
    except (sqlglot.errors.SqlglotError, ValueError, LookupError, RecursionError):
        raise QueryRefused(
            f"It cannot be checked that no join inflates a figure. Write it more plainly, and name each column. {_MEND}"
        ) from None
    return list(reversed(doubts.values()))


class _Tracer:
    def __init__(self, resolved: Resolved, views: Views) -> None:
        self._resolved = resolved
        self._views = views
        self._probes = Probes(resolved, views)

    def doubts(self) -> Iterator[FanOut]:
        for aggregate in filter(_is_sensitive, list(self._resolved.tree.walk())):
            if select := aggregate.parent_select:
                yield from self._doubts(aggregate, select)

    def _doubts(self, aggregate: exp.Expr, select: exp.Select) -> Iterator[FanOut]:
        call, values, conditions = aggregate, list(aggregate.iter_expressions()), list[exp.Expr]()
        while isinstance(call.parent, exp.WithinGroup | exp.Filter | exp.Window) and call.arg_key == "this":
            call = call.parent
            if isinstance(call, exp.WithinGroup):
                values = [one.this for one in call.expression.expressions]
            elif isinstance(call, exp.Filter):
                conditions.append(call.expression.this)
        is_distinct = isinstance(aggregate.this, exp.Distinct)
        if is_distinct and isinstance(aggregate, exp.Count):
            return
        values = aggregate.this.expressions if is_distinct else values
        kind = exp.Sum if isinstance(aggregate, exp.Sum | exp.Anonymous) else exp.Avg
        value = kind(this=exp.Tuple(expressions=[one.copy() for one in values]))
        written, keys = re.sub('["`]', "", call.sql(self._resolved.dialect))[:120], _group_keys(select)
        if isinstance(call, exp.Window):
            keys = _partition(call, select)
            if aggregates(select):
                yield from self._over_groups(written, select, value, keys)
                return
        if grains := self._grains(value, select):
            for grain in grains:
                if not self._is_safe(select, grain, keys):
                    probes = [self._probes.repeats(select, grain, keys, conditions)]
                    if is_distinct:  # it is right so long as no two rows have one value
                        probes.append(self._probes.share(select, grain, [*keys, *values], conditions))
                    yield FanOut(written, tuple(probes))
        # COUNT(*) counts something real so long as one table's rows each appear once.
        elif not any(self._is_safe(select, grain, keys) for grain in self._tables(select)):
            probes = [
                self._probes.repeats(select, grain, keys, conditions, padded=True) for grain in self._tables(select)
            ]
            yield from [FanOut(written, tuple(probes))] * bool(probes)

    def _over_groups(self, written: str, select: exp.Select, value: exp.Expr, keys: list[exp.Expr]) -> Iterator[FanOut]:
        """A window over groups, as in SUM(SUM(amount)) OVER (), is an aggregate over a grouped subquery."""
        if not value.find(exp.Column):
            return
        inner = rows_of(select)
        inner.set("group", select.args["group"].copy() if select.args.get("group") else None)
        items = [value.this.expressions[0], *keys]
        inner.set("expressions", [exp.alias_(item, f"_item{at}") for at, item in enumerate(items)])
        columns = [exp.column(f"_item{at}", "_groups") for at in range(len(items))]
        outer = exp.Select().from_(inner.subquery("_groups"))
        for grain in self._grains(type(value)(this=columns[0]), outer):
            if not self._is_safe(outer, grain, columns[1:]):
                yield FanOut(written, (self._probes.repeats(outer, grain, columns[1:], []),))

    def _grains(self, value: exp.Expr, select: exp.Select) -> list[Grain]:
        """A constant that is counted under a condition belongs to the rows that the condition is about."""
        found = []
        for grain in self._terms(value, select):
            about = [[grain], *(self._mentioned(one, select) for one in grain.conditions if not grain.parts)]
            found += [one for one in _products(about) if one.parts]
        return list(dict.fromkeys(found))

    def _terms(self, node: exp.Expr, select: exp.Select) -> list[Grain]:
        """A product belongs to its factors' rows together, and each term of a sum to its own."""
        if isinstance(node, exp.Column):
            return self._column(node, select)
        if isinstance(node, exp.Query):
            return self._mentioned(node, select)
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            return [Grain(conditions=(node,))]
        if isinstance(node, exp.Add | exp.Sub) and not self._is_duration(node, select):
            terms = [grain for side in (node.left, node.right) for grain in self._terms(side, select)]
            return [grain for grain in terms if grain.parts or grain.conditions] or [Grain()]
        if isinstance(node, exp.Case | exp.If | exp.Coalesce):
            return [
                replace(grain, conditions=(*grain.conditions, *conditions))
                for value, conditions in _choices(node)
                if not isinstance(value, exp.Null) and not (value.is_number and float(value.sql()) == 0)
                for grain in self._terms(value, select)
            ] or [Grain()]
        return _products(self._terms(child, select) for child in node.iter_expressions())

    def _mentioned(self, node: exp.Expr, select: exp.Select) -> list[Grain]:
        return _products(self._column(one, select) for one in node.find_all(exp.Column) if is_free(one, node))

    def _column(self, column: exp.Column, select: exp.Select) -> list[Grain]:
        if not column.table:
            raise ValueError("A column has no table.")
        if not (source := sources(select).get(column.table)):
            return [Grain()]
        found = [Grain(frozenset({(column.table, None)}))]
        if isinstance(source, exp.Subquery) and source.find(exp.Join):
            place = branches(source)[0].named_selects.index(column.name)
            for at, inner in enumerate(branches(source)):
                item = inner.expressions[place].unalias()
                # A mean of groups' totals is no total of their rows, which may each be in several groups.
                is_regrouped = item.find(*_SENSITIVE) and not isinstance(
                    column.find_ancestor(exp.AggFunc), exp.Sum | None
                )
                for grain in [] if item.find(exp.Window) or is_regrouped else self._grains(item, inner):
                    if not self._is_safe(inner, grain, []):
                        plain = tuple(one for one in grain.conditions if not one.find(exp.AggFunc))
                        found.append(Grain(frozenset({(column.table, Grain(grain.parts, plain, at))})))
        return found

    def _is_duration(self, node: exp.Expr, select: exp.Select) -> bool:
        """The time from an order to each of its deliveries belongs to the delivery."""

        def is_time(column: exp.Column) -> bool:
            if not (view := self._resolved.view(sources(select).get(column.table))):
                return False
            kind = view.shape.columns.get(view.shape.column(column.name), "")
            return bool(
                re.search("DATE|TIME", kind) or self._views.dictionary.column(f"{view.name}.{column.name}").time
            )

        return isinstance(node, exp.Sub) and all(map(is_time, node.find_all(exp.Column)))

    def _tables(self, select: exp.Select) -> list[Grain]:
        """Each table of the FROM clause, and of the subqueries in it that only pass their joins' rows on."""
        found: list[Grain] = []
        for alias, source in sources(select).items():
            within: list[Grain | None] = []
            inner = source.unnest()
            if isinstance(inner, exp.Select) and inner.find(exp.Join):
                within += [] if aggregates(inner) or inner.args.get("distinct") else self._tables(inner)
            found += [Grain(frozenset({(alias, grain)})) for grain in within or [None]]
        return found

    def _is_safe(self, select: exp.Select, grain: Grain, keys: Sequence[exp.Expr]) -> bool:
        """Whether keys prove that at most one row of every other table goes with these rows, in one group."""
        own, equal = sources(select), list(_equalities(select))
        if any(inner and not self._is_safe(branches(own[at])[inner.branch], inner, []) for at, inner in grain.parts):
            return False
        known = {alias for alias, _ in grain.parts}
        grouped = {(key.table, key.name.casefold()) for key in keys if isinstance(key, exp.Column)}
        for _ in own:
            fixed = {
                (column.table, column.name.casefold())
                for column, other in equal
                if all(one.table in known or one.table not in own for one in other.find_all(exp.Column))
            }
            for alias, source in own.items():
                view = self._resolved.view(source)
                for key in self._keys(source):
                    # Any other unique key may be null in many rows, which are one group.
                    given = fixed if view and key != view.shape.primary else fixed | grouped
                    known |= {alias} if all((alias, name.casefold()) in given for name in key) else set()
        return known == own.keys()

    def _keys(self, source: exp.Expr) -> list[list[str]]:
        if view := self._resolved.view(source):
            return view.shape.unique
        inner = source.unnest()
        if not isinstance(inner, exp.Select) or not aggregates(inner) or _has_subtotals(inner):
            return []
        names = {item.unalias(): item.output_name for item in inner.expressions}
        return [[names[key] for key in _group_keys(inner)]] if all(key in names for key in _group_keys(inner)) else []


def _is_sensitive(node: exp.Expr) -> bool:
    """Whether a repeated row changes it."""
    return isinstance(node, _SENSITIVE) or (isinstance(node, exp.Anonymous) and node.name.lower() == "total")


def _products(factors: Iterable[list[Grain]]) -> list[Grain]:
    found = [Grain()]
    for factor in factors:
        found = list(dict.fromkeys(filter(None, (_together(*pair) for pair in product(found, factor)))))
        if len(found) > _MOST_GRAINS:
            raise ValueError("The expression has too many terms.")
    return found


def _together(one: Grain, other: Grain) -> Grain | None:
    """None if they are in different branches of a UNION, which no row is."""
    parts = dict(one.parts)
    for alias, inner in other.parts:
        if alias not in parts:
            parts[alias] = inner
        elif not (earlier := parts[alias]) or not inner:
            parts[alias] = None
        elif earlier.branch == inner.branch and (both := _together(earlier, inner)):
            parts[alias] = both
        else:
            return None
    return Grain(frozenset(parts.items()), tuple(dict.fromkeys((*one.conditions, *other.conditions))), one.branch)


def _choices(node: exp.Expr) -> Iterator[tuple[exp.Expr, list[exp.Expr]]]:
    """Each value of a CASE, IF or COALESCE, and when it is the one taken."""
    if isinstance(node, exp.Coalesce):
        values = [node.this, *node.expressions]
        yield from ((value, [one.is_(exp.null()) for one in values[:at]]) for at, value in enumerate(values))
        return
    passed: list[exp.Expr] = []
    for choice in node.args.get("ifs") or [node]:
        test = node.this.eq(choice.this) if isinstance(node, exp.Case) and node.this else choice.this
        yield choice.args["true"], [*passed, test]
        passed.append(exp.Case().when(test, "1").else_("0").eq(0))
    if otherwise := node.args.get("default") or node.args.get("false"):
        yield otherwise, passed


def _equalities(select: exp.Select) -> Iterator[tuple[exp.Column, exp.Expr]]:
    """Columns that equal another, or a constant. An outer join's condition says nothing of the tables before it."""
    where = select.args.get("where")
    clauses = [(join.args.get("on"), join) for join in select.args.get("joins") or ()]
    for condition, join in [*clauses, (where and where.this, None)]:
        if not condition or (join and join.side not in ("", "LEFT")):
            continue
        for part in condition.unnest().flatten() if isinstance(condition.unnest(), exp.And) else [condition.unnest()]:
            for one, other in [(part.left, part.right), (part.right, part.left)] if isinstance(part, exp.EQ) else ():
                binds = not join or not join.side or one.text("table") == join.this.alias
                if binds and isinstance(one, exp.Column) and isinstance(other, exp.Column | exp.Literal):
                    yield one, other


def _has_subtotals(select: exp.Select) -> bool:
    return bool((group := select.args.get("group")) and group.find(exp.Rollup, exp.Cube, exp.GroupingSets))


def _group_keys(select: exp.Select) -> list[exp.Expr]:
    """Those that every group has."""
    group = select.args.get("group")
    return [key for key in group.expressions if key.find(exp.Column)] if group and not _has_subtotals(select) else []


def _partition(window: exp.Window, select: exp.Select) -> list[exp.Expr]:
    named = [one for one in select.args.get("windows") or () if window.alias.casefold() == one.name.casefold()]
    return [key for one in (window, *named) for key in one.args.get("partition_by") or () if key.find(exp.Column)]
