"""The flow of one turn: hear the message, gather evidence, route it, serve each part, and store the reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from pydantic import JsonValue

from mishu.chat.delegation import decision_in
from mishu.chat.enquiry import Enquiry
from mishu.chat.evidence import Asking, Evidence, resting
from mishu.chat.forgetting import Forgetting
from mishu.chat.forms import Filled
from mishu.chat.oversight import Oversight
from mishu.chat.replying import Replier
from mishu.chat.request import Turn
from mishu.chat.routing import Decision, Router
from mishu.chat.situation import Moment
from mishu.chat.speaking import Speaker
from mishu.chat.voice import Voice
from mishu.core import Conflict, Reply, Route
from mishu.knowledge import Attachments
from mishu.memory import NewMessage, Selection, Situation, StoredMessage, Transcript
from mishu.models import ChatModel, embedding_once
from mishu.runtime import Flow, Run, run_source
from mishu.telemetry import acting, current
from mishu.text import language_of

_RUN_ID: Any = str | None


@dataclass(frozen=True)
class Turns:
    transcript: Transcript
    attachments: Attachments
    forgetting: Forgetting
    enquiry: Enquiry
    router: Router
    replier: Replier
    oversight: Oversight
    model: ChatModel | None
    voice: Voice

    @property
    def flow(self) -> Flow:
        return Flow("chat", "1", self._turn, cancels_instead=self.router.delegation.cancels_instead)

    async def _turn(self, run: Run, input: Any) -> JsonValue:
        with embedding_once():
            return await self._take(run, Turn.model_validate(input))

    async def _take(self, run: Run, request: Turn) -> JsonValue:
        session_id, transcript = str(run.session_id), self.transcript
        scope = request.model_dump(include={"task", "workspace"})

        async def hear() -> Callable[[Any], StoredMessage]:
            drafts = await transcript.draft(
                [NewMessage(role="user", content="***" if held else request.text, **scope)], with_vectors=True
            )

            def store(connection: Any) -> StoredMessage:
                [stored] = transcript.store(connection, run.principal, session_id, drafts, run.id)
                self.attachments.note_use(connection, run.principal, session_id, request.attachments)
                return stored

            return store

        async def say() -> Callable[[Any], str]:
            drafts = [transcript.draft_reply(reply, request.task)]
            return lambda connection: transcript.store(connection, run.principal, session_id, drafts, run.id)[0].id

        answered, held = None, cast(str | None, request.held)
        if not held and self.oversight.screens and request.content and decision_in(request) is None:
            screen = partial(self.oversight.is_unsafe, request.content, self.voice.say("screen_rules"))
            with acting(feature="screening"):
                held = "block" if await run.step("screen", screen, bool) else None
        if not held and (approved := decision_in(request)) is not None:
            answered = await run.step("decide", partial(self.router.delegation.decide, run, request, approved), _RUN_ID)
        message = await run.write("hear", hear, StoredMessage)
        asking = Asking(
            run.principal, request.text, Situation(session_id=session_id, **scope), message, True, request.attachments
        )
        evidence = await run.step("gather", partial(self.enquiry.gatherer.gather, asking), Evidence, _sources, _grants)
        earlier = language_of(evidence.history[-1].content) if evidence.history else "en"
        voice = replace(self.voice, language=language_of(request.content or "", default=earlier))
        moment = Moment(run, request, request.text, evidence, voice)
        if held := held or ("handover" if self.oversight.wants_a_person(request.text) else None):
            reply, routes = await run.step("hold", partial(self._hold, moment, held), Reply), list[Route]()
        elif answered:
            reply = await self._report(moment, "", answered, self._speaker(run))
            routes = [Route(handler="process" if reply.process_id else "agent", name=reply.process_id, by="pending")]
        elif request.forget:
            reply = await run.step("forget", partial(self._forget, moment, request.forget), Reply, _shown)
            routes = [Route(handler="chat", by="rule")]
        elif run.resumed and await run.has_lost_access():
            raise Conflict(voice.say("lost_access"))
        else:
            with acting(feature="routing"):
                decisions = await run.step("route", partial(self.router.route, moment), list[Decision])
            reply, routes = await self._serve_all(moment, asking, decisions), [one.route for one in decisions]
        reply = reply.model_copy(
            update={"session_id": session_id, "run_id": run.id, "routes": routes, "trace_id": current().trace_id}
        )
        await run.write("reply", say, str)
        if observer := current().observer:
            observer.replies.labels(reply.business_type, reply.degraded).inc()
        output: JsonValue = reply.model_dump(mode="json")
        return output

    async def _serve_all(self, moment: Moment, asking: Asking, decisions: list[Decision]) -> Reply:
        run = moment.run
        if len(decisions) == 1:
            return await self._serve(
                replace(moment, text=decisions[0].text), asking, decisions[0], "", self._speaker(run)
            )
        replies = []
        for n, decision in enumerate(decisions, 1):
            own = replace(asking, text=decision.text)
            evidence = await run.step(
                f"{n}/gather", partial(self.enquiry.gatherer.gather, own), Evidence, _sources, _grants
            )
            part = replace(moment, text=decision.text, evidence=evidence)
            replies.append(await self._serve(part, own, decision, f"{n}/", self._speaker(run, muted=True)))
        return await run.step(
            "join", lambda: self._spoken(moment, self._speaker(run), _joined(replies), released=True), Reply
        )

    async def _serve(self, moment: Moment, asking: Asking, decision: Decision, key: str, speaker: Speaker) -> Reply:
        run, router = moment.run, self.router

        def model_for(step: str) -> ChatModel | None:
            model = self.model if step == "answer" else self.model and self.model.small
            return (
                model.observed(run.tracer(key + step, moment.voice.say("model_failed")))
                if model and not decision.problem
                else None
            )

        if decision.handler == "process":
            fill = partial(router.forms.fill, moment, str(decision.name), decision.form, model_for("fill"))
            filled = await run.step(f"{key}fill", fill, Filled)
            reply = await self._report(moment, key, filled.run_id, speaker)
            return reply.model_copy(update={"notices": filled.notices, "degraded": bool(filled.notices)})
        if decision.handler == "agent" and not decision.name and moment.last and moment.last.pause:
            clarify = partial(router.delegation.clarify, run, moment.last.pause, decision.text)
            return await self._report(moment, key, await run.step(f"{key}clarify", clarify, str), speaker)
        if decision.handler == "agent":
            start = partial(router.delegation.start, run, str(decision.name), decision.text, moment.evidence)
            return await self._report(moment, key, await run.step(f"{key}start", start, str), speaker)
        if decision.handler == "lookup" and self.enquiry.may_help(asking, moment.evidence):
            deepen = partial(self.enquiry.deepen, asking, moment.evidence, model_for("deepen"), moment.voice)
            moment = replace(moment, evidence=await run.step(f"{key}deepen", deepen, Evidence, _sources, _grants))

        async def answer() -> Reply:
            if decision.handler == "ask" and not decision.choices:
                return Reply(business_type="text", answer=moment.voice.say("one_at_a_time", text=decision.text))
            if decision.handler == "ask":
                return await self._spoken(moment, speaker, router.destinations.question(decision.choices, moment.voice))
            if decision.handler == "data":
                return await self._spoken(
                    moment, speaker, await router.data.reply(moment, decision.understood, model_for("answer"))
                )
            return await self._spoken(
                moment, speaker, await self.replier.reply(moment, decision, model_for("answer"), speaker)
            )

        with acting(feature=decision.handler):
            return await run.step(f"{key}answer", answer, Reply, _shown, _rests_on)

    async def _report(self, moment: Moment, key: str, run_id: str, speaker: Speaker) -> Reply:
        async def report() -> Reply:
            await moment.run.emit("status", {"status": "working"})
            return await self._spoken(
                moment, speaker, await self.router.delegation.report(moment.run.principal, run_id, moment.voice)
            )

        return await moment.run.step(f"{key}report", report, Reply, lambda _: [run_source(run_id)], _rests_on)

    async def _forget(self, moment: Moment, what: Selection) -> Reply:
        proposal = await self.forgetting.propose(moment.run, what, moment.voice)
        return await self._spoken(moment, self._speaker(moment.run), proposal)

    async def _hold(self, moment: Moment, action: str) -> Reply:
        return await self._spoken(
            moment, self._speaker(moment.run), await self.oversight.hold(moment, action), released=True
        )

    async def _spoken(self, moment: Moment, speaker: Speaker, reply: Reply, released: bool = False) -> Reply:
        reply = resting(reply, moment.evidence)
        reply = reply if released else await self.oversight.released(moment, reply)
        await speaker.finish(reply.answer)
        return reply

    def _speaker(self, run: Run, muted: bool = False) -> Speaker:
        return Speaker(run, self.oversight.outgoing, muted)


def _joined(replies: list[Reply]) -> Reply:
    """Each part's fields. A form comes last, since it waits for an answer, and gives the reply its type."""
    replies = sorted(replies, key=lambda reply: (reply.business_type != "text", bool(reply.table), bool(reply.pause)))
    fields = {name: value for reply in replies for name, value in reply if value}
    grants = sorted({grant for reply in replies for grant in _rests_on(reply)})
    notices = list({notice.type: notice for reply in replies for notice in reply.notices}.values())
    return Reply.model_validate(
        fields | {"answer": "\n\n".join(reply.answer for reply in replies), "notices": notices, "rests_on": grants}
    )


def _sources(evidence: Evidence) -> list[str]:
    return evidence.sources


def _grants(evidence: Evidence) -> list[str]:
    return evidence.grants


def _rests_on(reply: Reply) -> list[str]:
    return reply.rests_on or []


def _shown(reply: Reply) -> list[str]:
    """The facts that a reply repeats, which need not have been among its evidence."""
    return [memory.id for memory in reply.memories if memory.id.startswith("fact_")]
