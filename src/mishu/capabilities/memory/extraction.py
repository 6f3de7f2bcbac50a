"""Drawing facts from messages with the model, behind the conversation."""

import asyncio
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field, ValidationError

from mishu.capabilities.memory import salience
from mishu.capabilities.memory.ledger import SLICE, Ledger
from mishu.capabilities.memory.settings import MemorySettings
from mishu.capabilities.memory.statements import Gist, in_order
from mishu.capabilities.memory.types import Proposal, StoredMessage, own, owner_parameters
from mishu.core import Message, ModelUnavailable, Principal, Value, new_id, now
from mishu.i18n import Translations
from mishu.models import ChatModel, read_object
from mishu.search import Index
from mishu.store import Database, batches, by
from mishu.store.tables import extractions, messages
from mishu.telemetry import activity_scope
from mishu.text import asks, is_mostly_chinese, language_of, normalise, pieces, terms

# Words that only frame a fact, and so may be added to the person's own.
_FRAMING = re.compile(r"\b(?:user|person|currently)\b|^(?:用户|我)|[的是了]")
_SOMEONE_ELSE = re.compile(
    r"\b(?:he|she|they|mother|father|mum|mom|dad|sister|brother|wife|husband|partner|son|daughter|friend|colleague)\b"
    r"|[他她妈爸哥姐弟妹]|朋友|同事|儿子|女儿|老[婆公]"
)
_ONESELF = re.compile(
    r"\bi\b|\bmy (?:name|home|address|job|title|role|employer|company|manager|boss|desk|phone|mobile|e-?mail"
    r"|birthday)\b"
    r"|我(?!的?(?:[妈爸哥姐弟妹朋同儿女孩叔舅姑姨爷奶表堂妻丈]|老[婆公师]|家人))"
)


class Suggestion(BaseModel):
    text: str = Field(min_length=1, max_length=500)
    quote: str = Field(min_length=1, max_length=1000)
    kind: Literal["fact", "preference", "event"] = "fact"
    key: str | None = Field(default=None, max_length=60)
    entities: list[str] = []
    importance: float = Field(default=0.5, ge=0, le=1)
    confidence: float = Field(default=0.8, ge=0, le=1)
    for_now: bool = False


def verify_suggestion(
    suggestion: Suggestion, batch: Sequence[tuple[StoredMessage, list[str]]], single_keys: Collection[str]
) -> Proposal | None:
    """It needs an exact quote of a statement, in the same language, with no word, number or denial of its own.

    Each message comes with its statements, and nothing else in it counts.
    """
    quote, text = suggestion.quote.strip(), suggestion.text.strip()
    message, own = next(((one, own) for one, own in reversed(batch) if quote and quote in " ".join(own)), (None, []))
    if not message or not text or quote not in message.content or asks(quote) or salience.is_secret(text):
        return None
    # A quote can be cut so as to leave out a "not", so the clause around it is what counts.
    around = [part for one in own for part in re.split(r"[，；;]|, | but ", one) if quote in part]
    said = around[0] if around else quote
    place = next((place for place, one in enumerate(own) if said in one or one in said), 0)
    whole = own[place] if said in own[place] else said
    plain, plain_said = normalise(text), normalise(f"{message.name or ''} {said}")
    gist, gist_said = Gist.of(text), Gist.of(said)
    if (
        is_mostly_chinese(text) != is_mostly_chinese(quote)
        or not in_order(_FRAMING.sub(" ", plain), plain_said)
        or (_SOMEONE_ELSE.search(plain_said) and not _SOMEONE_ELSE.search(plain))
        or (salience.is_doubtful(salience.present_part(whole, said)) and not salience.is_doubtful(text))
        or not gist.numbers <= gist_said.numbers
        or gist.negative != gist_said.negative
        or not set(terms(text)) & set(terms(quote))
    ):
        return None
    key = suggestion.key if suggestion.key in single_keys and _ONESELF.search(normalise(said)) else None
    judged = suggestion.model_dump(include={"importance", "confidence", "for_now"})
    entities = [name for name in map(str.strip, suggestion.entities) if name.isprintable() and 0 < len(name) < 60]
    judged["entities"] = [name for name in entities if name in message.content][:20]
    return salience.admitted(
        message, quote, text, suggestion.kind, key, origin="model", **judged, **salience.correction_in(own, place)
    )


_PROMPT_TOKENS = 1400
_BATCH = 30
_WAITS = (2, 20, 120, 1800)

_QUEUE = sa.select(messages, extractions.c.attempts, extractions.c.due_at, extractions.c.problem).join(extractions)
_IS_DUE = extractions.c.due_at <= sa.bindparam("now")
_IS_READY = _IS_DUE | (extractions.c.claim.is_(None) & (extractions.c.attempts == 0))


def _first(*among: sa.ColumnElement[bool]) -> sa.Select[Any]:
    oldest = _QUEUE.with_only_columns(messages.c.seq).where(_IS_DUE, *among).order_by(extractions.c.due_at).limit(1)
    return messages.select().where(messages.c.seq == oldest.correlate(None).scalar_subquery())


_FIRST = _first()
_WAITING = _QUEUE.with_only_columns(messages.c.seq).where(by(messages, "tenant", "user_id"), _IS_READY)
_OLDEST = _WAITING.order_by(messages.c.seq).limit(_BATCH).correlate(None)
_OFFERED = messages.select().where(messages.c.seq.in_(_OLDEST)).order_by(messages.c.seq)
_TAKE = (
    extractions.update()
    .where(extractions.c.seq.in_(sa.bindparam("seqs", expanding=True)), _IS_READY)
    .returning(extractions.c.seq)
)
_HELD: sa.Select[int] = sa.select(extractions.c.seq).where(by(extractions, "claim"))
_RELEASE = extractions.delete().where(by(extractions, "claim"))

Said = tuple[StoredMessage, list[str]]


class Suggestions(BaseModel):
    facts: list[Any] = Field(max_length=100)


class ExtractionFailure(Value):
    message_id: str
    attempts: int
    problem: str
    will_retry: bool


class ExtractionStatus(Value):
    pending: int
    failed: list[ExtractionFailure] = Field(
        description="The messages stay searchable meanwhile. At most 100 are listed."
    )


class Extractor:
    """The queue is a table, so nothing is lost in a crash. A batch is leased, so two processes do not both ask."""

    def __init__(
        self,
        database: Database,
        index: Index,
        model: ChatModel | None,
        translations: Translations,
        settings: MemorySettings,
    ) -> None:
        self._database = database
        self._index = index
        self._model = model
        self._translations = translations
        self._settings = settings

    async def status(self, principal: Principal) -> ExtractionStatus:
        query = _QUEUE.with_only_columns(messages.c.id, extractions).where(own(messages, principal))
        rows = await self._database.read(lambda c: c.execute(query.order_by(messages.c.seq)).all())
        failed = [row for row in rows if row.problem][:100]
        plain = None if principal.is_admin else ModelUnavailable.plain
        return ExtractionStatus(
            pending=sum(bool(row.due_at) for row in rows),
            failed=[
                ExtractionFailure(
                    message_id=r.id, attempts=r.attempts, problem=plain or r.problem, will_retry=bool(r.due_at)
                )
                for r in failed
            ],
        )

    async def finish(self, principal: Principal, retry: bool = False) -> None:
        """Try this person's waiting messages now, and with `retry` those that have failed too."""
        theirs = extractions.c.seq.in_(sa.select(messages.c.seq).where(own(messages, principal)))
        idle = extractions.update().where(theirs, extractions.c.claim.is_(None))
        due = (idle if retry else idle.where(extractions.c.attempts == 0)).values(due_at=now(), attempts=0)
        waiting = await self._database.write(lambda connection: connection.execute(due).rowcount) if self._model else 0
        if waiting:
            while await self.next_batch(own(messages, principal)):
                pass

    async def next_batch(self, among: sa.ColumnElement[bool] | None = None) -> bool:
        """One call of the model. False if nothing was due or the call failed."""
        if not (model := self._model):
            return False
        first = _FIRST if among is None else _first(among)
        if not (row := await self._database.read(lambda connection: connection.execute(first, {"now": now()}).first())):
            return False
        principal, claim = Principal(tenant=row.tenant, user_id=row.user_id), new_id("claim")
        rules = self._translations.say("extract", language_of(row.content), keys=", ".join(self._settings.single_keys))
        room = _PROMPT_TOKENS - model.tokens.of_text(rules)
        offered = await self._database.read(partial(self._offer, principal=principal, room=room))
        claimed = await self._database.write(partial(self._claim, claim=claim, seqs=list(offered)))
        if not (batch := [offered[seq] for seq in claimed]):
            return True
        lines = "\n".join(line for _, line in batch)
        prompt = [Message(role="system", content=rules), Message(role="user", content=lines)]
        try:
            with activity_scope(principal=principal, feature="memory"):
                completion = await model.complete(prompt)
            if completion.cut_short:
                raise ValueError("the reply was cut off")
            suggested = Suggestions.model_validate(read_object(completion.message.content)).facts
        except (ModelUnavailable, ValueError) as error:
            # A validation error would repeat the model's text, which erasure could not reach here.
            problem = "the reply has no list of facts" if isinstance(error, ValidationError) else str(error)
            await self._database.write(partial(_set_back, claim=claim, problem=problem))
            return False
        proposals = await asyncio.to_thread(self._checked, suggested, [said for said, _ in batch]) if suggested else []
        slices = list(batches(proposals, SLICE)) or [[]]
        for some in slices:
            await self._database.write(
                partial(self._store, principal=principal, claim=claim, proposals=some, is_last=some is slices[-1])
            )
        if proposals:
            self._index.embed_soon()
        return True

    def _offer(self, connection: sa.Connection, principal: Principal, room: int) -> dict[int, tuple[Said, str]]:
        """The person's oldest waiting messages, as many as fit, each with its line of the prompt."""
        assert self._model
        offered: dict[int, tuple[Said, str]] = {}
        for row in connection.execute(_OFFERED, owner_parameters(principal, now=now())).all():
            statements = salience.statements(message := StoredMessage.of(row))
            line = f"- {row.name[:40] + ': ' if row.name else ''}{' '.join(statements)}"
            while not offered and len(line) > 1 and self._model.tokens.of_text(line) >= room:
                line = line[: pieces(line, max(1, len(line) // 4))[0][1]]
            if (room := room - self._model.tokens.of_text(line) - 1) < 0:
                break
            offered[row.seq] = ((message, statements), line)
        return offered

    def _claim(self, connection: sa.Connection, claim: str, seqs: Sequence[int]) -> list[int]:
        """Those that have been neither erased nor taken by another process meanwhile."""
        assert self._model
        lease = now() + timedelta(seconds=2 * self._model.settings.timeout + 30)
        return sorted(connection.scalars(_TAKE, {"seqs": seqs, "now": now(), "claim": claim, "due_at": lease}))

    def _checked(self, suggested: Sequence[Any], batch: Sequence[Said]) -> list[Proposal]:
        proposals = []
        for item in suggested:
            with suppress(ValidationError):  # one malformed fact is rejected like any other bad one
                proposals.append(verify_suggestion(Suggestion.model_validate(item), batch, self._settings.single_keys))
        return sorted(filter(None, proposals), key=lambda proposal: proposal.sources[0].seq)

    def _store(
        self, connection: sa.Connection, principal: Principal, claim: str, proposals: Sequence[Proposal], is_last: bool
    ) -> None:
        """A message that was erased meanwhile has left the queue, and gives nothing."""
        ledger = Ledger(connection, self._index, principal)
        held = set(connection.scalars(_HELD, {"_claim": claim}))
        ledger.add_all([proposal for proposal in proposals if proposal.sources[0].seq in held])
        if is_last:
            connection.execute(_RELEASE, {"_claim": claim})


def _set_back(connection: sa.Connection, claim: str, problem: str) -> None:
    held = extractions.c.claim == claim
    attempts = connection.scalar(sa.select(sa.func.max(extractions.c.attempts)).where(held)) or 0
    due_at = now() + timedelta(seconds=_WAITS[attempts]) if attempts < len(_WAITS) else None
    values = {"claim": None, "attempts": attempts + 1, "due_at": due_at, "problem": problem[:300]}
    connection.execute(extractions.update().where(held).values(values))
