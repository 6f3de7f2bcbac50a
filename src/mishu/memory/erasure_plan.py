"""Working out what an erasure takes: the memories that it names, and everything that repeats them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol, Self

import sqlalchemy as sa
from pydantic import Field, model_validator

from mishu.core import Name, Principal, Text, Value
from mishu.memory.redaction import Redaction, repeats
from mishu.memory.values import message_source, own
from mishu.runtime import readers_of, runs_containing, runs_of, runs_read_by, runs_that_read, with_relatives
from mishu.store.tables import facts, messages, sessions
from mishu.text import normalise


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

    @property
    def selection(self) -> "Selection":
        ids = [self.id] if self.id else []
        return Selection(ids=ids, session_id=self.session_id, containing=self.containing, all=bool(self.all))


class Selection(Value):
    """`spared` facts outlive their message. If it is None, those that a named fact's words do not touch do."""

    ids: list[str] = []
    session_id: str | None = None
    containing: str | None = None
    all: bool = False
    spared: list[str] | None = None

    def covers(self, id: str, session_id: str | None, *texts: str | None) -> bool:
        if self.containing:
            return any(normalise(self.containing) in normalise(text) for text in texts if text)
        return self.all or id in self.ids or (session_id is not None and session_id == self.session_id)


class AttachedFiles(Protocol):
    def covered(self, connection: sa.Connection, principal: Principal, covers: Callable[..., bool]) -> dict[str, str]:
        """The names, by id, of the files that a `Selection.covers`."""

    def remove(self, connection: sa.Connection, ids: Collection[str]) -> None: ...


@dataclass(frozen=True)
class Plan:
    """`emptied` runs hold the words as their own. `readers` only had them as background, under these names."""

    what: Selection
    transcript: Sequence[Any]
    known_facts: Sequence[Any]
    messages: dict[str, Any]
    facts: dict[str, Any]
    files: dict[str, str]
    summaries: dict[str, Any]
    emptied: set[str]
    readers: dict[str, frozenset[str]]
    outliving_their_run: set[str]

    def redaction(self, sources: frozenset[str]) -> Redaction:
        said, held = ([rows[name] for name in sources & rows.keys()] for rows in (self.messages, self.facts))
        replies = [row for row in said if row.role != "user"]
        return Redaction(
            names=sources | {row.id for row in said} | {row.run_id for row in replies if row.run_id},
            words=[row.content for row in said if row.role == "user"] + [fact.text for fact in held],
            echoes=[row.content for row in replies],
            containing=self.what.containing,
        )


def plan_erasure(
    connection: sa.Connection,
    principal: Principal,
    what: Selection,
    attached: AttachedFiles,
    kept_runs: Collection[str],
    searched_at: datetime | None = None,
) -> Plan:
    """It changes nothing. Logs that have not grown since `searched_at` are not searched for `containing` again."""
    transcript = connection.execute(messages.select().where(own(messages, principal)).order_by(messages.c.seq)).all()
    known = connection.execute(facts.select().where(own(facts, principal))).all()
    named = [fact for fact in known if what.covers(fact.id, fact.session_id, fact.text, fact.key, *fact.entities)]
    # A fact would come back as the message that it was drawn from.
    told = {source["seq"] for fact in named for source in fact.sources}
    told |= {row.seq for fact in named for row in _dictated_in(connection, fact, transcript)}
    files = attached.covered(connection, principal, what.covers)
    gone = [
        row
        for row in transcript
        if row.seq in told
        or (row.details and any(c["document_id"] in files for c in row.details["citations"]))
        or what.covers(row.id, row.session_id, row.content, row.name, *_quoted_in(row.details))
    ]
    seqs, spared = {row.seq for row in gone}, _spared(what, named, known)
    drawn = [f for f in known if f.sources and f.origin != "given" and all(s["seq"] in seqs for s in f.sources)]
    gone_facts = {fact.id: fact for fact in (*named, *(fact for fact in drawn if fact.id not in spared))}
    gone += _echoes(transcript, gone)
    gone += derived_replies(connection, transcript, gone, list(gone_facts.values()))

    touched = {row.session_id for row in gone}
    written = connection.execute(sessions.select().where(own(sessions, principal), sessions.c.summary_id.is_not(None)))
    summaries = {row.summary_id: row for row in written if row.id in touched or what.covers("", row.id, row.summary)}
    emptied = {row.run_id for row in (*gone, *gone_facts.values()) if row.run_id}
    if what.all or what.session_id:
        emptied |= runs_of(connection, principal, what.session_id) - set(kept_runs)
    emptied = with_relatives(connection, emptied)
    # What a run has added goes with it, unless another of its facts was picked out.
    added = [fact for fact in known if fact.run_id in emptied and fact.id not in gone_facts]
    beside = {fact.id for fact in added if what.ids and named and fact.origin == "given"}
    gone_facts |= {fact.id: fact for fact in added if fact.id not in beside}
    by_source = {message_source(row.seq): row for row in gone}
    readers = readers_of(connection, [*by_source, *gone_facts, *files, *summaries], besides=emptied)
    if what.containing:
        holding = runs_containing(connection, principal, what.containing, searched_at) - emptied
        readers = dict.fromkeys(holding, frozenset[str]()) | readers
    return Plan(what, transcript, known, by_source, gone_facts, files, summaries, emptied, readers, beside)


def derived_replies(
    connection: sa.Connection, transcript: Sequence[Any], gone: Sequence[Any], gone_facts: Sequence[Any]
) -> list[Any]:
    """Mishu's replies that answered, drew on or repeat what is erased, and those that repeat them in turn."""
    taken = {row.seq for row in gone}
    replies = {row.run_id: row for row in transcript if row.details and row.seq not in taken}
    pending = [(message_source(row.seq), row.id, row.content, row.run_id) for row in gone]
    pending += [(fact.id, fact.id, fact.text, None) for fact in gone_facts]
    derived, recalling = [], dict[str, set[str]]()
    for run_id, reply in replies.items():
        for memory in reply.details["memories"]:
            recalling.setdefault(memory["id"], set()).add(run_id)
    while pending and replies:
        source, id, text, turn = pending.pop()
        certain = recalling.get(id, set()) | {turn}
        for run_id in (runs_that_read(connection, [source]) | certain) & replies.keys():
            reply = replies[run_id]
            quoted = " ".join(citation["quote"] for citation in reply.details["citations"])
            if run_id in certain or repeats(reply.content, text, quoted):
                derived.append(replies.pop(run_id))
                pending.append((message_source(reply.seq), reply.id, reply.content, None))
    return derived


def _dictated_in(connection: sa.Connection, fact: Any, transcript: Sequence[Any]) -> list[Any]:
    """Of a fact that a model added: the message that it was answering, and those just before that say the same."""
    turns = runs_read_by(connection, fact.run_id) if fact.run_id and fact.origin == "given" else set()
    said = [row for row in transcript if row.role == "user"] if turns else []
    if not (answered := next((row for row in reversed(said) if row.run_id in turns), None)):
        return []
    before = [row for row in said if row.session_id == answered.session_id and row.seq < answered.seq][-2:]
    return [answered, *(row for row in before if repeats(row.content, fact.text))]


def _spared(what: Selection, named: Sequence[Any], known: Sequence[Any]) -> set[str]:
    quotes = [source["quote"] for fact in named for source in fact.sources] if what.ids else []
    if what.spared is not None or not quotes:
        return set(what.spared or ())
    return {f.id for f in known if not any(q in s["quote"] or s["quote"] in q for s in f.sources for q in quotes)}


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
        if any(one.seq < row.seq and repeats(row.content, one.content) for one in by_session.get(row.session_id, ()))
    ]
