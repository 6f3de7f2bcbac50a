"""A query with nothing left implicit: no CTE, star or USING, and every column under its table's alias."""

from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from mishu.analytics.sql.names import Names, Relation
from mishu.analytics.sql.views import View, Views

_MOST_NODES = 50_000


@dataclass(frozen=True)
class Resolved:
    """Each table of `tree` has a stand-in for its name, which `tables` explains."""

    tree: exp.Expr
    tables: dict[str, Relation]
    dialect: str

    def view(self, source: exp.Expr | None) -> View | None:
        return self.tables[source.name].view if isinstance(source, exp.Table) else None

    def text(self, query: exp.Expr) -> str:
        query = query.copy()
        for table in query.find_all(exp.Table):
            view = self.tables[table.name].view
            assert view
            schema, _, name = view.name.rpartition(".")
            table.set("this", exp.to_identifier(name, quoted=True))
            table.set("db", exp.to_identifier(schema or None, quoted=True))
        return query.sql(self.dialect, copy=False)


def resolve(tree: exp.Expr, text: str, views: Views) -> Resolved:
    """Takes a tree that the guard would pass, and changes it."""
    tables: dict[str, Relation] = {}
    for table, relation in Names(tree, text, views).tables:
        tables[name := f"_table_{len(tables)}"] = relation
        table.set("this", exp.to_identifier(name))
        table.set("db", None)
    _inline_ctes(tree)
    schema: dict[str, object] = {
        name: {exp.to_identifier(column, quoted=True).sql(views.dialect): "unknown" for column in view.columns}
        for name, relation in tables.items()
        if (view := relation.view) and view.columns
    }
    dialect = "mysql, normalization_strategy=case_insensitive" if views.dialect == "mysql" else views.dialect
    return Resolved(qualify(tree, dialect, schema=schema, validate_qualify_columns=False), tables, views.dialect)


def sources(select: exp.Select) -> dict[str, exp.Expr]:
    clauses = filter(None, [select.args.get("from_"), *(select.args.get("joins") or ())])
    return {clause.this.alias: clause.this for clause in clauses}


def branches(query: exp.Expr) -> list[exp.Select]:
    """The SELECTs that give a subquery its rows. The first names its columns."""
    query = query.unnest()
    if isinstance(query, exp.Select):
        return [query]
    return branches(query.this) + (branches(query.expression) if isinstance(query, exp.Union) else [])


def rows_of(select: exp.Select) -> exp.Select:
    """A copy of its FROM and WHERE clauses."""
    own = select.copy()
    parts = {part: own.args.get(part) for part in ("from_", "joins", "where")}
    return exp.Select(expressions=[exp.Literal.number(1)], **parts)


def aggregates(select: exp.Select) -> bool:
    """Whether it makes groups of its rows."""

    def is_windowed(call: exp.Expr) -> bool:
        call = call.parent if isinstance(call.parent, exp.Filter) else call
        return isinstance(call.parent, exp.Window) and call.arg_key == "this"

    calls = [call for call in select.find_all(exp.AggFunc) if call.parent_select is select]
    # With two arguments, SQLite's MIN and MAX compare them.
    return bool(select.args.get("group")) or any(not is_windowed(call) and not call.expressions for call in calls)


def is_free(column: exp.Column, query: exp.Expr) -> bool:
    """Whether a column of `query` belongs to a query around it."""
    node: exp.Expr = column
    while node is not query and node.parent:
        node = node.parent
        if isinstance(node, exp.Select) and column.table in sources(node):
            return False
    return bool(column.table)


def _inline_ctes(tree: exp.Expr) -> None:
    ctes = {cte.alias: cte for cte in tree.find_all(exp.CTE)}
    for clause in list(tree.find_all(exp.With)):
        clause.pop()
    waiting, size = list(tree.find_all(exp.Table)), 0
    for table in waiting:
        if cte := ctes.get(table.name):
            body = cte.this.copy()
            if (size := size + len(list(body.walk()))) > _MOST_NODES:
                raise ValueError("The CTEs are too large to write out.")
            alias = table.args["alias"]
            alias.set("columns", [column.copy() for column in cte.args["alias"].columns])
            table.replace(exp.Subquery(this=body, alias=alias))
            waiting += body.find_all(exp.Table)
    # sqlglot hands a list of column names down to a SELECT, but not to a UNION.
    for subquery in list(tree.find_all(exp.Subquery)):
        if isinstance(subquery.unnest(), exp.SetOperation) and not (first := branches(subquery)[0]).is_star:
            names = subquery.args["alias"].columns if subquery.alias else []
            for item, name in zip(list(first.expressions), names, strict=False):
                item.replace(exp.alias_(item.unalias(), name))
