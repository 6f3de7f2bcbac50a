"""One turn, top to bottom: store the message, prefetch, let the model work with its tools, check, store the reply."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import JsonValue

from mishu.agents import react
from mishu.chat.answers import Answers
from mishu.chat.commands import Commands
from mishu.chat.delegation import Delegation, decision_in, is_erasure
from mishu.chat.evidence import resting
from mishu.chat.offline import Offline
from mishu.chat.oversight import Oversight
from mishu.chat.prefetch import Prefetcher
from mishu.chat.request import Turn
from mishu.chat.situation import Prefetched, TurnContext
from mishu.chat.streaming import Stream
from mishu.chat.work import TurnWork, Workbench
from mishu.core import Conflict, ModelUnavailable, Notice, Reply, ToolsRefused
from mishu.knowledge import Attachments
from mishu.memory import NewMessage, StoredMessage, Transcript
from mishu.models import embedding_once
from mishu.runtime import Flow, Run, run_source
from mishu.telemetry import acting, current
from mishu.text import language_of
from mishu.tools import Spent
from mishu.wording import Voice

Answer = Callable[[], Awaitable[Reply]]
"""Makes the reply. It is called inside a step, so it may read and change things."""


@dataclass(frozen=True)
class Turns:
    transcript: Transcript
    attachments: Attachments
    oversight: Oversight
    delegation: Delegation
    prefetcher: Prefetcher
    commands: Commands
    workbench: Workbench
    answers: Answers
    offline: Offline
    voice: Voice

    @property
    def flow(self) -> Flow:
        return Flow("chat", "2", self._flow, cancels_instead=self.delegation.cancels_instead)

    async def _flow(self, run: Run, input: Any) -> JsonValue:
        with embedding_once():
            return (await self._turn(run, Turn.model_validate(input))).model_dump(mode="json")

    async def _turn(self, run: Run, request: Turn) -> Reply:
        held, decided = await self._screen(run, request), None
        # Code alone acts on a yes or a no. The model never confirms anything.
        if not held and (approved := decision_in(request)) is not None:
            decided = await self.delegation.decide(run, request, approved)
        message = await run.write("hear", partial(self._store_message, run, request, bool(held)), StoredMessage)
        prefetch = partial(self.prefetcher.prefetch, run, request, message)
        known = await run.step("prefetch", prefetch, Prefetched, _prefetched_sources, _prefetched_grants)

        history = known.evidence.history
        language = language_of(request.content or "", default=language_of(history[-1].content) if history else "en")
        turn = TurnContext(run, request, message.id, known, replace(self.voice, language=language))
        stream = Stream(run, self.oversight.outgoing)
        answer = self.commands.answer_to(turn, held, decided) or await self._think(turn, stream)

        async def release() -> Reply:
            reply = resting(await answer(), turn.evidence)
            reply = reply if held else await self.oversight.released(turn, reply)
            await stream.finish(reply.answer)
            return reply

        reply = await run.step("answer", release, Reply, _reply_sources, lambda reply: reply.rests_on or ())
        reply = reply.model_copy(
            update={"session_id": run.session_id, "run_id": run.id, "trace_id": current().trace_id}
        )
        await run.write("reply", partial(self._store_reply, run, request, reply), str)
        if observer := current().observer:
            observer.replies.labels(reply.business_type, reply.degraded).inc()
        return reply

    async def _think(self, turn: TurnContext, stream: Stream) -> Answer:
        """The loop of a `react` agent, with this person's tools. Without a model, the offline path answers."""
        if turn.run.resumed and await turn.run.has_lost_access():
            raise Conflict(turn.voice.say("lost_access"))
        if not turn.known.has_model:
            return partial(self.offline.reply, turn, turn.voice.notice("no_model"))
        work = await self.workbench.prepare(turn, stream, turn.known.has_tools)
        try:
            try:
                await self._loop(work, "main")
            except ToolsRefused:
                if work.has_something_to_show:
                    raise
                work = await self.workbench.prepare(turn, stream, has_tools=False)
                await self._loop(work, "plain")
        except Spent as spent:
            return partial(self.answers.unfinished, work, turn.voice.say(f"spent_{spent}"), None)
        except ModelUnavailable as error:
            notice: Notice = turn.voice.notice("model_unavailable", problem=error)
            if work.has_something_to_show:
                return partial(self.answers.unfinished, work, "", notice)
            return partial(self.offline.reply, turn, notice)
        return partial(self.answers.reply, work)

    async def _loop(self, work: TurnWork, key: str) -> None:
        with acting(feature="chat"):
            await react(work, key, work.turn.text)

    async def _screen(self, run: Run, request: Turn) -> str | None:
        """How the message is held back, if it is."""
        if request.held or not (self.oversight.screens and request.content and decision_in(request) is None):
            return request.held
        screen = partial(self.oversight.is_unsafe, request.content, self.voice.say("screen_rules"))
        with acting(feature="screening"):
            return "block" if await run.step("screen", screen, bool) else None

    async def _store_message(self, run: Run, request: Turn, is_held: bool) -> Callable[[Any], StoredMessage]:
        scope, session_id = request.model_dump(include={"task", "workspace"}), str(run.session_id)
        message = NewMessage(role="user", content="***" if is_held else request.text, **scope)
        drafts = await self.transcript.draft([message], with_vectors=True)

        def store(connection: Any) -> StoredMessage:
            [stored] = self.transcript.store(connection, run.principal, session_id, drafts, run.id)
            self.attachments.note_use(connection, run.principal, session_id, request.attachments)
            return stored

        return store

    async def _store_reply(self, run: Run, request: Turn, reply: Reply) -> Callable[[Any], str]:
        drafts, session_id = [self.transcript.draft_reply(reply, request.task)], str(run.session_id)
        return lambda connection: self.transcript.store(connection, run.principal, session_id, drafts, run.id)[0].id


def _prefetched_sources(known: Prefetched) -> list[str]:
    return [*known.evidence.sources, *map(run_source, known.begun), *(one.document_id for one in known.files)]


def _prefetched_grants(known: Prefetched) -> list[str]:
    return [*known.evidence.grants, *known.begun_grants, *known.dictionary_grants]


def _reply_sources(reply: Reply) -> list[str]:
    """The facts and the work that a reply repeats, which need not have been prefetched."""
    facts = [memory.id for memory in reply.memories if memory.id.startswith("fact_")]
    return [*facts, run_source(reply.agent_run_id)] if reply.agent_run_id and not is_erasure(reply.pause) else facts
