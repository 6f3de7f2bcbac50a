"""Replies written by the language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from mishu.chat import quoting
from mishu.chat.evidence import Evidence, citation, recollection, snippet
from mishu.chat.speaking import Speaker
from mishu.chat.voice import Voice
from mishu.context import Phase, Prompt, assemble
from mishu.core import Reply
from mishu.guards import NO_ANSWER, AnswerCheck, Source
from mishu.knowledge import KnowledgeHit
from mishu.memory import MemoryHit
from mishu.models import ChatModel

Hit = MemoryHit | KnowledgeHit


@dataclass(frozen=True)
class Answerer:
    model: ChatModel
    voice: Voice
    speaker: Speaker
    request: str
    evidence: Evidence
    time: datetime

    async def converse(self) -> Reply:
        memories = self.evidence.memories
        prompt = self._prompt("chat_rules", memories, "chat")
        completion = await self.model.complete(prompt.messages, self.speaker)
        return Reply(
            business_type="text",
            answer=completion.message.content,
            memories=[recollection(memories[at]) for at in prompt.numbered if at < len(memories)],
            notices=[self.voice.notice("cut_short")] if completion.cut_short else [],
        )

    async def look_up(self, floor: float, enough: float) -> Reply:
        """An answer that fails its checks altogether gives way to a quotation."""
        evidence = self.evidence
        passages = evidence.passages if evidence.passage_confidence >= floor else []
        memories_first = evidence.memory_confidence > evidence.passage_confidence
        offered: list[Hit] = [*evidence.memories, *passages] if memories_first else [*passages, *evidence.memories]
        prompt = self._prompt("grounded_rules", offered, "recall" if memories_first else "lookup")
        if not (hits := [offered[at] for at in prompt.numbered if at < len(offered)]):
            return quoting.quote(evidence, self.voice, enough)
        sources = [Source(hit.text, snippet(hit, self.voice).label, isinstance(hit, KnowledgeHit)) for hit in hits]
        checker = _Checker(self.speaker, self.request, sources)
        completion = await self.model.complete(prompt.messages, checker)
        check = checker.check
        check.finish(whole=not completion.cut_short)
        notices = [self.voice.notice("unsupported_removed")] if check.removed else []
        notices += [self.voice.notice("cut_short")] if completion.cut_short else []
        if check.uses:
            return self._checked_reply(check, hits).model_copy(update={"notices": notices})
        if check.declined:
            return quoting.unknown(self.voice)
        update = {"notices": notices or [self.voice.notice("unsupported_removed")]}
        return quoting.quote(evidence, self.voice, enough).model_copy(update=update)

    def _prompt(self, rules: str, hits: Sequence[Hit], phase: Phase) -> Prompt:
        prompt = assemble(
            self.voice.rules(rules, self.time, no_answer=NO_ANSWER),
            self.evidence.history,
            [*(snippet(hit, self.voice) for hit in hits), *self.evidence.background],
            self.request,
            self.model.settings.prompt_tokens,
            phase,
            self.model.tokens,
        )
        self.model.note(prompt.record.model_dump(mode="json"))
        return prompt

    def _checked_reply(self, check: AnswerCheck, hits: Sequence[Hit]) -> Reply:
        used = {at: hits[at] for at in sorted(check.uses)}
        passages = {at: hit for at, hit in used.items() if isinstance(hit, KnowledgeHit)}
        return Reply(
            business_type="rag_answer" if passages else "text",
            answer=check.answer.rstrip(),
            confidence=round(max(hit.confidence for hit in used.values()), 2),
            sources=list(dict.fromkeys(passage.document for passage in passages.values())),
            citations=[citation(n, passages[at], check.uses[at]) for at, n in check.numbers.items()],
            memories=[recollection(hit) for hit in used.values() if isinstance(hit, MemoryHit)],
        )


class _Checker:
    """Stands between the model and the speaker."""

    def __init__(self, speaker: Speaker, question: str, sources: Sequence[Source]) -> None:
        self._speaker = speaker
        self._question = question
        self._sources = sources
        self.check = AnswerCheck(question, sources)

    async def text(self, delta: str) -> None:
        if checked := self.check.feed(delta):
            await self._speaker.text(checked)
            await self._speaker.flush()

    async def restart(self) -> None:
        self.check = AnswerCheck(self._question, self._sources)
        await self._speaker.restart()
