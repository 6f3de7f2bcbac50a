"""What a dictionary states of one person's access. Nothing here needs the database."""

from collections.abc import Iterable
from typing import Any

from sqlglot import exp

from mishu.analytics.dictionary import EVERYONE, Column, Denial, Dictionary, Mask, Table
from mishu.analytics.engines import Dialect
from mishu.analytics.sql.syntax import parse_expression
from mishu.core import Principal


class Access:
    def __init__(self, dictionary: Dictionary, dialect: Dialect, asker: Principal) -> None:
        self.dictionary = dictionary
        self.dialect = dialect
        self.asker = asker
        self.values: dict[str, Any] = {**asker.attributes, "user_id": asker.user_id, "tenant": asker.tenant}

    def passes(self, roles: list[str]) -> bool:
        return not roles or EVERYONE in roles or self.asker.has_any(roles)

    def rules(self, rows: dict[str, str]) -> list[exp.Expr]:
        """Those that apply to the asker. A rule that needs an attribute gives nothing to someone who lacks it."""
        own = [text for role, text in rows.items() if role in self.asker.roles and role != EVERYONE]
        rules = [parse_expression(text, self.dialect) for text in own or filter(None, [rows.get(EVERYONE)])]
        return [one for one in rules if all(map(self._has, one.find_all(exp.Placeholder)))]

    def columns(self, table: Table, names: Iterable[str]) -> dict[str, Mask | None]:
        """The readable ones, each with its mask."""
        said = {name: table.column(name) for name in names}
        return {
            name: column.mask if column and column.mask and not self.asker.has_any(column.mask.except_roles) else None
            for name, column in said.items()
            if (self._shows(column) if column else not table.only_listed)
        }

    def denials(self) -> list[Denial]:
        return [denial for denial in self.dictionary.deny if not self.asker.has_any(denial.except_roles)]

    def _shows(self, column: Column) -> bool:
        return not column.hidden and self.passes(column.roles)

    def _has(self, placeholder: exp.Placeholder) -> bool:
        return self.values.get(placeholder.name) not in (None, [])
