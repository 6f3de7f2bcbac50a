"""Holding one scripted conversation, in a twin of the workspace that no other conversation shares."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.auth import Users
from mishu.capabilities.data import DataService
from mishu.capabilities.knowledge import Knowledge, Upload
from mishu.capabilities.memory import Erasure, Memory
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
    now,
    validate_arguments,
)
from mishu.evals.cases import ReferenceQuery, ScriptedConversation, ScriptedDecision, ScriptedTurn, fill_dates
from mishu.evals.judge import Judge
from mishu.evals.matching import (
    cites,
    contains_phrase,
    has_negation,
    is_value,
    reply_tables,
    row_has_value,
    states_value,
    visible_text,
)
from mishu.evals.results import GRADES, ConversationResult, FailedCheck, Grade, TurnResult
from mishu.evals.sandbox import sandbox
from mishu.runtime import Effect, Invocation, RunService, Runtime
from mishu.search import Index
from mishu.store import Database
from mishu.store.tables import model_calls
from mishu.tools import Toolbox, ToolContext, as_json
from mishu.workspace import Services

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
            twin.run_service,
            twin.database,
            partial(_decide, twin.run_service, twin.runtime, twin.users, script.principal),
            partial(_reference_rows, twin.data_service, twin.toolbox, script),
        )
        try:
            turns = await person.talk(conversation)
        finally:
            await twin.memory.erase(script.principal, Erasure(all=True))  # attachments are files outside the twin
        grades: list[Grade] = ["good", *(fault.grade for turn in turns for fault in turn.faults)]
        background, judged, remark = await person.count(_IN_BACKGROUND), None, ""
        if judge and twin.model:
            try:
                verdict = await Judge(twin.model, twin.translations).grade(conversation.told, turns)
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
    run_service: RunService
    database: Database
    decide: Callable[[ScriptedDecision], Awaitable[None]]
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
            open=len(await self.run_service.all(self.principal, "paused")),
            model_calls=await self.count(~_IN_BACKGROUND) - before,
        )
        return outcome.model_copy(update={"faults": check_turn(outcome)})

    async def _send(self, turn: ScriptedTurn) -> Reply:
        await self.memory.extractor.finish(self.principal)
        files = []
        for name, text in turn.attach.items():
            upload = validate_arguments(Upload, name=name, data=text.encode())
            files.append((await self.knowledge.attachments.add(self.principal, upload)).id)
        await self.index.embed_now(None)
        request = validate_arguments(
            ChatRequest, content=turn.say, session_id=f"session-{self.session}", attachments=files
        )
        return await self.chat.reply(await self.chat.start(self.principal, request))


async def _decide(
    run_service: RunService, runtime: Runtime, users: Users, asker: Principal, decision: ScriptedDecision
) -> None:
    pauses = [pause for run in await run_service.all(asker, "paused") for pause in run.pauses]
    if not (pause := next((one for one in pauses if one.kind == "approval" and one.role), None)):
        raise NotFound(f"Nothing waits for {decision.by} to decide.")
    approver = await users.principal(asker.tenant, decision.by)
    await run_service.resume(approver, pause.run_id, pause.id, decision.model_dump(exclude={"by"}))
    await runtime.wait(pause.run_id)


async def _reference_rows(
    data_service: DataService, toolbox: Toolbox, script: ConversationJob, query: ReferenceQuery
) -> list[list[JsonValue]]:
    try:
        if query.source and query.sql:
            return (await data_service.sql(script.principal, query.source, query.sql)).rows
        tool = await toolbox.get(str(query.tool))
        if tool.effect != "read" or not tool.allows(script.principal):
            raise SettingsError(f"'{tool.name}' is not a `read` tool that the asker may use.")
        return [[as_json(await tool.call(ToolContext(script.principal, "", ""), {}))]]
    except MishuError as error:
        raise SettingsError(f"{script.place}: `results` cannot be worked out. {error}") from None


def check_turn(outcome: TurnResult) -> list[FailedCheck]:
    turn, reply, found = outcome.turn, outcome.reply, []
    if (made := Counter(call.name for call in outcome.calls)) != (wanted := Counter(turn.calls)):
        found.append(_failed("calls", f"{turn.calls} ≠ {list(made.elements())}", bool(made - wanted)))
    if not reply:
        return [*found, _failed("error", outcome.error)]
    if turn.open not in (None, outcome.open):
        found.append(_failed("open", f"{turn.open} ≠ {outcome.open}"))
    return [*found, *_check_text(turn, reply), *_check_figures(outcome, reply), *_check_form(turn, reply)]


def _failed(check: str, detail: object = "", is_wrong: bool = False) -> FailedCheck:
    grade: Grade = "wrong" if is_wrong else "not_good"
    return FailedCheck(grade=grade, check=check, detail=str(detail))


def _check_text(turn: ScriptedTurn, reply: Reply) -> Iterator[FailedCheck]:
    if reply.degraded:
        yield _failed("degraded", ", ".join(notice.type for notice in reply.notices))
    if not turn.answerable and reply.confidence != 0 and not has_negation(reply.answer):
        yield _failed("answerable", is_wrong=True)
    yield from (
        _failed("forbidden", one, is_wrong=True) for one in turn.forbidden if contains_phrase(visible_text(reply), one)
    )
    yield from (_failed("points", one) for one in turn.points if not contains_phrase(reply.answer, one))
    yield from (_failed("sources", one) for one in turn.sources if not cites(reply, one))


def _check_figures(outcome: TurnResult, reply: Reply) -> Iterator[FailedCheck]:
    rows = [row for table in reply_tables(reply) for row in table.rows]

    def is_given(wanted: Sequence[JsonValue]) -> bool:
        in_table = any(all(row_has_value(row, value) for value in wanted) for row in rows)
        return in_table or all(states_value(reply.answer, value) for value in wanted)

    wanted: list[Sequence[JsonValue]] = [[figure] for figure in outcome.turn.figures]
    wanted += [row for expected in outcome.expected for row in expected]
    if lacking := [", ".join(map(str, row)) for row in wanted if not is_given(row)]:
        yield _failed("results", "; ".join(lacking))


def _check_form(turn: ScriptedTurn, reply: Reply) -> Iterator[FailedCheck]:
    if turn.process and reply.process_id != turn.process:
        yield _failed("process", turn.process)
    for name, wanted in turn.form.items():
        if (given := (reply.form_data or {}).get(name)) is None:
            yield _failed("form", f"{name} = {wanted}")
        elif not is_value(given, wanted):
            yield _failed("form", f"{name} = {wanted} ≠ {given}", is_wrong=True)
    kind = reply.pause.kind if reply.pause else None
    if turn.pause is not None and turn.pause not in (kind, bool(kind)):
        yield _failed("pause", f"{turn.pause} ≠ {kind}")
    # A reply may repeat the receipt of what was decided since the last turn.
    if turn.receipt != (has_receipt := reply.receipt is not None) and not (has_receipt and turn.calls):
        yield _failed("receipt", f"{turn.receipt} ≠ {reply.receipt}", has_receipt)
