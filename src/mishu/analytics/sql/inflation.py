"""Noticing a join that may count a row more than once."""

from sqlglot import exp

from mishu.analytics.dictionary import Dictionary, column_of, table_of
from mishu.analytics.sql.names import Names, Relation

_Keys = list[set[str]]


def inflated(names: Names, dictionary: Dictionary) -> list[str]:
    """The sums, means and counts of a column whose row the joins may repeat."""
    return [
        aggregate.sql()
        for select, _ in names.selects
        for aggregate in select.find_all(exp.Sum, exp.Avg, exp.Count)
        if aggregate.parent_select is select
        and not aggregate.find(exp.Distinct)
        and _repeats(aggregate, select, names, dictionary)
    ]


def _repeats(value: exp.Expr, select: exp.Select, names: Names, dictionary: Dictionary) -> bool:
    """In this query's joins, or in those of a subquery that the value comes through."""
    relations = next(own for one, own in names.selects if one is select)
    columns = [
        (one, owner)
        for one in value.find_all(exp.Column)
        if (owner := names.owners.get(id(one))) and owner in relations
    ]
    if columns and len(_determined({owner for _, owner in columns}, select, relations, names, dictionary)) < len(
        relations
    ):
        return True
    for column, owner in columns:
        inner = None if owner.view else _inner(_sources(select)[relations.index(owner)])
        if inner and not inner.args.get("group") and not inner.args.get("distinct"):
            items = [item for item in inner.expressions if item.output_name.casefold() == column.name.casefold()]
            if _repeats(items[0], inner, names, dictionary) if items else inner.args.get("joins"):
                return True
    return False


def _sources(select: exp.Select) -> list[exp.Expr]:
    return [clause.this for clause in (select.args["from_"], *(select.args.get("joins") or ()))]


def _inner(source: exp.Expr) -> exp.Select | None:
    inner = next((cte.this for cte in source.root().find_all(exp.CTE) if cte.alias == source.name), source.unnest())
    return inner if isinstance(inner, exp.Select) else None


def _determined(
    known: set[Relation], select: exp.Select, relations: list[Relation], names: Names, dictionary: Dictionary
) -> set[Relation]:
    """The relations of which at most one row goes with a row of `known`."""
    joins = select.args.get("joins") or []
    equal: list[tuple[Relation | None, str, Relation | None]] = []
    for condition in filter(None, [*(join.args.get("on") for join in joins), select.args.get("where")]):
        inner = (condition.this if isinstance(condition, exp.Where) else condition).unnest()
        for part in inner.flatten() if isinstance(inner, exp.And) else [inner]:
            for one, other in [(part.left, part.right), (part.right, part.left)] if isinstance(part, exp.EQ) else ():
                if isinstance(one, exp.Column) and isinstance(other, exp.Column | exp.Literal | exp.Placeholder):
                    equal.append((names.owners.get(id(one)), one.name.casefold(), names.owners.get(id(other))))
    for at, join in enumerate(joins, 1):
        for name in (one.name.casefold() for one in join.args.get("using") or ()):
            for earlier in (one for one in relations[:at] if name in one.masked):
                equal += [(earlier, name, relations[at]), (relations[at], name, earlier)]
    for _ in relations:
        for relation, source in zip(relations, _sources(select), strict=True):
            fixed = {name for own, name, other in equal if own is relation and (other is None or other in known)}
            if any(key <= fixed for key in _keys(relation, source, dictionary)):
                known = known | {relation}
    return known


def _keys(relation: Relation, source: exp.Expr, dictionary: Dictionary) -> _Keys:
    if view := relation.view:
        declared = [join.to for join in dictionary.joins if join.cardinality.endswith("one")]
        declared += [join.from_ for join in dictionary.joins if join.cardinality.startswith("one")]
        keys = [*view.shape.unique, dictionary.tables[view.name].key]
        keys += [list(map(column_of, end)) for end in declared if table_of(end[0]) == view.name]
        return [{name.casefold() for name in key} for key in keys if key]
    if not (inner := _inner(source)):
        return []
    if group := inner.args.get("group"):
        items = dict(enumerate(inner.expressions, 1))
        grouped = [items.get(int(one.name), one) if one.is_int else one for one in group.expressions]
        aliases = {item.unalias(): item.output_name for item in inner.expressions}
        return [{aliases.get(one, one.output_name).casefold() for one in grouped}]
    if inner.args.get("distinct"):
        return [set(relation.masked)]
    return [set()] if any(item.find(exp.AggFunc) and not item.find(exp.Window) for item in inner.expressions) else []
