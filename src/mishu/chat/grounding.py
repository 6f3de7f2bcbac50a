"""Answers that a model writes from evidence: checked, repaired once, cross-checked and scored."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from mishu.chat import quoting
from mishu.chat.answering import Answerer, Hit
from mishu.chat.evidence import citation, recollection, snippet
from mishu.chat.speaking import Speaker
from mishu.context import Prompt
from mishu.core import Citation, Message, ModelUnavailable, Notice, Reply
from mishu.guards import AnswerCheck, Source, Support, agree
from mishu.knowledge import BaseSettings, KnowledgeHit, KnowledgeSettings
from mishu.memory import MemoryHit
from mishu.models import ChatModel
from mishu.search import SearchSettings
from mishu.tools import ToolError, calculate

# A model can judge evidence that is too doubtful to quote, down to this share of `search.min_confidence`.
LEEWAY = 0.5


@dataclass(frozen=True)
class _Draft:
    check: AnswerCheck
    written: Message
    cut_short: bool


@dataclass(frozen=True)
class Grounder:
    knowledge: KnowledgeSettings
    search: SearchSettings
    support: Support
    second_model: ChatModel | None

    async def look_up(self, answerer: Answerer) -> tuple[Reply, Reply | None]:
        """The reply, and the doubtful draft that it stands in for if a person should review that."""
        evidence, voice, enough = answerer.evidence, answerer.voice, self.search.min_confidence
        usable = evidence.passage_confidence >= enough * LEEWAY
        passages = [hit for hit in evidence.passages if usable or hit.route == "pinned"]
        memories_first = evidence.memory_confidence > evidence.passage_confidence
        offered: list[Hit] = [*evidence.memories, *passages] if memories_first else [*passages, *evidence.memories]
        prompt = answerer.prompt("grounded_rules", offered, "recall" if memories_first else "lookup")
        if not (hits := [offered[at] for at in prompt.numbered if at < len(offered)]):
            return quoting.quote(evidence, voice, enough), None
        sources = [Source(one.text, one.label, one.kind == "document") for one in (snippet(hit, voice) for hit in hits)]

        # What a base may still overrule is not shown while it is written.
        is_strict = any(map(_is_strict, self._bases(hits)))
        draft = await self._repaired(answerer, prompt, sources, None if is_strict else answerer.speaker)
        check, notices = draft.check, [voice.notice("unsupported_removed")] if draft.check.removed else []
        notices += [voice.notice("cut_short")] if draft.cut_short else []
        if not check.uses:
            if check.declined:
                return quoting.unknown(voice), None
            return _noting(
                quoting.quote(evidence, voice, enough), notices or [voice.notice("unsupported_removed")]
            ), None

        reply = _noting(await self._scored(check, hits), notices)
        if any(doubt in check.answer for at in check.uses for doubt in getattr(hits[at], "doubts", ())):
            reply = _noting(reply, [voice.notice("doubtful_figure")])
        bases = self._bases([hits[at] for at in check.uses])
        is_sure = not reply.citations or (reply.confidence or 0) >= self.search.min_support
        if is_sure and await self._agreed(answerer, prompt, sources, check, bases):
            return reply, None
        ways = {base.on_doubt for base in bases}
        fallback = quoting.quote(evidence, voice, enough) if ways <= {"quote"} else quoting.unknown(voice)
        return _noting(fallback, [voice.notice("low_confidence")]), reply if "review" in ways else None

    def _bases(self, hits: Sequence[Hit]) -> list[BaseSettings]:
        return [self.knowledge.of(hit.kb) for hit in hits if isinstance(hit, KnowledgeHit)]

    async def _repaired(
        self, answerer: Answerer, prompt: Prompt, sources: list[Source], speaker: Speaker | None
    ) -> _Draft:
        model = answerer.model
        first = await _write(model, prompt.messages, answerer.request, sources, speaker)
        if not first.check.removed or first.cut_short:
            return first
        fault = Message(role="user", content=answerer.voice.say("repair", sentences="\n".join(first.check.removed[:5])))
        turns = [*prompt.messages, Message(role="assistant", content=first.written.content), fault]
        with suppress(ModelUnavailable):
            if sum(map(model.tokens.of, turns)) <= model.settings.context_window - model.settings.output_tokens:
                second = await _write(model, turns, answerer.request, sources, None)
                if second.check.uses and len(second.check.removed) < len(first.check.removed):
                    return second
        return first

    async def _agreed(
        self,
        answerer: Answerer,
        prompt: Prompt,
        sources: list[Source],
        check: AnswerCheck,
        bases: Sequence[BaseSettings],
    ) -> bool:
        async def agrees(model: ChatModel | None) -> bool:
            with suppress(ModelUnavailable):
                return bool(
                    model
                    and agree(check, (await _write(model, prompt.messages, answerer.request, sources, None)).check)
                )
            return False

        samples = max((base.samples for base in bases), default=1)
        votes = 1 + sum([await agrees(answerer.model) for _ in range(samples - 1)])
        return 2 * votes > samples and (
            not any(base.second_opinion for base in bases) or await agrees(self.second_model)
        )

    async def _scored(self, check: AnswerCheck, hits: Sequence[Hit]) -> Reply:
        used = {at: hits[at] for at in sorted(check.uses)}
        passages = {at: hit for at, hit in used.items() if isinstance(hit, KnowledgeHit)}
        citations: list[Citation] = []
        for at, n in check.numbers.items():
            cited = citation(n, passages[at], check.uses[at])
            citations.append(
                cited.model_copy(update={"support": await self.support.score(check.uses[at], cited.quote)})
            )
        weakest = min((cited.support for cited in citations if cited.support is not None), default=1)
        return Reply(
            business_type="rag_answer" if passages else "text",
            answer=check.answer.rstrip(),
            confidence=round((max(hit.confidence for hit in used.values()) + weakest) / 2, 2),
            sources=list(dict.fromkeys(passage.document for passage in passages.values())),
            citations=citations,
            memories=[recollection(hit) for hit in used.values() if isinstance(hit, MemoryHit)],
        )


def _is_strict(base: BaseSettings) -> bool:
    return base.samples > 1 or base.second_opinion or base.on_doubt != "quote"


def _noting(reply: Reply, notices: list[Notice]) -> Reply:
    return reply.model_copy(update={"notices": [*reply.notices, *notices]})


def _calculated(expression: str) -> str | None:
    try:
        return calculate(f"round({expression}, 4)")
    except ToolError:
        return None


async def _write(
    model: ChatModel, messages: Sequence[Message], question: str, sources: Sequence[Source], speaker: Speaker | None
) -> _Draft:
    checker = _Checker(speaker, question, sources)
    completion = await model.complete(messages, checker)
    checker.check.finish(whole=not completion.cut_short)
    return _Draft(checker.check, completion.message, completion.cut_short)


class _Checker:
    """Stands between the model and the speaker."""

    def __init__(self, speaker: Speaker | None, question: str, sources: Sequence[Source]) -> None:
        self._speaker = speaker
        self._question = question
        self._sources = sources
        self.check = AnswerCheck(question, sources, _calculated)

    async def text(self, delta: str) -> None:
        if (checked := self.check.feed(delta)) and self._speaker:
            await self._speaker.text(checked)
            await self._speaker.flush()

    async def restart(self) -> None:
        self.check = AnswerCheck(self._question, self._sources, _calculated)
        if self._speaker:
            await self._speaker.restart()
