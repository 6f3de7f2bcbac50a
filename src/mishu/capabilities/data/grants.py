"""What a person's access gave to a reply, and whether they still have it.

A grant is `data:SOURCE:KIND:NAME:PROOF`. Each is checked against the dictionary alone, so a reply names every ancestor
of its tables: a rule that is later put on one of them then withdraws it.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from textwrap import wrap

import sqlglot
from sqlglot import exp

from mishu.capabilities.data.dictionary import table_of
from mishu.capabilities.data.joins import SETTINGS, Setting, child_ends, states
from mishu.capabilities.data.source import DataSource
from mishu.capabilities.data.sql import Names, TableAccess, Views
from mishu.capabilities.data.types import QueryPlan, QueryRefused
from mishu.core import Forbidden, Principal, SettingsError, Unavailable

PREFIX = "data:"
_ALL = "all"
# Of each name that a query read. Two names with one digest can only withdraw too much.
_NAME_DIGITS = 4


def source_grant(name: str) -> str:
    return f"{PREFIX}{name}:source::"


async def grants_of(source: DataSource, asker: Principal, plan: QueryPlan, sql: str | None) -> list[str]:
    found = ["source::", *([f"template:{plan.template.name}:"] if plan.template else [])]
    try:
        if sql:
            views = await source.views(asker)
            for tree in filter(None, sqlglot.parse(sql, views.dialect)):
                found += _read_by(Names(tree, sql, views), views)
    except (sqlglot.errors.SqlglotError, QueryRefused, Forbidden, Unavailable, SettingsError):
        found.append("unknown::")  # which nobody holds
    return [f"{PREFIX}{source.name}:{grant}" for grant in dict.fromkeys(found)]


def held(source: DataSource, asker: Principal, grants: Iterable[str]) -> set[str]:
    """Those of this source's grants that the asker has now."""
    if not source.admits(asker):
        return set()
    access, start = TableAccess(source.dictionary, source.database.dialect, asker), f"{PREFIX}{source.name}:"
    views = source.known_views(asker)
    return {grant for grant in grants if grant.startswith(start) and _holds(access, views, grant.removeprefix(start))}


def _read_by(names: Names, views: Views) -> Iterator[str]:
    for _, relation in names.tables:
        view = relation.view
        assert view
        yield f"table:{view.name}:"
        for setting in SETTINGS:
            for name in views.lineage.ancestry(view.name, setting):
                yield from (f"{setting}:{name}:{proof}" for proof in _proofs(views, name, setting))
        for column in sorted(relation.used):
            mask = view.columns[column]
            yield f"column:{view.name}.{column}:{f'{mask.first}-{mask.last}' if mask else _ALL}"
    yield f"together::{''.join(sorted({_digest(name)[:_NAME_DIGITS] for name in names.read()}))}"


def _holds(access: TableAccess, views: Views | None, grant: str) -> bool:
    dictionary, (kind, _, rest) = access.dictionary, grant.partition(":")
    name, _, proof = rest.rpartition(":")
    match kind:
        case "source":
            return True
        case "table":
            return name in dictionary.tables
        case "template":
            return name in dictionary.templates and access.passes(dictionary.templates[name].roles)
        case "roles" | "rows":
            if not {proof, _ALL}.isdisjoint(_proofs(access, name, kind)):
                return True
            # A table whose own rule was lifted may follow a parent now, which only the foreign keys can tell.
            view = views.get(name) if views and name in dictionary.tables else None
            return bool(view and (kind == "roles" or not view.rule))
        case "column":
            return _shows(access, name, proof)
        case "together":
            read = set(wrap(proof, _NAME_DIGITS))
            return not any({_digest(one)[:_NAME_DIGITS] for one in rule.names} <= read for rule in access.denials())
    return False


def _proofs(access: TableAccess, name: str, setting: Setting) -> list[str]:
    """What gives the asker a table's rows: its roles, each of its rules, or the joins by which it follows others."""
    table = access.dictionary.tables.get(name)
    if not table or not states(table, setting):
        ends = [end for join in access.dictionary.joins for end in child_ends(join) if table_of(end[0][0]) == name]
        return [_digest(sorted(ends))]
    if setting == "roles":
        return [_ALL] * access.passes(table.roles)
    if exp.true() in (rules := access.rules(table.rows or {})):
        return [_ALL]
    return [
        _digest([rule.sql(comments=False), [access.values[slot.name] for slot in rule.find_all(exp.Placeholder)]])
        for rule in rules
    ]


def _shows(access: TableAccess, path: str, proof: str) -> bool:
    """Whether the asker sees at least as much of the column as they did."""
    for name, table in access.dictionary.tables.items():
        for mask in access.columns(table, [path.removeprefix(f"{name}.")] * path.startswith(f"{name}.")).values():
            first, _, last = proof.partition("-")
            return not mask or (proof != _ALL and int(first) <= mask.first and int(last) <= mask.last)
    return False


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
