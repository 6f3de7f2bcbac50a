"""From the model's work to a reply. Its words are checked; tables, forms and citations come from tools' results."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mishu.analytics import Analytics
from mishu.chat import quoting
from mishu.chat.delegation import Delegation
from mishu.chat.evidence import resting
from mishu.chat.offline import Offline
from mishu.chat.reflection import Reflection
from mishu.chat.replies import joined, with_results
from mishu.chat.work import TurnWork
from mishu.core import DataResult, ModelUnavailable, Notice, NoticeType, Reply, Route
from mishu.guards import AnswerCheck, Support, agree
from mishu.knowledge import BaseSettings, KnowledgeSettings
from mishu.models import ChatModel
from mishu.review import Reviews
from mishu.search import SearchSettings
from mishu.text import asks

_DEGRADING = ("no_tools", "model_unavailable", "embedder_unavailable", "source_unavailable")


@dataclass(frozen=True)
class Answers:
    knowledge: KnowledgeSettings
    search: SearchSettings
    support: Support
    model: ChatModel | None
    second_model: ChatModel | None
    delegation: Delegation
    reviews: Reviews
    analytics: Analytics
    reflection: Reflection
    offline: Offline

    async def reply(self, work: TurnWork) -> Reply:
        turn, voice = work.turn, work.turn.voice
        # Rules do what was declared and the model has left undone, and all acting if it has no tools.
        is_declared = turn.known.declared and turn.known.declared.handler in ("process", "data")
        if not work.has_something_to_show and (not work.has_tools or is_declared):
            lacking = [] if work.has_tools else [voice.notice("no_tools")]
            if done := await self.offline.act(turn, is_sure=work.has_tools):
                return done.model_copy(update={"degraded": bool(lacking), "notices": [*lacking, *done.notices]})
        drafts = [(work.check(draft.content, not draft.cut_short), draft) for draft in reversed(work.drafts)]
        check, draft = min(
            drafts, key=lambda pair: (not pair[0].answer.strip() and not pair[0].declined, len(pair[0].refused))
        )
        kinds: dict[NoticeType, Any] = {
            "no_tools": not work.has_tools,
            "unsupported_removed": check.refused,
            "general_knowledge": check.general,
            "cut_short": draft.cut_short,
        }
        notices = [voice.notice(kind) for kind, holds in kinds.items() if holds]
        is_gutted = check.refused and not check.uses and 2 * len(check.answer.strip()) < len(draft.content)
        if (is_gutted or not check.answer.strip()) and not work.has_something_to_show:
            words = self._instead(work, check)
        else:
            words = await self._unless_in_doubt(work, check, await self._cited(work, check))
        results = [work.sources.results[at] for at in check.uses if at in work.sources.results]
        return await self._whole(work, _noting(words, notices), results)

    async def unfinished(self, work: TurnWork, why: str, notice: Notice | None) -> Reply:
        """Made without the model, from what the calls so far have given."""
        acted = ", ".join(outcome.tool for outcome in work.in_order() if outcome.acted)
        has_run = any(outcome.run_id for outcome in work.outcomes.values())
        lines = [
            why or ("" if has_run or not notice else notice.message),
            acted and work.say("agent_acted", tools=acted),
        ]
        words = Reply(business_type="text", answer="\n".join(filter(None, lines)), notices=[notice] if notice else [])
        if why == work.say("spent_lost_access"):
            return words.model_copy(update={"rests_on": []})
        return await self._whole(work, words, [])

    def _instead(self, work: TurnWork, check: AnswerCheck) -> Reply:
        turn = work.turn
        if check.declined and not check.refused:
            return quoting.unknown(turn.voice)
        if asks(turn.text) or turn.known.declared:
            return quoting.quote(turn.evidence, turn.voice, self.search.min_confidence)
        return Reply(business_type="text", answer=turn.voice.say("nothing_sound"))

    async def _cited(self, work: TurnWork, check: AnswerCheck) -> Reply:
        sources, turn = work.sources, work.turn
        citations = [
            cited.model_copy(update={"support": await self.support.score(check.uses[at], cited.quote)})
            for at, cited in zip(check.numbers, sources.citations(check), strict=True)
        ]
        passages = [sources.passages[at] for at in check.numbers]
        # A memory may have shaped a reply that does not cite it, and the person can ask to see or erase it.
        memories = [sources.memories[at] for at in check.uses if at in sources.memories]
        recalled = {hit.id: hit.confidence for hit in turn.evidence.memories}
        matches = [one.confidence for one in passages] + [recalled.get(one.id, 1) for one in memories]
        weakest = min((cited.support for cited in citations if cited.support is not None), default=1)
        is_lookup = citations or check.declined or turn.request.business_type == "rag_qa"
        is_doubtful = any(doubt in check.answer for one in passages for doubt in one.doubts)
        return Reply(
            business_type="rag_answer" if is_lookup else "text",
            answer=check.answer.strip(),
            confidence=0 if check.declined else round((max(matches) + weakest) / 2, 2) if matches else None,
            sources=list(dict.fromkeys(one.document for one in passages)),
            citations=citations,
            memories=list({one.id: one for one in memories}.values()),
            notices=[turn.voice.notice("doubtful_figure")] if is_doubtful else [],
        )

    async def _unless_in_doubt(self, work: TurnWork, check: AnswerCheck, reply: Reply) -> Reply:
        turn, bases = work.turn, [self.knowledge.of(cited.kb) for cited in reply.citations]
        is_sure = check.declined or (reply.confidence or 0) >= self.search.min_support
        if not bases or (is_sure and await self._agreed(work, check, bases)):
            return reply
        ways = {base.on_doubt for base in bases}
        if "review" in ways:
            await self.reviews.doubt(turn, resting(reply, turn.evidence, work.grants))
            instead = quoting.unknown(turn.voice).model_copy(update={"answer": turn.voice.say("sent_for_review")})
        elif ways == {"quote"}:
            instead = quoting.quote(turn.evidence, turn.voice, self.search.min_confidence)
        else:
            instead = quoting.unknown(turn.voice)
        return _noting(instead, [turn.voice.notice("low_confidence")])

    async def _agreed(self, work: TurnWork, check: AnswerCheck, bases: Sequence[BaseSettings]) -> bool:
        """The question is put again with all that has been read, as plain text, since it needs no more calls."""
        turn = work.turn

        async def agrees(model: ChatModel | None) -> bool:
            with suppress(ModelUnavailable):
                if model:
                    observed = model.observed(turn.run.tracer("answer", turn.voice.say("model_failed")))
                    written = await observed.complete(work.plain_prompt(observed))
                    return agree(check, work.check(written.message.content, not written.cut_short))
            return False

        samples = max(base.samples for base in bases)
        votes = 1 + sum([await agrees(self.model) for _ in range(samples - 1)])
        return 2 * votes > samples and (
            not any(base.second_opinion for base in bases) or await agrees(self.second_model)
        )

    async def _whole(self, work: TurnWork, words: Reply, cited: Sequence[DataResult]) -> Reply:
        """The words, then the tables that they cite or else all, then the work that the calls have begun."""
        turn, outcomes = work.turn, work.in_order()
        for outcome in outcomes:
            if outcome.dispute and outcome.result:
                # The asker has not chosen to share their rows, so the reviewer gets the queries and no figures.
                role = self.analytics.sources[outcome.result.source].dictionary.reviewer
                await self.reviews.send(turn, "disputed_figure", role, note=outcome.dispute)
        reply = with_results(words, cited or list(work.sources.results.values()))
        begun = {outcome.run_id: outcome for outcome in outcomes if outcome.run_id}
        for run_id, outcome in sorted(begun.items(), key=lambda item: item[1].waits):
            report = await self.delegation.report(turn.run.principal, run_id, turn.voice)
            shown = {"answer": outcome.shown, "memories": outcome.memories} if outcome.shown and report.pause else {}
            if report.pause and report.pause.kind == "in_doubt":  # whatever the model says of it is a guess
                reply = reply.model_copy(update={"answer": "", "citations": []})
            reply = joined(reply, report.model_copy(update=shown))
        notices = [*reply.notices, *(notice for outcome in outcomes for notice in outcome.notices)]
        notices += self.offline.search_notices(turn)
        made = [turn.voice.say("call_made", tool=outcome.tool) for outcome in outcomes if outcome.acted]
        update = {
            "answer": reply.answer
            or " ".join(made)
            or turn.voice.say("see_table" if reply.results else "nothing_sound"),
            "notices": list({notice.message: notice for notice in notices}.values()),
            "degraded": reply.degraded or any(notice.type in _DEGRADING for notice in notices),
            "steps": work.steps,
            "routes": _routes(work, reply),
        }
        reply = resting(reply.model_copy(update=update), turn.evidence, work.grants)
        return await self.reflection.with_conflict(turn, reply)


def _noting(reply: Reply, notices: list[Notice]) -> Reply:
    return reply.model_copy(update={"notices": [*reply.notices, *notices]})


def _routes(work: TurnWork, reply: Reply) -> list[Route]:
    has_read = any(outcome.tool.startswith("knowledge_") for outcome in work.outcomes.values())
    served: list[tuple[Any, str | None]] = [("lookup", None)] * bool(
        reply.citations or reply.confidence == 0 or has_read
    )
    served += dict.fromkeys(("data", result.source) for result in reply.results)
    served += [("process", reply.process_id)] * bool(reply.process_id)
    served += [("agent", agent) for agent in work.handed_to]
    if declared := work.turn.known.declared:
        name = next((name for handler, name in served if handler == declared.handler), None)
        others = [Route(handler=one, name=own, by="model") for one, own in served if one != declared.handler]
        return [declared.model_copy(update={"name": declared.name or name}), *others]
    return [Route(handler=one, name=own, by="model") for one, own in served] or [Route(handler="chat", by="model")]
