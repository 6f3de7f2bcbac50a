"""Erasing memories together with everything that repeats them."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from mishu.core import Name, Principal, Text, Value, now
from mishu.memory.beliefs import standing
from mishu.memory.ledger import Ledger
from mishu.memory.values import message_source, own
from mishu.runtime import erase_runs, runs_containing, runs_of, runs_that_read
from mishu.search import Index
from mishu.store import Database, Files, batches
from mishu.store.tables import consolidations, facts, messages, requests, sessions
from mishu.text import normalise, query_terms, terms

_REPEATED_SHARE = 0.3


class Erased(Value):
    messages: list[str]
    facts: list[str]
    sessions: list[str]
    files: list[str] = Field(default=[], description="The person's own attachments.")
    runs: int = Field(description="How many runs' logs were emptied.")


class Erasure(Value):
    id: Name | None = Field(default=None, description="A message's, a fact's or an attached file's.")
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


EraseAttached = Callable[[sa.Connection, Principal, Callable[..., bool]], list[str]]
"""Removes the attachments that an `Erasure.covers`, with their originals, and gives their ids."""


class Eraser:
    def __init__(self, database: Database, files: Files, index: Index, attached: EraseAttached) -> None:
        self._erase_attached = attached
        self._database = database
        self._files = files
        self._index = index

    async def erase(self, principal: Principal, what: Erasure, spared: Collection[str] = ()) -> Erased:
        """`spared` facts outlive their message."""
        erased = await self._database.write(lambda connection: self._erase(connection, principal, what, set(spared)))
        try:
            await self._files.purge()
        finally:
            await self._database.scrub()
        return erased

    def _erase(self, connection: sa.Connection, principal: Principal, what: Erasure, spared: set[str]) -> Erased:
        ledger = Ledger(connection, self._index, principal)
        transcript = connection.execute(
            messages.select().where(own(messages, principal)).order_by(messages.c.seq)
        ).all()
        known = connection.execute(facts.select().where(own(facts, principal))).all()
        named = [fact for fact in known if what.covers(fact.id, fact.session_id, fact.text, fact.key, *fact.entities)]
        # A fact would come back as the message that it was drawn from.
        told = {source["seq"] for fact in named for source in fact.sources}
        attached = self._erase_attached(connection, principal, what.covers)
        if what.id:
            quotes = [source["quote"] for fact in named for source in fact.sources]
            spared |= {
                f.id
                for f in known
                if quotes and not any(q in s["quote"] or s["quote"] in q for s in f.sources for q in quotes)
            }
        gone = [
            row
            for row in transcript
            if row.seq in told
            or (row.details and any(c["document_id"] in attached for c in row.details["citations"]))
            or what.covers(row.id, row.session_id, row.content, row.name, *_quoted_in(row.details))
        ]
        seqs = {row.seq for row in gone}
        drawn = [fact for fact in known if any(source["seq"] in seqs for source in fact.sources)]
        gone_facts = {fact.id: fact for fact in named}
        gone_facts |= {
            f.id: f
            for f in drawn
            if f.origin != "given" and f.id not in spared and all(s["seq"] in seqs for s in f.sources)
        }
        gone += _echoes(transcript, gone)
        gone += _derived(connection, transcript, gone, list(gone_facts.values()))

        sources = [message_source(row.seq) for row in gone] + [*gone_facts, *attached]
        summaries = _void_summaries(connection, principal, what, {row.session_id for row in gone})
        runs = runs_that_read(connection, sources + summaries)
        runs |= {row.run_id for row in (*gone, *gone_facts.values()) if row.run_id}
        if what.containing:
            runs |= runs_containing(connection, principal, what.containing)
        elif not what.id:
            runs |= runs_of(connection, principal, what.session_id)
        runs = erase_runs(connection, runs, sources + summaries)
        gone_facts |= {fact.id: fact for fact in known if fact.run_id in runs}
        gone += _others_replies(connection, principal, runs, list(gone_facts.values()))

        self._index.remove(connection, [*sources, *gone_facts])
        for batch in batches(row.seq for row in gone):
            connection.execute(messages.delete().where(messages.c.seq.in_(batch)))
        for batch in batches(gone_facts):
            connection.execute(facts.delete().where(facts.c.id.in_(batch)))
        for fact in standing([fact for fact in drawn if fact.id not in gone_facts], now()):
            left = [source for source in fact.sources if source.seq not in seqs]
            text = fact.text if fact.origin == "given" or not left else left[-1].quote
            ledger.change(fact, text=text, entities=[], sources=[source.model_dump(mode="json") for source in left])
        if what.all:
            connection.execute(consolidations.delete().where(own(consolidations, principal)))
        has_messages = sa.exists().where(own(messages, principal), messages.c.session_id == sessions.c.id)
        emptied = sessions.delete().where(own(sessions, principal), ~has_messages).returning(sessions.c.id)
        if sources or runs:
            # A response that is kept for an Idempotency-Key may repeat the text.
            connection.execute(requests.update().where(own(requests, principal)).values(body=None))
        erased = Erased(
            messages=[row.id for row in gone if row.user_id == principal.user_id],
            facts=list(gone_facts),
            sessions=sorted(connection.scalars(emptied)),
            files=list(attached),
            runs=len(runs),
        )
        self._files.drop(connection, [row.file for row in gone if row.file])
        return erased


def _void_summaries(connection: sa.Connection, principal: Principal, what: Erasure, touched: set[str]) -> list[str]:
    """They are written again from what remains. Gives the names under which runs have read them."""
    written = connection.execute(sessions.select().where(own(sessions, principal), sessions.c.summary_id.is_not(None)))
    void = [row.summary_id for row in written if row.id in touched or what.covers("", row.id, row.summary)]
    for batch in batches(void):
        theirs = sessions.update().where(own(sessions, principal), sessions.c.summary_id.in_(batch))
        connection.execute(theirs.values(summary=None, summary_id=None, summarised=None, due_at=now()))
    return void


def _others_replies(
    connection: sa.Connection, principal: Principal, runs: set[str], gone_facts: list[Any]
) -> list[Any]:
    """Replies to other people that repeat a fact which was shared with them."""
    if not (shared := [fact for fact in gone_facts if fact.shared_with]):
        return []
    others = messages.select().where(messages.c.tenant == principal.tenant, messages.c.user_id != principal.user_id)
    replies = [row for batch in batches(runs) for row in connection.execute(others.where(messages.c.run_id.in_(batch)))]
    return _derived(connection, replies, [], shared)


def _quoted_in(reply: dict[str, Any] | None) -> list[str]:
    if not reply:
        return []
    return [memory["text"] for memory in reply["memories"]] + [citation["quote"] for citation in reply["citations"]]


def _echoes(transcript: Sequence[Any], gone: Sequence[Any]) -> list[Any]:
    """Another assistant's later messages in the same session that repeat what is erased."""
    taken, by_session = {row.seq for row in gone}, dict[str, list[Any]]()
    for row in gone:
        by_session.setdefault(row.session_id, []).append(row)
    others = [row for row in transcript if row.role != "user" and not row.details and row.seq not in taken]
    return [
        row
        for row in others
        if any(one.seq < row.seq and _repeats(row, one.content) for one in by_session.get(row.session_id, ()))
    ]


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
    quoted = terms(" ".join(citation["quote"] for citation in (reply.details or {}).get("citations", ())))
    shared = wanted & set(terms(reply.content)) - set(quoted)
    figures = {term for term in shared if any(map(str.isdigit, term))}
    # A small figure is common, so it counts only beside a shared word or as all that the reply says.
    telling = any(len(term) > 1 for term in shared - figures) or len(reply.content) < 12
    has_figure = any(len(figure) > 2 or telling for figure in figures)
    return has_figure or len(shared - figures) > _REPEATED_SHARE * len(wanted)
