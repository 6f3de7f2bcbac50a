"""Replies from documents and memory, and plain conversation."""

from dataclasses import dataclass

from mishu.chat import quoting
from mishu.chat.answering import Answerer
from mishu.chat.cues import cue_of
from mishu.chat.evidence import resting, shared_by
from mishu.chat.grounding import Grounder
from mishu.chat.reflection import Reflection, recollection_of
from mishu.chat.reviews import Reviews
from mishu.chat.routing import Decision
from mishu.chat.situation import Moment
from mishu.chat.speaking import Speaker
from mishu.core import ModelUnavailable, Reply
from mishu.memory import Memory
from mishu.models import ChatModel


@dataclass(frozen=True)
class Replier:
    memory: Memory
    reflection: Reflection
    grounder: Grounder
    reviews: Reviews

    async def reply(self, moment: Moment, decision: Decision, model: ChatModel | None, speaker: Speaker) -> Reply:
        run, voice, evidence, asked_for = moment.run, moment.voice, moment.evidence, moment.request.business_type
        if own := await self._about_memory(moment):
            return own
        if decision.handler == "lookup" and (settled := quoting.settled(evidence, voice)):
            return resting(settled, evidence, evidence.history_grants if model and evidence.ask_back else ())
        reply, problem = None, decision.problem
        if model:
            await run.emit("status", {"status": "writing"})
            answerer = Answerer(model, voice, speaker, moment.text, evidence, run.started_at)
            try:
                reply = await (answerer.converse() if decision.handler == "chat" else self._look_up(moment, answerer))
                prompted = (
                    evidence.grants
                    if decision.handler == "lookup"
                    else [*evidence.history_grants, *shared_by(evidence.memories)]
                )
                reply = resting(reply, evidence, prompted)
            except ModelUnavailable as error:
                problem = str(error)
        lacking = (
            []
            if reply
            else [voice.notice("model_unavailable", problem=problem) if problem else voice.notice("no_model")]
        )
        asked_for = asked_for or ("rag_qa" if decision.intent and decision.handler == "lookup" else None)
        reply = reply or quoting.reply_to(
            cue_of(moment.text), asked_for, evidence, voice, self.grounder.search.min_confidence
        )
        if evidence.problem:
            lacking.append(
                voice.notice("embedder_unavailable", problem=evidence.problem if run.principal.is_admin else "")
            )
        reply = reply.model_copy(update={"degraded": bool(lacking), "notices": [*lacking, *reply.notices]})
        return await self._with_conflict(moment, reply)

    async def _look_up(self, moment: Moment, answerer: Answerer) -> Reply:
        reply, doubtful = await self.grounder.look_up(answerer)
        if not doubtful:
            return reply
        await self.reviews.doubt(moment, resting(doubtful, moment.evidence, moment.evidence.grants))
        return reply.model_copy(update={"answer": moment.voice.say("sent_for_review")})

    async def _about_memory(self, moment: Moment) -> Reply | None:
        run, voice = moment.run, moment.voice
        if (count := moment.request.forgot) is not None:
            key = "forgot" if count > 0 else "forgot_too_many" if count else "forgot_nothing"
            return Reply(business_type="text", answer=voice.say(key, count=abs(count)))
        if self.reflection.is_about_memory(moment.text):
            return await self.reflection.reply(run.principal, str(run.session_id), moment.text, voice)
        return None

    async def _with_conflict(self, moment: Moment, reply: Reply) -> Reply:
        if not (pair := await self.memory.facts.raise_conflict(moment.run.principal)):
            return reply
        question = moment.voice.say("conflict", first=pair[0].text, second=pair[1].text)
        shown: dict[str, object] = {
            "memories": [*reply.memories, *map(recollection_of, pair)],
            "conflict": [fact.id for fact in pair],
        }
        shown["rests_on"] = [*(reply.rests_on or ()), *shared_by(pair)]
        return reply.model_copy(update={"answer": f"{reply.answer}\n\n{question}", **shown})
