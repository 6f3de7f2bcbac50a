"""Agents in a conversation. An agent's run is its own, so a pause never holds up the session."""

import json
import re
from dataclasses import dataclass

from mishu.agents import Agents, Assignment, Report
from mishu.chat.evidence import Evidence
from mishu.chat.request import ChatRequest
from mishu.chat.voice import Voice
from mishu.core import Conflict, NotFound, Pause, Reply
from mishu.memory import Memory, StoredMessage
from mishu.runtime import AlreadyAnswered, Run, Runtime, digest, run_source
from mishu.text import asks, normalise

_HISTORY = 6
_MENTION = re.compile(r"\s*@([A-Za-z0-9_-]+|[\w-]+)")
_CONFIRM = re.compile(
    r"(\W*(yes|ok|okay|confirm(ed)?|approved?|go ahead|确认|确定|同意|批准|好的?|是的|可以|提交)){1,3}(\W*please)?\W*"
)
_CANCEL = re.compile(
    r"\W*((no|不要?|不用|算了)[ ,.!。]+)?(no|(cancel|reject|decline|stop)( it)?|don['’]t|取消|拒绝|不要了?|不同意"
    r"|不用了?|算了)吧?\W*"
)


def decision_in(request: ChatRequest) -> bool | None:
    """Whether the message is a plain yes or no."""
    if request.action:
        return request.action == "confirm"
    text = normalise(request.text) if len(request.text) < 30 and not asks(request.text) else ""
    return True if _CONFIRM.fullmatch(text) else False if _CANCEL.fullmatch(text) else None


@dataclass(frozen=True)
class Delegation:
    runtime: Runtime
    agents: Agents
    memory: Memory

    def named(self, run: Run, request: ChatRequest) -> str | None:
        mention = _MENTION.match(request.text)
        return request.agent or (mention[1] if mention and mention[1] in self.agents.available(run.principal) else None)

    async def start(self, run: Run, agent: str, text: str, evidence: Evidence) -> str:
        history = evidence.history[-_HISTORY:]
        while history and history[0].role != "user":
            history = history[1:]
        # Any reply may repeat a document or a tool's result, which could carry an outsider's instructions.
        assignment = Assignment(
            task=text.strip().removeprefix(f"@{agent}").strip() or text,
            history=history,
            tainted=bool(history) and await self._has_outside_text(run),
        )
        child_id = f"run_{digest([run.id, agent])[:27]}"
        return await self.agents.assign(run.principal, agent, assignment, child_id, sources=[run_source(run.id)])

    async def decide(self, run: Run, request: ChatRequest, approved: bool) -> str | None:
        """The run whose question was answered. None if a yes or no in words answers nothing."""
        if request.pause_id:
            run_id, pause_id = await self.runtime.run_asking(run.principal, request.pause_id), request.pause_id
        elif pause := await self._last_shown(run):
            run_id, pause_id = await self.runtime.run_asking(run.principal, pause.id), pause.id
        else:
            return None
        try:
            await self.runtime.answer(run_id, pause_id, run.principal, approved)
        except Conflict as error:
            # Saying the same again, as after a lost reply, gives the same result.
            if request.pause_id and not (isinstance(error, AlreadyAnswered) and error.alike):
                raise
        return run_id

    async def report(self, run_id: str, voice: Voice) -> Reply:
        state = await self.runtime.wait(run_id)
        reply = Reply(business_type="text", answer="", agent_run_id=run_id)
        if state.pauses:
            pause = min(state.pauses, key=lambda pause: bool(pause.role))
            return reply.model_copy(update={"answer": _asking(pause, run_id, voice), "pause": pause})
        if state.status == "cancelled":
            return reply.model_copy(update={"answer": voice.say("agent_cancelled", remains=state.output or "")})
        if state.error:
            down = state.error.type == "model_unavailable"
            answer = voice.say("agent_failed", problem=state.error.message)
            return reply.model_copy(update={"answer": answer, "degraded": down})
        report = Report.model_validate(state.result())
        return Reply(
            business_type="rag_answer" if report.citations else "text",
            answer=report.answer,
            agent_run_id=run_id,
            degraded=report.degraded,
            citations=report.citations,
            sources=list(dict.fromkeys(citation.document for citation in report.citations)),
        )

    async def _earlier(self, run: Run, limit: int) -> list[StoredMessage]:
        try:
            return await self.memory.sessions.history(run.principal, str(run.session_id), limit)
        except NotFound:
            return []

    async def _has_outside_text(self, run: Run) -> bool:
        replies = [turn.reply for turn in await self._earlier(run, 200) if turn.role != "user"]
        return any(
            not reply or reply.citations or reply.agent_run_id or reply.memories or reply.table for reply in replies
        )

    async def _last_shown(self, run: Run) -> Pause | None:
        """The approval that the last reply asked for or settled. One shown after this message was sent is unseen."""
        replies = [turn.reply for turn in await self._earlier(run, 20) if turn.reply and turn.at <= run.started_at]
        for reply in reversed(replies):
            if not reply.agent_run_id or reply.agent_run_id != replies[-1].agent_run_id:
                return None
            if pause := reply.pause:
                theirs = not pause.role or pause.role in run.principal.roles
                return pause if pause.kind == "approval" and theirs else None
        return None


def _asking(pause: Pause, run_id: str, voice: Voice) -> str:
    question = pause.question if isinstance(pause.question, dict) else {}
    call = f"{question.get('tool')} {json.dumps(question.get('arguments'), ensure_ascii=False)}"
    if pause.kind == "in_doubt":
        return voice.say("asks_in_doubt", call=call, run=run_id)
    if pause.role:
        return voice.say("asks_role", call=call, role=pause.role)
    return voice.say("asks_after_untrusted" if question.get("because") == "untrusted_content" else "asks", call=call)
