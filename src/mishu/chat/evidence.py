"""What a turn has to go on: the session so far, the person's memories and the documents."""

import asyncio
import re

from mishu.chat.cues import is_personal
from mishu.chat.voice import Voice
from mishu.context import Snippet
from mishu.core import Citation, Message, Principal, Recollection, Value
from mishu.knowledge import Knowledge, KnowledgeHit, KnowledgeQuery
from mishu.memory import Memory, MemoryHit, MemoryQuery, StoredMessage
from mishu.search import excerpt
from mishu.text import asks, estimate_tokens

_HISTORY_MESSAGES = 40
_MEMORIES = 5
_RELATED = 0.2
_FOLLOW_UP_TOKENS = 24
_FOLLOW_UP = re.compile(
    r"^(那|还有|另外)|呢\W*$|[它他她]|[这那](个|些|样|项)|^\W*(and|what about|how about|why\W*$)"
    r"|\b(it|its|they|them|their|he|she|his|her|those)\b|\b(that|this|there|then)\W*$",
    re.IGNORECASE,
)


class Evidence(Value):
    query: str
    history: list[Message]
    memories: list[MemoryHit]
    passages: list[KnowledgeHit]
    has_documents: bool
    problem: str | None
    sources: list[str]

    @property
    def memory_confidence(self) -> float:
        return max((memory.confidence for memory in self.memories), default=0)

    @property
    def passage_confidence(self) -> float:
        return max((passage.confidence for passage in self.passages), default=0)


class Gatherer:
    def __init__(self, memory: Memory, knowledge: Knowledge, passages: int, history_tokens: int) -> None:
        self._memory = memory
        self._knowledge = knowledge
        self._passages = passages
        self._history_tokens = history_tokens

    async def gather(self, principal: Principal, message: StoredMessage) -> Evidence:
        earlier = await self._memory.sessions.history(principal, message.session_id, _HISTORY_MESSAGES, message.seq)
        evidence = await self._search(principal, message, message.content)
        previous = next((turn for turn in reversed(earlier) if turn.role == "user"), None)
        if previous and _is_follow_up(message.content):
            # The question may well stand on its own, so the one before it is added only where that finds more.
            joined = await self._search(principal, message, f"{message.content}\n{previous.content[:200]}")
            if max(evidence.passage_confidence, evidence.memory_confidence) < joined.passage_confidence - 0.1:
                found = {"query": joined.query, "passages": joined.passages}
                evidence = evidence.model_copy(update={**found, "sources": [*evidence.sources, previous.source]})
        history = _recent(earlier, self._history_tokens)
        return evidence.model_copy(
            update={
                "history": [Message.model_validate({"role": turn.role, "content": turn.content}) for turn in history],
                "sources": [*evidence.sources, *(turn.source for turn in history)],
            }
        )

    async def _search(self, principal: Principal, message: StoredMessage, query: str) -> Evidence:
        recalled, retrieved = await asyncio.gather(
            self._memory.search(principal, MemoryQuery(query=query, k=2 * _MEMORIES), questions=False),
            self._knowledge.search(principal, KnowledgeQuery(query=query, k=self._passages)),
        )
        # "Where do I live?" has little in common with "I moved to Suzhou", so there the model is left to judge.
        personal = is_personal(query) and asks(query)
        # What the person is saying now, or has said before in the same words, tells nothing new.
        memories = [
            memory
            for memory in recalled.results
            if (personal or memory.confidence >= _RELATED)
            and memory.source != message.source
            and memory.text != message.content
        ][:_MEMORIES]
        return Evidence(
            query=query,
            history=[],
            memories=memories,
            passages=retrieved.results,
            has_documents=bool(retrieved.results) or not await self._knowledge.catalogue.is_empty(principal.tenant),
            problem=retrieved.problem or recalled.problem,
            sources=[message.source, *(memory.source for memory in memories)],
        )


def _is_follow_up(text: str) -> bool:
    return estimate_tokens(text) <= _FOLLOW_UP_TOKENS and bool(_FOLLOW_UP.search(text))


def _recent(earlier: list[StoredMessage], tokens: int) -> list[StoredMessage]:
    recent: list[StoredMessage] = []
    for message in reversed(earlier):
        if (tokens := tokens - message.tokens) < 0:
            break
        if message.role != "tool":
            recent.insert(0, message)
    return recent


def snippet(hit: MemoryHit | KnowledgeHit, voice: Voice) -> Snippet:
    if isinstance(hit, KnowledgeHit):
        return Snippet(kind="document", label=voice.place(hit), text=hit.text)
    return Snippet(kind="memory", label=f"{hit.role or hit.kind}, {voice.date(hit.at)}", text=hit.text)


def citation(n: int, passage: KnowledgeHit, about: str) -> Citation:
    place = passage.model_dump(include={"kb", "document_id", "document", "version", "page", "section"})
    return Citation(n=n, quote=excerpt(passage.text, about), **place)


def recollection(memory: MemoryHit) -> Recollection:
    return Recollection(id=memory.id, text=memory.text, at=memory.at)
