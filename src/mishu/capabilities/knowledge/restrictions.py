"""What protects each base is recorded in the database, and holds until the settings state something else.

So a setting that is lost or mistyped opens nothing, and every process goes by the same record.
"""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from mishu.capabilities.knowledge.listings import changed_at
from mishu.capabilities.knowledge.settings import BaseSettings, KnowledgeSettings
from mishu.capabilities.knowledge.types import BaseWarning, narrower
from mishu.core import ADMIN, DEFAULT_TENANT
from mishu.store import Database, lock
from mishu.store.tables import base_readers, bases, documents
from mishu.text import normalise

_READERS = ("roles", "users")
_PROTECTIVE = (*_READERS, "editors", "approvers", "tenants", "samples", "second_opinion", "on_doubt", "reviewer")
_DEFAULTS = BaseSettings()
_RECORDS = base_readers.select()
_FILLED = sa.select(bases.c.name).where(
    sa.exists().where(documents.c.tenant == bases.c.tenant, documents.c.kb == bases.c.name)
)

logger = logging.getLogger(__name__)


async def with_restrictions(database: Database, settings: KnowledgeSettings, file: Path) -> KnowledgeSettings:
    """Records what the settings in `file` state, and gives them with what they leave out taken from the record."""
    stated_at = changed_at(file)

    def changes(connection: sa.Connection) -> dict[str, dict[str, Any]]:
        records, changed = _records(connection), dict[str, dict[str, Any]]()
        for name, base in settings.bases.items():
            old = records.get(key := name.casefold())
            new = _restated(rules := old.readers if old else {}, _stated(base))
            if key in changed:  # it is named twice, in different letter case
                changed[key] = _tightened(changed[key], new)
            elif old and old.stated_at and stated_at and stated_at < old.stated_at:
                changed[key] = _tightened(rules, new)
            else:
                changed[key] = new
        return {key: new for key, new in changed.items() if new != (records[key].readers if key in records else {})}

    def misspelt(connection: sa.Connection) -> list[tuple[str, str]]:
        names, records = base_names(connection), _records(connection)
        return [
            (kb, source)
            for source in _unmatched(settings, names)
            for kb in sorted(names)
            if is_misspelling(kb, source) and _inherited(records, settings, kb, source)
        ]

    def record(connection: sa.Connection) -> None:
        lock(connection, "base readers")
        for key, rules in changes(connection).items():
            old = _records(connection).get(key)
            _store(connection, key, rules, max(filter(None, (stated_at, old and old.stated_at)), default=None))
        for kb, source in misspelt(connection):
            inherit(connection, settings, kb, source)

    if await database.read(lambda connection: bool(changes(connection) or misspelt(connection))):
        await database.write(record)
    for warning in await database.read(lambda connection: list(departures(connection, settings))):
        logger.warning(warning.message)
    return await database.read(lambda connection: as_recorded(connection, settings))


def as_recorded(connection: sa.Connection, settings: KnowledgeSettings) -> KnowledgeSettings:
    """Each base's `model_fields_set` goes on saying what the settings themselves state."""
    records = _records(connection)
    named = {name.casefold() for name in settings.bases}
    recorded = {
        name: BaseSettings.model_construct(base.model_fields_set, **vars(base) | records[name.casefold()].readers)
        for name, base in (settings.bases | dict.fromkeys(records.keys() - named, _DEFAULTS)).items()
        if name.casefold() in records
    }
    return settings.model_copy(update={"bases": settings.bases | recorded})


def guard_new_base(
    connection: sa.Connection, settings: KnowledgeSettings, kb: str, folders: Collection[str] | None = None
) -> None:
    """A base that is about to get its first document takes the restrictions of an entry that may be meant for it.

    Without `folders`, its name was typed for an upload, and may also be a slip for that of a base that exists.
    """
    if kb.casefold() in (names := base_names(connection)):
        return
    unmatched = _unmatched(settings, {*names, kb.casefold(), *(name.casefold() for name in folders or ())})
    sources = [name for name in unmatched if is_similar(kb, name)]
    if folders is None:
        sources += [name for name in sorted(names) if is_misspelling(kb, name)]
    for source in sources:
        inherit(connection, settings, kb, source)


def inherit(connection: sa.Connection, settings: KnowledgeSettings, kb: str, source: str) -> None:
    """Restricts `kb` as `source` is, unless the settings name its own readers."""
    lock(connection, "base readers")
    if rules := _inherited(_records(connection), settings, kb, source):
        _store(connection, kb.casefold(), rules, None, source)
        logger.warning(_inheritance(kb, source).message)


def tighten(connection: sa.Connection, key: str, rules: Mapping[str, Any]) -> bool:
    """Adds what another record of the base restricts. Whether that changed anything."""
    old = record.readers if (record := _records(connection).get(key)) else {}
    new = _tightened(rules, old)
    if is_changed := any(_differs(new[name], old.get(name)) for name in _protecting(new)):
        _store(connection, key, new, None)
    return is_changed


def _differs(new: Any, old: Any) -> bool:
    return set(new) != set(old) if isinstance(new, list) and isinstance(old, list) else bool(new != old)


def departures(
    connection: sa.Connection, settings: KnowledgeSettings, folders: Collection[str] = ()
) -> Iterator[BaseWarning]:
    """Where a base is not protected as the settings say, but as the record does. `folders` are bases to come."""
    names = {*map(str.casefold, connection.scalars(_FILLED)), *folders}
    for kb, record in sorted(_records(connection).items()):
        stated = _stated(settings.of(kb))
        kept = [key for key in _protecting(record.readers) if stated.get(key) is None]
        if kb not in names and not record.inherited_from:
            continue
        if kept and record.inherited_from:
            yield _inheritance(kb, record.inherited_from)
        elif kept:
            fix = "`roles: []` there opens it to everyone" if {*kept} & {*_READERS} else "state them there"
            message = (
                f"These settings do not name the restricted base '{kb}' with its {', '.join(kept)}, so it keeps those "
                f"that it had. Check --workspace and `knowledge.bases.{kb}` in mishu.yaml; {fix}."
            )
            yield BaseWarning(kind="kept", kb=kb, detail=", ".join(kept), message=message)
        elif _restated(record.readers, stated) != record.readers:
            message = (
                f"Newer settings than these restrict the base '{kb}' otherwise, and they hold. Restart with those, "
                "or save this mishu.yaml again and restart to put it in their place."
            )
            yield BaseWarning(kind="outdated", kb=kb, message=message)


def unmatched_entries(
    connection: sa.Connection, settings: KnowledgeSettings, folders: Collection[str] = ()
) -> Iterator[BaseWarning]:
    names = {*base_names(connection), *folders}
    for kb, base in settings.bases.items():
        if base.model_fields_set and kb.casefold() not in names:
            message = f"`knowledge.bases.{kb}` names no base yet. Check its spelling, unless its documents are to come."
            yield BaseWarning(kind="unmatched", kb=kb, message=message)


def is_protected(base: BaseSettings) -> bool:
    return bool(_protecting({key: getattr(base, key) for key in _PROTECTIVE}))


def _inheritance(kb: str, source: str) -> BaseWarning:
    message = (
        f"The base '{kb}' looks like '{source}' under another name, so it is restricted in the same way. Name it in "
        f"mishu.yaml: `knowledge.bases.{kb}.roles` says who may read it, and `roles: []` opens it to everyone."
    )
    return BaseWarning(kind="inherited", kb=kb, detail=source, message=message)


def _records(connection: sa.Connection) -> dict[str, Any]:
    return {row.name: row for row in connection.execute(_RECORDS)}


def base_names(connection: sa.Connection) -> set[str]:
    """Of every tenant's bases, case-folded."""
    return {name.casefold() for name in connection.scalars(sa.select(bases.c.name))}


def _store(
    connection: sa.Connection, key: str, rules: dict[str, Any], at: datetime | None, source: str | None = None
) -> None:
    connection.execute(base_readers.delete().where(base_readers.c.name == key))
    connection.execute(base_readers.insert().values(name=key, readers=rules, stated_at=at, inherited_from=source))


def _stated(base: BaseSettings) -> dict[str, Any]:
    return {key: getattr(base, key) for key in _PROTECTIVE if key in base.model_fields_set}


def _protecting(rules: Mapping[str, Any]) -> list[str]:
    return [key for key, value in rules.items() if value != getattr(_DEFAULTS, key)]


def _unmatched(settings: KnowledgeSettings, names: Collection[str]) -> list[str]:
    return [name for name, base in settings.bases.items() if name.casefold() not in names and _stated(base)]


def _restated(old: Mapping[str, Any], stated: Mapping[str, Any]) -> dict[str, Any]:
    """Only `roles: []` opens. A key left blank was meant to name someone, so failing the record it names the admins."""
    new = {**old, **{key: value for key, value in stated.items() if value is not None}}
    if "approvers" in stated and stated["approvers"] is None:
        new["approvers"] = old.get("approvers") or [ADMIN]
    blank = any(key in stated and stated[key] is None for key in _READERS)
    if stated.get("roles") is not None or stated.get("users"):
        new |= {key: stated.get(key) or [] for key in _READERS}
    elif new.keys() & {*_READERS} or blank:
        new = {"roles": [], "users": []} | new
        blank = blank or bool(old.get("users"))
    if blank and not (new["roles"] or new["users"]):
        new["roles"] = [ADMIN]
    return new


def _tightened(rules: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """`rules`, with as much of `other` as lets nobody new in."""
    new = {**other, **rules}
    if "roles" in rules and "roles" in other and any(rules[key] != other[key] for key in _READERS):
        new |= narrower(rules, other) or {}
    if other.get("approvers") and not rules.get("approvers"):
        new["approvers"] = other["approvers"]
    return new


def _inherited(records: Mapping[str, Any], settings: KnowledgeSettings, kb: str, source: str) -> dict[str, Any] | None:
    """The new rules of `kb`, if `source` changes them."""
    stated, theirs = _stated(settings.of(kb)), records.get(source.casefold())
    if not theirs or stated.get("roles") is not None or stated.get("users"):
        return None
    taken = dict(theirs.readers)
    # These two grant as well as restrict, and a guess must grant nothing.
    if "editors" in taken:
        taken["editors"] = []
    if "tenants" in taken:
        taken["tenants"] = [tenant for tenant in taken["tenants"] if tenant == DEFAULT_TENANT]
    old = records[kb.casefold()].readers if kb.casefold() in records else {}
    new = _tightened(old, taken) | {key: value for key, value in stated.items() if value is not None}
    return new if new != old and _protecting(taken) else None


_WORD = re.compile(r"\d+|[^\W\d_]+")


def is_misspelling(one: str, other: str) -> bool:
    """Such as `hr_docs`, `hr-doc` or `hr-dcos` for `hr-docs`. Not `it-docs`, nor `hr-2027` for `hr-2026`."""
    first, second = _differing(one, other)
    if first.isdigit() and second.isdigit():
        return False
    return sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= 0.75


def is_similar(one: str, other: str) -> bool:
    """Also a shortened name, such as `hr` for `hr-docs` or `human-resources`, and a slip in a very short one."""
    short, long = sorted(_differing(one, other), key=len)
    initials = any("".join(word[0] for word in _words(a)) == b.casefold() for a, b in ((one, other), (other, one)))
    slip = len(short) == len(long) > 1 and sum(a != b for a, b in zip(short, long, strict=True)) == 1
    return is_misspelling(one, other) or long.startswith(short) or initials or slip


def _words(name: str) -> list[str]:
    return _WORD.findall(normalise(name))


def _differing(one: str, other: str) -> tuple[str, str]:
    """Each name without its separators, and without the words that both have."""
    first, second = _words(one), _words(other)
    return "".join(word for word in first if word not in second), "".join(word for word in second if word not in first)
