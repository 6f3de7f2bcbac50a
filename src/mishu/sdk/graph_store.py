"""One person's memory as a LangGraph store. An item is a fact whose key is its namespace and key."""

import asyncio
import json
import operator
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Protocol

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)

from mishu.capabilities.memory import Fact, FactStatus, MemoryHit
from mishu.core import InvalidInput

_MARK = "store:"
_SEARCHED = 100
_OPERATORS = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class _Memory(Protocol):
    async def add_fact(self, text: str, **options: Any) -> Fact: ...
    async def facts(self, *, status: FactStatus | None = None) -> list[Fact]: ...
    async def search(self, query: str, **options: Any) -> list[MemoryHit]: ...
    async def delete(self, id: str) -> Fact: ...


class MemoryStore(BaseStore):
    def __init__(self, memory: _Memory) -> None:
        self._memory = memory
        self._loop = asyncio.get_running_loop()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """For a node that is a plain function, which LangGraph runs on another thread."""
        try:
            is_own_thread = asyncio.get_running_loop() is self._loop
        except RuntimeError:
            is_own_thread = False
        if is_own_thread:
            raise InvalidInput("This would block the event loop that serves it. Use aget, aput and asearch here.")
        return asyncio.run_coroutine_threadsafe(self.abatch(ops), self._loop).result()

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return [await self._do(op) for op in ops]

    async def _do(self, op: Op) -> Result:
        if isinstance(op, PutOp):
            key = _MARK + json.dumps([*op.namespace, op.key], ensure_ascii=False)
            if op.value is not None:
                await self._memory.add_fact(json.dumps(op.value, ensure_ascii=False), key=key)
            for fact in await self._memory.facts(status="active") if op.value is None else ():
                if fact.key == key:
                    await self._memory.delete(fact.id)  # erasing would also end the runs that have read it
            return None
        facts = await self._memory.facts()
        created = {fact.key: fact.at for fact in reversed(facts)}
        items = {
            fact.id: item for fact in facts if fact.status == "active" and (item := _item(fact, created[fact.key]))
        }
        if isinstance(op, GetOp):
            found = [one for one in items.values() if (one.namespace, one.key) == (op.namespace, op.key)]
            return Item(**{name: getattr(found[0], name) for name in Item.__slots__}) if found else None
        if isinstance(op, ListNamespacesOp):
            spaces = {
                one.namespace
                for one in items.values()
                if all(_is_in(one.namespace, c) for c in op.match_conditions or ())
            }
            return sorted({space[: op.max_depth] for space in spaces})[op.offset : op.offset + op.limit]
        return await self._search(op, items)

    async def _search(self, op: SearchOp, items: dict[str, SearchItem]) -> list[SearchItem]:
        prefix = MatchCondition("prefix", op.namespace_prefix)
        kept = {
            id: one
            for id, one in items.items()
            if _is_in(one.namespace, prefix) and _matches(one.value, op.filter or {})
        }
        for hit in await self._memory.search(op.query, k=_SEARCHED) if op.query and kept else ():
            if hit.id in kept:
                kept[hit.id].score = hit.score
        ranked = sorted(kept.values(), key=lambda one: (one.score is not None, one.score, one.updated_at), reverse=True)
        return ranked[op.offset : op.offset + op.limit]


def _item(fact: Fact, created_at: datetime) -> SearchItem | None:
    """A person may have corrected it in words."""
    if fact.group or not fact.key or not fact.key.startswith(_MARK):
        return None
    try:
        *namespace, key = json.loads(fact.key.removeprefix(_MARK))
    except (ValueError, TypeError):
        return None
    try:
        value = json.loads(fact.text)
    except ValueError:
        value = None
    return SearchItem(
        tuple(namespace), key, value if isinstance(value, dict) else {"text": fact.text}, created_at, fact.at
    )


def _is_in(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(
        wanted in ("*", own) for wanted, own in zip(condition.path, part, strict=True)
    )


def _matches(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    try:
        return all(
            _OPERATORS[key](value, part)
            if key in _OPERATORS
            else isinstance(value, dict) and _matches(value.get(key), part)
            for key, part in wanted.items()
        )
    except TypeError:  # text and numbers do not compare
        return False
