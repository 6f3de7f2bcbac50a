"""The flow of one turn."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import JsonValue

from mishu.chat import quoting, routing
from mishu.chat.answering import Answerer
from mishu.chat.cues import cue_of
from mishu.chat.delegation import Delegation, Handoff, decision_in
from mishu.chat.enquiry import Enquiry
from mishu.chat.evidence import Asking, Evidence, Gatherer
from mishu.chat.grounding import Grounder
from mishu.chat.reflection import Reflection, recollection_of
from mishu.chat.request import ChatRequest, Turn
from mishu.chat.reviews import Reviews
from mishu.chat.speaking import Speaker
from mishu.chat.voice import Voice
from mishu.core import ModelUnavailable, Reply
from mishu.memory import Memory, NewMessage, Situation, StoredMessage
from mishu.models import ChatModel
from mishu.runtime import Flow, Run, run_source
from mishu.search import SearchSettings
from mishu.text import language_of

_ANSWER: Any = Reply | Handoff
_RUN_ID: Any = str | None


class Turns:
    def __init__(
        self,
        memory: Memory,
        gatherer: Gatherer,
        delegation: Delegation,
        grounder: Grounder,
        reviews: Reviews,
        model: ChatModel | None,
        voice: Voice,
        settings: SearchSettings,
    ) -> None:
        self.flow = Flow("chat", "1", self._turn)
        self.delegation = delegation
        self._transcript = memory.transcript
        self._model = model
        self.voice = voice
        self._enough = settings.min_confidence
        self._grounder = grounder
        self._reviews = reviews
        self._enquiry = Enquiry(gatherer, settings)
        self._gatherer = gatherer
        self._facts = memory.facts
        self.reflection = Reflection(memory)

    async def _turn(self, run: Run, input: Any) -> JsonValue:
        request = Turn.model_validate(input)
        session_id, transcript, delegation = str(run.session_id), self._transcript, self.delegation
        scope = request.model_dump(include={"task", "workspace"})

        async def hear() -> Callable[[Any], StoredMessage]:
            drafts = await transcript.draft([NewMessage(role="user", content=request.text, **scope)], with_vectors=True)
            return lambda connection: transcript.store(connection, run.principal, session_id, drafts, run.id)[0]

        async def say() -> Callable[[Any], str]:
            drafts = [transcript.draft_reply(reply, request.task)]
            return lambda connection: transcript.store(connection, run.principal, session_id, drafts, run.id)[0].id

        agent_run = None
        if (approved := decision_in(request)) is not None:
            agent_run = await run.step("decide", partial(delegation.decide, run, request, approved), _RUN_ID)
        message = await run.write("hear", hear, StoredMessage)
        asking = Asking(
            run.principal, request.text, Situation(session_id=session_id, **scope), message, True, request.attachments
        )
        evidence = await run.step(
            "gather", partial(self._gather, run, request, asking), Evidence, lambda found: found.sources
        )
        voice = self._voice_for(request, evidence)
        if not agent_run:
            reply = await run.step("answer", lambda: self._answer(run, request, evidence, voice), _ANSWER, _shown)
            if isinstance(reply, Handoff):
                agent_run = await run.step("start", partial(delegation.start, run, reply.agent, message, evidence), str)
        if agent_run:
            read = [run_source(agent_run)]
            reply = await run.step("report", partial(self._report, run, agent_run, voice), Reply, lambda _: read)
        await run.write("reply", say, str)
        output: JsonValue = reply.model_dump(mode="json")
        return output

    async def _gather(self, run: Run, request: Turn, asking: Asking) -> Evidence:
        evidence = await self._gatherer.gather(asking)
        if (
            request.business_type == "text_chat"
            or self.delegation.named(run, request)
            or self.reflection.is_about_memory(request.text)
        ):
            return evidence
        model = self._model.observed(run.tracer("gather")) if self._model else None
        return await self._enquiry.deepen(asking, evidence, model, self._voice_for(request, evidence))

    def _voice_for(self, request: ChatRequest, evidence: Evidence) -> Voice:
        earlier = language_of(evidence.history[-1].content) if evidence.history else "en"
        return replace(self.voice, language=language_of(request.content or "", default=earlier))

    async def _answer(self, run: Run, request: Turn, evidence: Evidence, voice: Voice) -> Reply | Handoff:
        if agent := self.delegation.named(run, request):
            return Handoff(agent=agent)
        text, speaker, cue = request.text, Speaker(run), cue_of(request.text)
        if own := await self._about_memory(run, request, voice):
            return await _spoken(run, speaker, own)
        agents = {name: one.summary for name, one in self.delegation.agents.available(run.principal).items()}
        handler, is_plain = routing.by_rules(text, cue, evidence, self._enough, bool(agents))
        if request.business_type:
            handler, is_plain = "lookup" if request.business_type == "rag_qa" else "chat", True

        elif request.attachments:
            handler, is_plain = "lookup", True
        if request.business_type != "text_chat" and (settled := quoting.settled(evidence, voice)):
            return await _spoken(run, speaker, settled)

        reply, lacking = None, []
        if self._model:
            model = self._model.observed(run.tracer("answer"))
            await run.emit("status", {"status": "writing"})
            try:
                choice = handler if is_plain else await routing.by_model(model, voice, text, evidence, handler, agents)
                if isinstance(choice, Handoff):
                    return choice
                answerer = Answerer(model, voice, speaker, text, evidence, run.started_at)
                reply = await (answerer.converse() if choice == "chat" else self._look_up(run, answerer))
            except ModelUnavailable as error:
                lacking.append(voice.notice("model_unavailable", problem=error))
        else:
            lacking.append(voice.notice("no_model"))
        reply = reply or quoting.reply_to(cue, request.business_type, evidence, voice, self._enough)
        if evidence.problem:
            lacking.append(voice.notice("embedder_unavailable", problem=evidence.problem))
        reply = reply.model_copy(update={"degraded": bool(lacking), "notices": [*lacking, *reply.notices]})
        return await _spoken(run, speaker, await self._with_conflict(run, reply, voice))

    async def _look_up(self, run: Run, answerer: Answerer) -> Reply:
        reply, doubtful = await self._grounder.look_up(answerer)
        if not doubtful:
            return reply
        await self._reviews.open(run, answerer.request, doubtful)
        return reply.model_copy(update={"answer": answerer.voice.say("sent_for_review")})

    async def _about_memory(self, run: Run, request: Turn, voice: Voice) -> Reply | None:
        if (count := request.forgot) is not None:
            key = "forgot" if count > 0 else "forgot_too_many" if count else "forgot_nothing"
            return Reply(business_type="text", answer=voice.say(key, count=abs(count)))
        if self.reflection.is_about_memory(request.text):
            return await self.reflection.reply(run.principal, str(run.session_id), request.text, voice)
        return None

    async def _with_conflict(self, run: Run, reply: Reply, voice: Voice) -> Reply:
        if not (pair := await self._facts.raise_conflict(run.principal)):
            return reply
        question = voice.say("conflict", first=pair[0].text, second=pair[1].text)
        shown = {"memories": [*reply.memories, *map(recollection_of, pair)], "conflict": [fact.id for fact in pair]}
        return reply.model_copy(update={"answer": f"{reply.answer}\n\n{question}", **shown})

    async def _report(self, run: Run, agent_run: str, voice: Voice) -> Reply:
        await run.emit("status", {"status": "working"})
        return await _spoken(run, Speaker(run), await self.delegation.report(agent_run, voice))


async def _spoken(run: Run, speaker: Speaker, reply: Reply) -> Reply:
    await speaker.finish(reply.answer)
    return reply.model_copy(update={"session_id": run.session_id, "run_id": run.id})


def _shown(reply: Reply | Handoff) -> list[str]:
    """The facts that a reply repeats, which need not have been among its evidence."""
    return [memory.id for memory in reply.memories if memory.id.startswith("fact_")] if isinstance(reply, Reply) else []
