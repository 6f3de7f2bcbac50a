"""The flow of one turn."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, JsonValue

from mishu.chat import quoting, routing
from mishu.chat.answering import Answerer
from mishu.chat.cues import cue_of
from mishu.chat.evidence import Evidence, Gatherer
from mishu.chat.speaking import Speaker
from mishu.chat.voice import Voice
from mishu.core import ModelUnavailable, Name, Reply, Text, Value
from mishu.knowledge import Knowledge
from mishu.memory import MAX_CHARACTERS, Memory, NewMessage, StoredMessage
from mishu.models import ChatModel
from mishu.runtime import Flow, Run
from mishu.search import SearchSettings
from mishu.text import language_of

# A model can judge evidence that is too doubtful to quote, down to this share of `search.min_confidence`.
_MODEL_LEEWAY = 0.5


class ChatRequest(Value):
    content: Annotated[Text, Field(max_length=MAX_CHARACTERS)]
    session_id: Name | None = Field(default=None, description="Continues a conversation; a new one begins if absent.")
    business_type: Literal["text_chat", "rag_qa"] | None = Field(
        default=None,
        validation_alias=AliasChoices("business_type", "request_type"),
        description="Chosen for you if absent.",
    )


class Turns:
    def __init__(
        self, memory: Memory, knowledge: Knowledge, model: ChatModel | None, voice: Voice, settings: SearchSettings
    ) -> None:
        self.flow = Flow("chat", "1", self._turn)
        self._transcript = memory.transcript
        self._model = model
        self._voice = voice
        self._enough = settings.min_confidence
        self._floor = settings.min_confidence * _MODEL_LEEWAY
        history_tokens = model.settings.prompt_tokens if model else 0
        self._gatherer = Gatherer(memory, knowledge, settings.passages, history_tokens)

    async def _turn(self, run: Run, input: Any) -> JsonValue:
        request = ChatRequest.model_validate(input)
        session_id, transcript = str(run.session_id), self._transcript

        async def hear() -> Callable[[Any], StoredMessage]:
            drafts = await transcript.draft([NewMessage(role="user", content=request.content)], with_vectors=True)
            return lambda connection: transcript.store(connection, run.principal, session_id, drafts, run.id)[0]

        async def say() -> Callable[[Any], str]:
            drafts = [transcript.draft_reply(reply)]
            return lambda connection: transcript.store(connection, run.principal, session_id, drafts, run.id)[0].id

        message = await run.write("hear", hear, StoredMessage)
        evidence = await run.step(
            "gather", lambda: self._gatherer.gather(run.principal, message), Evidence, lambda found: found.sources
        )
        reply = await run.step("answer", lambda: self._answer(run, request, evidence), Reply)
        await run.write("reply", say, str)
        return reply.model_dump(mode="json")

    async def _answer(self, run: Run, request: ChatRequest, evidence: Evidence) -> Reply:
        text, speaker = request.content, Speaker(run)
        earlier = language_of(evidence.history[-1].content) if evidence.history else "en"
        voice = replace(self._voice, language=language_of(text, default=earlier))
        cue = cue_of(text)
        handler, is_plain = routing.by_rules(text, cue, evidence, self._enough)
        if request.business_type:
            handler, is_plain = "lookup" if request.business_type == "rag_qa" else "chat", True

        reply, lacking = None, []
        if self._model:
            await run.emit("status", {"status": "writing"})
            try:
                if not is_plain:
                    handler = await routing.by_model(self._model, voice, text, evidence, handler)
                answerer = Answerer(self._model, voice, speaker, text, evidence, run.started_at)
                reply = await (
                    answerer.converse() if handler == "chat" else answerer.look_up(self._floor, self._enough)
                )
            except ModelUnavailable as error:
                lacking.append(voice.notice("model_unavailable", problem=error))
        else:
            lacking.append(voice.notice("no_model"))
        reply = reply or quoting.reply_to(cue, request.business_type, evidence, voice, self._enough)
        if evidence.problem:
            lacking.append(voice.notice("embedder_unavailable", problem=evidence.problem))

        await speaker.finish(reply.answer)
        turn = {"session_id": run.session_id, "run_id": run.id}
        return reply.model_copy(update={**turn, "degraded": bool(lacking), "notices": [*lacking, *reply.notices]})
