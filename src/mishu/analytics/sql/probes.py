"""Queries that ask the database whether a query's joins repeat rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from sqlglot import exp

from mishu.analytics.sql.resolved import Resolved, aggregates, branches, is_free, rows_of, sources
from mishu.analytics.sql.views import Views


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
