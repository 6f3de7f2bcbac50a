"""Each table as one person may see it: their rows, their columns, and masks in place."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from mishu.analytics.database import Shape
from mishu.analytics.dictionary import Dictionary, Mask, Table
from mishu.analytics.engines import Dialect
from mishu.analytics.errors import QueryRefused
from mishu.analytics.lineage import Lineage
from mishu.analytics.sql.access import Access
from mishu.analytics.sql.syntax import parse_expression
from mishu.core import Forbidden, Principal

# A database may test the query's own conditions before the row rule, and an error or a delay would then tell of a
# forbidden row. None of the three moves a condition past a limit.
_BARRIERS = {"sqlite": 2**63 - 1, "postgres": 2**63 - 1, "mysql": 2**64 - 1}
_MASKS = {
    "sqlite": "CASE WHEN LENGTH(c) > {shortest} THEN SUBSTR(c, 1, {first}) "
    "|| '****' || SUBSTR(c, LENGTH(c) - {last} + 1)",
    "postgres": "CASE WHEN LENGTH(c::text) > {shortest} "
    "THEN LEFT(c::text, {first}) || '****' || RIGHT(c::text, {last})",
    "mysql": "CASE WHEN CHAR_LENGTH(c) > {shortest} THEN CONCAT(LEFT(c, {first}), '****', RIGHT(c, {last}))",
}


@dataclass(frozen=True)
class View:
    """`columns` are the readable ones, each with its mask. `rule` is None if every row may be read."""

    name: str
    shape: Shape
    columns: dict[str, Mask | None]
    rule: exp.Expr | None

    @property
    def is_whole(self) -> bool:
        return not self.rule and self.columns == dict.fromkeys(self.shape.columns)

    @property
    def is_personal(self) -> bool:
        return bool(self.rule and any(node.name == "user_id" for node in self.rule.find_all(exp.Placeholder)))

    def table(self) -> exp.Table:
        return exp.table_(self.shape.name, self.shape.schema, quoted=True)

    def select(self, used: set[str], dialect: Dialect, barrier: bool) -> exp.Select:
        """Only the columns in `used` are in it, so the database itself refuses one that the guard overlooked."""
        columns = [
            exp.alias_(_masked(name, mask, dialect), name, quoted=True) if mask else exp.column(name, quoted=True)
            for name, mask in self.columns.items()
            if name in used
        ]
        select = exp.select(*columns or [exp.alias_(exp.Literal.number(1), "_")]).from_(self.table())
        if not self.rule:
            return select
        select = select.where(self.rule.copy(), copy=False)
        return select.limit(_BARRIERS[dialect], copy=False) if barrier else select


class Views(Access):
    def __init__(
        self, dictionary: Dictionary, shapes: Mapping[str, Shape], lineage: Lineage, dialect: Dialect, asker: Principal
    ) -> None:
        super().__init__(dictionary, dialect, asker)
        self.lineage = lineage
        self._shapes = shapes
        self._views: dict[str, View | None] = {}

    def get(self, name: str) -> View | None:
        """Takes the dictionary's name of a table. None if the asker may not read it."""
        if name not in self._views:
            self._views[name] = self._view(name, self.dictionary.tables[name])
        return self._views[name]

    def may_read(self, path: str) -> bool:
        table, _, column = path.rpartition(".")
        return bool((view := self.get(table)) and column.casefold() in map(str.casefold, view.columns))

    def require(self, written: str) -> View:
        """Takes a table's name as a query has it."""
        tables = self.dictionary.tables
        plain = written.casefold().removeprefix({"sqlite": "main.", "postgres": "public."}.get(self.dialect, ""))
        name = written if written in tables else next((one for one in tables if one.casefold() == plain), None)
        if not name:
            raise QueryRefused(f"There is no table `{written[:80]}` that can be read.")
        if not (view := self.get(name)):
            raise Forbidden(f"You may not read the table `{name}`.")
        return view

    def _view(self, name: str, table: Table) -> View | None:
        if not self.passes(table.roles):
            return None
        rule = None
        if table.rows is not None:
            if not (rules := self.rules(table.rows)):
                return None
            rule = None if exp.true() in rules else exp.or_(*rules, copy=False)
        return View(name, self._shapes[name], self.columns(table, self._shapes[name].columns), rule)


def _masked(name: str, mask: Mask, dialect: Dialect) -> exp.Expr:
    """At least three characters are hidden, or else all."""
    start = _MASKS[dialect].format(first=mask.first, last=mask.last, shortest=mask.first + mask.last + 2)
    tree = parse_expression(f"{start} WHEN c IS NOT NULL THEN '****' END", dialect)
    return tree.transform(lambda node: exp.column(name, quoted=True) if isinstance(node, exp.Column) else node)
