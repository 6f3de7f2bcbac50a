"""Erasing memories together with everything that repeats them."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from mishu.core import Name, Principal, Text, Value
from mishu.memory.values import message_source, own
from mishu.runtime import erase_runs, lock_erasure, runs_containing, runs_of, runs_that_read
from mishu.search import Index
from mishu.store import Database, batches
from mishu.store.tables import facts, messages, requests, sessions
from mishu.text import normalise, query_terms, terms

_REPEATED_SHARE = 0.3


class Erased(Value):
    messages: list[str]
    facts: list[str]
    sessions: list[str]
    runs: int = Field(description="How many runs' logs were emptied.")


class Erasure(Value):
    id: Name | None = Field(default=None, description="A message's or a fact's.")
    session_id: Name | None = None
    containing: Text | None = Field(default=None, max_length=4000, description="Letter case and width do not matter.")
    all: Literal[True] | None = None

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if sum(choice is not None for choice in (self.id, self.session_id, self.containing, self.all)) != 1:
            raise ValueError("give exactly one of `id`, `session_id`, `containing` and `all: true`")
        return self

    def covers(self, id: str, session_id: str | None, *texts: str | None) -> bool:
        if self.containing:
            return any(normalise(self.containing) in normalise(text) for text in texts if text)
        return bool(self.all) or id == self.id or (session_id is not None and session_id == self.session_id)


class Eraser:
    def __init__(self, database: Database, index: Index) -> None:
        self._database = database
        self._index = index

    async def erase(self, principal: Principal, what: Erasure) -> Erased:
        erased = await self._database.write(lambda connection: self._erase(connection, principal, what))
        await self._database.scrub()
        return erased

    def _erase(self, connection: sa.Connection, principal: Principal, what: Erasure) -> Erased:
        lock_erasure(connection, principal)
        transcript = connection.execute(
            messages.select().where(own(messages, principal)).order_by(messages.c.seq)
        ).all()
        known = connection.execute(facts.select().where(own(facts, principal))).all()
        gone_facts = [fact for fact in known if what.covers(fact.id, None, fact.text, fact.key)]
        gone = [
            row
            for row in transcript
            if what.covers(row.id, row.session_id, row.content, row.name, *_quoted_in(row.details))
        ]
        gone += _derived(connection, transcript, gone, gone_facts)
        sources = [message_source(row.seq) for row in gone] + [fact.id for fact in gone_facts]

        runs = runs_that_read(connection, sources) | {row.run_id for row in gone if row.run_id}
        if what.containing:
            runs |= runs_containing(connection, principal, what.containing)
        elif not what.id:
            runs |= runs_of(connection, principal, what.session_id)
        erase_runs(connection, runs, sources)

        self._index.remove(connection, sources)
        for batch in batches(row.seq for row in gone):
            connection.execute(messages.delete().where(messages.c.seq.in_(batch)))
        for batch in batches(fact.id for fact in gone_facts):
            connection.execute(facts.delete().where(facts.c.id.in_(batch)))
        has_messages = sa.exists().where(own(messages, principal), messages.c.session_id == sessions.c.id)
        emptied = sessions.delete().where(own(sessions, principal), ~has_messages).returning(sessions.c.id)
        if sources or runs:
            # A response that is kept for an Idempotency-Key may repeat the text.
            connection.execute(requests.update().where(own(requests, principal)).values(body=None))
        return Erased(
            messages=[row.id for row in gone],
            facts=[fact.id for fact in gone_facts],
            sessions=sorted(connection.scalars(emptied)),
            runs=len(runs),
        )


def _quoted_in(reply: dict[str, Any] | None) -> list[str]:
    if not reply:
        return []
    return [memory["text"] for memory in reply["memories"]] + [citation["quote"] for citation in reply["citations"]]


def _derived(
    connection: sa.Connection, transcript: Sequence[Any], gone: Sequence[Any], gone_facts: Sequence[Any]
) -> list[Any]:
    """Mishu's replies that answered, drew on or repeat what is erased, and those that repeat them in turn."""
    taken = {row.seq for row in gone}
    replies = {row.run_id: row for row in transcript if row.details and row.seq not in taken}
    pending = [(message_source(row.seq), row.id, row.content, row.run_id) for row in gone]
    pending += [(fact.id, fact.id, fact.text, None) for fact in gone_facts]
    derived = []
    while pending and replies:
        source, id, text, turn = pending.pop()
        for run_id in (runs_that_read(connection, [source]) | {turn}) & replies.keys():
            reply = replies[run_id]
            recalled = any(memory["id"] == id for memory in reply.details["memories"])
            if run_id == turn or recalled or _repeats(reply, text):
                derived.append(replies.pop(run_id))
                pending.append((message_source(reply.seq), reply.id, reply.content, None))
    return derived


def _repeats(reply: Any, original: str) -> bool:
    """What a reply took from its documents is no repetition."""
    wanted = set(query_terms(original))
    quoted = terms(" ".join(citation["quote"] for citation in reply.details["citations"]))
    shared = wanted & set(terms(reply.content)) - set(quoted)
    figures = {term for term in shared if any(map(str.isdigit, term))}
    # A small figure is common, so it counts only beside a shared word or as all that the reply says.
    telling = any(len(term) > 1 for term in shared - figures) or len(reply.content) < 12
    has_figure = any(len(figure) > 2 or telling for figure in figures)
    return has_figure or len(shared - figures) > _REPEATED_SHARE * len(wanted)
