"""Holding one scripted conversation, in a twin of the workspace that no other conversation shares."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.analytics import Analytics
from mishu.app import Services
from mishu.chat import Chat, ChatRequest
from mishu.core import (
    MishuError,
    ModelUnavailable,
    NotFound,
    Principal,
    Reply,
    SettingsError,
    TooLarge,
    ToolCall,
    checked,
    now,
)
from mishu.directory import Users
from mishu.evals.cases import ApprovalDecision, ReferenceQuery, ScriptedConversation, ScriptedTurn
from mishu.evals.dates import fill_dates
from mishu.evals.grading import check_turn
from mishu.evals.judging import Judge
from mishu.evals.results import GRADES, ConversationResult, Grade, TurnResult
from mishu.evals.sandbox import sandbox
from mishu.knowledge import Knowledge, Upload
from mishu.memory import Erasure, Memory
from mishu.runtime import Desk, Effect, Invocation, Runtime
from mishu.search import Index
from mishu.store import Database
from mishu.store.tables import model_calls
from mishu.tools import Toolbox, ToolContext, as_json

_IN_BACKGROUND = model_calls.c.feature.in_(("memory", "knowledge"))


@dataclass(frozen=True)
class ConversationJob:
    place: str
    conversation: ScriptedConversation
    principal: Principal
    stand_ins: dict[str, JsonValue]


async def run_conversation(
    services: Services, script: ConversationJob, judge: bool, opening: asyncio.Lock
) -> ConversationResult:
    """Twins are opened one at a time, since many at once would hold up the loop until the model's calls timed out."""
    today = now().astimezone(ZoneInfo(services.settings.timezone)).date()
    conversation = ScriptedConversation.model_validate(fill_dates(script.conversation.model_dump(), today))
    calls: list[ToolCall] = []

    async def stand_in(name: str, invocation: Invocation) -> JsonValue:
        calls.append(ToolCall(id=str(len(calls)), name=name, arguments=invocation.arguments))
        return script.stand_ins[name]

    async with AsyncExitStack() as stack:
        async with opening:
            stand_ins = {name: Effect(partial(stand_in, name)) for name in script.stand_ins}
            twin = await stack.enter_async_context(sandbox(services, stand_ins))
            if twin.model:
                await twin.model.load()
        person = _SimulatedUser(
            script.principal,
            calls,
            twin.chat,
            twin.memory,
            twin.knowledge,
            twin.index,
            twin.desk,
            twin.database,
            partial(_decide, twin.desk, twin.runtime, twin.users, script.principal),
            partial(_reference_rows, twin.analytics, twin.toolbox, script),
        )
        try:
            turns = await person.talk(conversation)
        finally:
            await twin.memory.erase(script.principal, Erasure(all=True))  # attachments are files outside the twin
        grades: list[Grade] = ["good", *(fault.grade for turn in turns for fault in turn.faults)]
        background, judged, remark = await person.count(_IN_BACKGROUND), None, ""
        if judge and twin.model:
            try:
                verdict = await Judge(twin.model, twin.wording).grade(conversation.told, turns)
                grades.append(judged := verdict.grade)
                remark = verdict.reason
            except (ModelUnavailable, TooLarge) as error:
                remark = str(error)
    return ConversationResult(
        place=script.place,
        user=script.principal.user_id,
        told=conversation.told,
        turns=turns,
        background_calls=background,
        grade=max(grades, key=GRADES.index),
        judged=judged,
        remark=remark,
    )


@dataclass
class _SimulatedUser:
    """Sessions have fixed names and background work ends between turns, so that each run sends the same prompts."""

    principal: Principal
    calls: list[ToolCall]
    chat: Chat
    memory: Memory
    knowledge: Knowledge
    index: Index
    desk: Desk
    database: Database
    decide: Callable[[ApprovalDecision], Awaitable[None]]
    reference_rows: Callable[[ReferenceQuery], Awaitable[list[list[JsonValue]]]]
    session: int = 0

    async def talk(self, conversation: ScriptedConversation) -> list[TurnResult]:
        try:
            for text in conversation.told:
                await self._send(ScriptedTurn(say=text))
                self.session += 1
        except MishuError as error:
            failed = TurnResult(turn=conversation.turns[0], error=str(error))
            return [failed.model_copy(update={"faults": check_turn(failed)})]
        return [await self._turn(turn) for turn in conversation.turns]

    async def count(self, which: sa.ColumnElement[bool]) -> int:
        query = sa.select(sa.func.count()).select_from(model_calls).where(which)
        return await self.database.read(lambda connection: connection.execute(query).scalar_one())

    async def _turn(self, turn: ScriptedTurn) -> TurnResult:
        expected = [await self.reference_rows(query) for query in turn.results]
        before, reply, problem = await self.count(~_IN_BACKGROUND), None, None
        self.calls.clear()
        self.session += turn.new_session
        try:
            if turn.decided:
                await self.decide(turn.decided)
            reply = await self._send(turn)
        except MishuError as error:
            problem = str(error)
        outcome = TurnResult(
            turn=turn,
            expected=expected,
            reply=reply,
            error=problem,
            calls=list(self.calls),
            open=len(await self.desk.all(self.principal, "paused")),
            model_calls=await self.count(~_IN_BACKGROUND) - before,
        )
        return outcome.model_copy(update={"faults": check_turn(outcome)})

    async def _send(self, turn: ScriptedTurn) -> Reply:
        await self.memory.extractor.finish(self.principal)
        files = []
        for name, text in turn.attach.items():
            upload = checked(Upload, name=name, data=text.encode())
            files.append((await self.knowledge.attachments.add(self.principal, upload)).id)
        await self.index.embed_now(None)
        request = checked(ChatRequest, content=turn.say, session_id=f"session-{self.session}", attachments=files)
        return await self.chat.reply(await self.chat.start(self.principal, request))


async def _decide(desk: Desk, runtime: Runtime, users: Users, asker: Principal, decision: ApprovalDecision) -> None:
    pauses = [pause for run in await desk.all(asker, "paused") for pause in run.pauses]
    if not (pause := next((one for one in pauses if one.kind == "approval" and one.role), None)):
        raise NotFound(f"Nothing waits for {decision.by} to decide.")
    approver = await users.principal(asker.tenant, decision.by)
    await desk.resume(approver, pause.run_id, pause.id, decision.model_dump(exclude={"by"}))
    await runtime.wait(pause.run_id)


async def _reference_rows(
    analytics: Analytics, toolbox: Toolbox, script: ConversationJob, query: ReferenceQuery
) -> list[list[JsonValue]]:
    try:
        if query.source and query.sql:
            return (await analytics.sql(script.principal, query.source, query.sql)).rows
        tool = await toolbox.get(str(query.tool))
        if tool.effect != "read" or not tool.allows(script.principal):
            raise SettingsError(f"'{tool.name}' is not a `read` tool that the asker may use.")
        return [[as_json(await tool.call(ToolContext(script.principal, "", ""), {}))]]
    except MishuError as error:
        raise SettingsError(f"{script.place}: `results` cannot be worked out. {error}") from None
